package delta

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	microsPerMilli = 1000
	// Earlier values mean other days in files with Spark's legacy calendar, and later ones have no agreed spelling.
	firstBoundYear = 1900
	lastBoundYear  = 9999
)

// safeBounds returns bounds that enclose the column for every reader, or nil for a doubtful one.
// All but those of long strings are actual values, because readers answer min and max from them.
func safeBounds(column *table.ColumnStats, prefixLength int) (low, high schema.Value) {
	if column.Min == nil || column.Max == nil || column.NaNs > 0 {
		return nil, nil
	}
	low, lowErr := column.Type.Decode(column.Min)
	high, highErr := column.Type.Decode(column.Max)
	if lowErr != nil || highErr != nil {
		return nil, nil
	}
	switch column.Type.Kind {
	case schema.Float:
		if math.IsInf(low.(float64), 0) || math.IsInf(high.(float64), 0) {
			return nil, nil
		}
	case schema.String:
		return stringPrefix(low.(string), prefixLength), stringCeiling(high.(string), prefixLength)
	}
	return low, high
}

func stringPrefix(text string, length int) string {
	for i := range text {
		length--
		if length < 0 {
			return text[:i]
		}
	}
	return text
}

// stringCeiling returns a short string that is no less than text, or nil.
func stringCeiling(text string, length int) schema.Value {
	const highest = string(utf8.MaxRune)
	prefix := stringPrefix(text, length)
	if prefix == text {
		return text
	}
	if text[len(prefix):] < highest {
		return prefix + highest
	}
	return nil
}

// spellBound returns a value as statistics hold it in JSON, or nil if they cannot.
func spellBound(typ *schema.Type, value schema.Value) []byte {
	if value == nil {
		return nil
	}
	switch typ.Kind {
	case schema.Boolean, schema.Int, schema.Decimal:
		return []byte(typ.Format(value))
	case schema.Float:
		return spellFloat(value.(float64))
	case schema.String:
		if text := value.(string); utf8.ValidString(text) {
			return appendQuoted(nil, text)
		}
	case schema.Date, schema.Timestamp:
		return spellMoment(typ, value.(int64))
	}
	return nil
}

// spellFloat gives a float all the digits of a double, which stay right if the column is widened.
func spellFloat(x float64) []byte {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return nil
	}
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return []byte(text)
}

func spellMoment(typ *schema.Type, ticks int64) []byte {
	moment := typ.Instant(ticks)
	if moment.Year() < firstBoundYear || moment.Year() > lastBoundYear {
		return nil
	}
	layout := "2006-01-02"
	if typ.Kind == schema.Timestamp {
		layout += "T15:04:05.000"
		if moment.Nanosecond()%1e6 != 0 {
			layout += "000"
		}
		if typ.UTC {
			layout += "Z07:00"
		}
	}
	return appendQuoted(nil, moment.Format(layout))
}

// parseBound reads a value of statistics, or returns nil.
func parseBound(typ *schema.Type, written []byte) schema.Value {
	if len(written) == 0 || typ.Kind == schema.Binary {
		return nil
	}
	if written[0] == '"' {
		s := scanner{data: written}
		written = s.text()
		if s.err != nil {
			return nil
		}
	}
	value, _ := typ.Parse(string(written))
	return value
}
