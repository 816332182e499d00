package scalar

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

const (
	maxNumberLength = 400
	// quickDigits always fit an int64.
	quickDigits = 18
)

var powersOfTen = func() (powers [quickDigits + 1]int64) {
	for i := range powers {
		powers[i] = schema.PowerOfTen(i).Int64()
	}
	return powers
}()

// number is a decimal numeral, worth its digits times ten to the exponent.
type number struct {
	// text is the numeral as strconv reads it.
	text []byte
	// digits counts from the first that is not zero. mantissa holds them if there are at most 19.
	digits   int
	mantissa uint64
	exponent int
	negative bool
	// padded is set for leading zeros, and whole if there is neither point nor exponent.
	padded, whole bool
}

// lex reads a numeral with no grouping and a decimal point.
func (n *number) lex(text []byte) bool {
	*n = number{text: text, whole: true}
	if len(text) > maxNumberLength {
		return false
	}
	i := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative = text[0] == '-'
		i = 1
	}
	start := i
	i = n.lexDigits(i)
	n.padded = i > start+1 && text[start] == '0'
	length := i - start
	if i < len(text) && text[i] == '.' {
		start = i + 1
		i = n.lexDigits(i + 1)
		n.whole = false
		n.exponent = start - i
		length = length + i - start
	}
	if i == len(text) || length == 0 || text[i]|0x20 != 'e' {
		return i == len(text) && length > 0
	}
	exponent, err := strconv.Atoi(string(text[i+1:]))
	n.whole = false
	n.exponent += exponent
	return err == nil && exponent <= maxNumberLength && exponent >= -maxNumberLength
}

func (n *number) lexDigits(i int) int {
	text := n.text
	mantissa := n.mantissa
	digits := n.digits
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
		if mantissa != 0 || digits > 0 {
			digits++
		}
	}
	n.mantissa = mantissa
	n.digits = digits
	return i
}

// scaled returns the number times ten to the scale, if that is whole and easily seen to fit an int64.
func (n *number) scaled(scale int) (value int64, ok bool) {
	shift := n.exponent + scale
	value = int64(n.mantissa)
	switch {
	case shift == 0 && n.digits <= quickDigits+1 && value >= 0:
	case n.digits > quickDigits || shift < -quickDigits || n.digits+shift > quickDigits:
		return 0, false
	case shift > 0:
		value *= powersOfTen[shift]
	case value%powersOfTen[-shift] != 0:
		return 0, false
	default:
		value /= powersOfTen[-shift]
	}
	if n.negative {
		value = -value
	}
	return value, true
}

// rounded returns the number times ten to the scale, with halves rounded away from zero.
func (n *number) rounded(scale int) (value *big.Int, exact bool) {
	ratio, _ := new(big.Rat).SetString(string(n.text))
	ratio.Mul(ratio, new(big.Rat).SetInt(schema.PowerOfTen(scale)))
	value, _ = new(big.Int).SetString(ratio.FloatString(0), 10)
	return value, ratio.IsInt()
}

// float returns the nearest float, and whether printing that gives the numeral's digits back.
func (n *number) float(bits int) (value float64, exact bool) {
	if value, exact := n.quickDouble(); exact && bits == 64 {
		return value, true
	}
	value, err := strconv.ParseFloat(string(n.text), bits)
	if err != nil || n.digits == 0 {
		return value, err == nil
	}
	var own, printed [32]byte
	digits := significant(own[:0], n.text)
	precisions := []int{-1, len(digits) - 1}
	// The zeros that end a whole number are digits of it too, unless an exponent stands for them.
	if places := n.digits + n.exponent; places >= len(digits) && !bytes.ContainsAny(n.text, "eE") {
		precisions = []int{places - 1}
	}
	for _, precision := range precisions {
		text := strconv.AppendFloat(printed[:0], value, 'e', precision, bits)
		if bytes.Equal(significant(text[:0], text), digits) {
			return value, true
		}
	}
	return value, false
}

// quickDouble is float for the numerals that are easily seen to be exact. For others it returns false.
func (n *number) quickDouble() (value float64, exact bool) {
	const alwaysKept, mostKept = 15, 17
	if n.digits > mostKept || n.exponent > 0 || n.exponent < -quickDigits {
		return 0, false
	}
	divisor := powersOfTen[-n.exponent]
	value = float64(int64(n.mantissa)) / float64(divisor)
	exact = true
	if n.digits > alwaysKept {
		value, exact = longQuotient(n.mantissa, uint64(divisor))
	}
	if n.negative {
		value = -value
	}
	return value, exact
}

