package schema

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 86400

// Format spells a non-null value in the one way that Parse reads back exactly.
func (t *Type) Format(v Value) string {
	switch x := v.(type) {
	case *big.Int:
		return new(big.Rat).SetFrac(x, PowerOfTen(t.Scale)).FloatString(t.Scale)
	case float64:
		return strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").
			Replace(strconv.FormatFloat(x, 'g', -1, t.Bits))
	case int64:
		switch {
		case t.Kind == Date:
			return t.Instant(x).Format(time.DateOnly)
		case t.Kind == Time:
			return t.Instant(x).Format("15:04:05.999999999")
		case t.Kind == Timestamp && t.UTC:
			return t.Instant(x).Format(time.RFC3339Nano)
		case t.Kind == Timestamp:
			return t.Instant(x).Format("2006-01-02 15:04:05.999999999")
		}
	}
	return fmt.Sprint(v)
}

// Instant turns a date, time or timestamp into a moment in UTC.
func (t *Type) Instant(ticks int64) time.Time {
	if t.Kind == Date {
		return time.Unix(ticks*secondsPerDay, 0).UTC()
	}
	unit := int64(t.Unit)
	return time.Unix(ticks/unit, ticks%unit*(int64(Nanos)/unit)).UTC()
}

// Parse reads a value as SQL and table logs spell it. It never rounds, except
// to the nearest float. A timestamp without a zone is taken as UTC.
func (t *Type) Parse(text string) (Value, error) {
	if v, ok := t.parse(text); ok {
		return v, nil
	}
	return nil, fmt.Errorf("%q is not a value of type %s", text, t.Describe())
}

func (t *Type) parse(text string) (Value, bool) {
	switch t.Kind {
	case String, Binary, Fixed:
		return text, true
	case Boolean:
		v := strings.EqualFold(text, "true")
		return v, v || strings.EqualFold(text, "false")
	case Int:
		if t.Unsigned {
			v, err := strconv.ParseUint(text, 10, t.Bits)
			return v, err == nil
		}
		v, err := strconv.ParseInt(text, 10, t.Bits)
		return v, err == nil
	case Float:
		v, err := strconv.ParseFloat(text, t.Bits)
		return v, err == nil
	case Decimal:
		return t.parseDecimal(text)
	case Date:
		day, err := time.Parse("2006-1-2", text)
		return day.Unix() / secondsPerDay, err == nil
	case Time:
		return t.parseTimestamp("1970-01-01 " + text)
	case Timestamp:
		return t.parseTimestamp(text)
	}
	return nil, false
}

func (t *Type) parseDecimal(text string) (Value, bool) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	// A long exponent would cost unbounded memory, and big.Rat also reads fractions and hex.
	if len(exponent) > 4 || strings.Trim(mantissa, "+-.0123456789") != "" {
		return nil, false
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	number.Mul(number, new(big.Rat).SetInt(PowerOfTen(t.Scale)))
	return number.Num(), number.IsInt() && number.Num().CmpAbs(PowerOfTen(t.Precision)) < 0
}

func (t *Type) parseTimestamp(text string) (Value, bool) {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04", "2006-1-2"} {
		if moment, err := time.Parse(layout, text); err == nil {
			ticks := moment.Unix()*int64(t.Unit) + int64(moment.Nanosecond())/int64(Nanos/t.Unit)
			return ticks, t.Instant(ticks).Equal(moment)
		}
	}
	return nil, false
}

// PowerOfTen returns 10 to the power n.
func PowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}