// longQuotient returns the double nearest to a / b, and true if that times b rounds to a again.
func longQuotient(a, b uint64) (value float64, exact bool) {
	aZeros := bits.LeadingZeros64(a)
	bZeros := bits.LeadingZeros64(b)
	// The quotient has 62 or 63 bits. The last is set if any remainder would tip the rounding.
	quotient, remainder := bits.Div64(a<<aZeros>>2, a<<aZeros<<62, b<<bZeros)
	rounded := float64(int64(quotient | min(remainder, 1)))
	shift := 62 + aZeros - bZeros
	// What the rounding changed, times b, must be under half a unit of a. One more stands for the remainder.
	off := math.Abs(float64(int64(uint64(rounded)-quotient))) + 1
	unit := math.Ldexp(1, shift)
	return rounded / unit, 2*off*float64(b) < unit*(1-1e-9)
}

// significant appends a numeral's digits without the zeros at either end.
func significant(dst, numeral []byte) []byte {
	for _, c := range numeral {
		if c|0x20 == 'e' {
			break
		}
		if c-'0' <= 9 && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}

func nonFinite(text []byte) (float64, bool) {
	if len(text) > len(" -infinity ") {
		return 0, false
	}
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(string(text))), "+") {
	case "nan":
		return math.NaN(), true
	case "inf", "infinity":
		return math.Inf(1), true
	case "-inf", "-infinity":
		return math.Inf(-1), true
	}
	return 0, false
}

func outOfRange(t *schema.Type, text []byte) error {
	return record.Faultf(record.OneRecord, "%s is out of the range of %s", record.Quote(text), t.Describe())
}

// exactly gives the token times ten to the type's scale, as an int64 unless large is set.
func (p *Parser) exactly(t *schema.Type, token *record.Token) (small int64, large *big.Int, ok bool, err error) {
	var n number
	ok, err = p.number(&n, t, token)
	if !ok {
		return 0, nil, false, err
	}
	small, ok = n.scaled(t.Scale)
	if ok {
		return small, nil, true, nil
	}
	large, exact := n.rounded(t.Scale)
	if !exact && !p.Coerce {
		return 0, nil, false, lossy(t, token.Text, "digits")
	}
	if large.IsInt64() {
		return large.Int64(), nil, true, nil
	}
	return 0, large, true, nil
}

func (p *Parser) toInt(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	value, large, ok, err := p.exactly(t, token)
	if !ok {
		return nil, err
	}
	if large != nil {
		return nil, outOfRange(t, token.Text)
	}
	return appendInt(dst, t, value)
}

func appendInt(dst []byte, t *schema.Type, value int64) ([]byte, error) {
	if spare := 64 - t.Bits; value<<spare>>spare != value {
		return nil, outOfRange(t, strconv.AppendInt(nil, value, 10))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(value))[:len(dst)+max(4, t.Bits/8)], nil
}

func (p *Parser) toDecimal(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	value, large, ok, err := p.exactly(t, token)
	switch {
	case !ok:
		return nil, err
	case large == nil && t.Precision <= quickDigits:
		if limit := powersOfTen[t.Precision]; value >= limit || value <= -limit {
			return nil, outOfRange(t, token.Text)
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(value))[:len(dst)+t.Width()], nil
	case large == nil:
		for range t.Width() - 8 {
			dst = append(dst, byte(value>>63))
		}
		return binary.BigEndian.AppendUint64(dst, uint64(value)), nil
	case large.CmpAbs(schema.PowerOfTen(t.Precision)) >= 0:
		return nil, outOfRange(t, token.Text)
	}
	return t.Encode(dst, large), nil
}

func (p *Parser) toFloat(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	var n number
	ok, err := p.number(&n, t, token)
	if !ok {
		if value, ok := nonFinite(token.Text); ok {
			return t.Encode(dst, value), nil
		}
		return nil, err
	}
	switch value, exact := n.float(t.Bits); {
	case math.IsInf(value, 0):
		return nil, outOfRange(t, token.Text)
	case !exact && !p.Coerce:
		return nil, lossy(t, token.Text, "digits")
	case t.Bits == 32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value))), nil
	default:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value)), nil
	}
}
