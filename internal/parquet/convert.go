package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// ErrTooPrecise means that a time or timestamp has digits that the wanted unit cannot keep.
var ErrTooPrecise = errors.New("a timestamp has more digits than the table's type can keep")

var errRange = failure.Refusef("a value does not fit the table's type")

// converter fills the empty dst with the values of src in another type, exactly
// or not at all. A nil converter means that the bytes are right as they are.
type converter func(dst, src *column.Values) error

func mismatch(stored, wanted *schema.Type) error {
	return failure.Refusef("it is stored as %s, which cannot be read exactly as %s", stored.Describe(), wanted.Describe())
}

func newConverter(from *storedColumn, to *schema.Type) (converter, error) {
	stored := &from.logical
	switch {
	case needsNoConversion(from, to):
		return nil, nil
	case stored.Kind == schema.Fixed && to.IsBytes() && to.Width() == 0:
		return eachValue(func(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }), nil
	case stored.Kind == schema.Int && to.Kind == schema.Int:
		return numberConverter(from, to), nil
	case (stored.Kind == schema.Int || stored.Kind == schema.Decimal) && to.Kind == schema.Decimal:
		if to.Scale >= stored.Scale {
			return numberConverter(from, to), nil
		}
	case (stored.Kind == schema.Int || stored.Kind == schema.Float) && to.Kind == schema.Float:
		if from.width == 4 && to.Bits == 64 {
			return eachValue(func(dst, src []byte) ([]byte, error) { return widenToDouble(dst, src, stored), nil }), nil
		}
	case stored.Kind == schema.Timestamp && to.Annotation == schema.Int96:
		return eachValue(func(dst, src []byte) ([]byte, error) { return appendInt96(dst, src, stored.Unit) }), nil
	case stored.Annotation == schema.Int96 && to.Kind == schema.Timestamp:
		return func(dst, src *column.Values) error { return fromInt96(dst, src, to.Unit) }, nil
	case stored.Kind == schema.Date && to.Kind == schema.Timestamp && !to.UTC:
		return integerConverter(from, to, secondsPerDay*int64(to.Unit), 1), nil
	case stored.Kind == to.Kind && (to.Kind == schema.Timestamp || to.Kind == schema.Time):
		if stored.Unit == to.Unit {
			return nil, nil
		}
		multiply := max(1, int64(to.Unit/stored.Unit))
		divide := max(1, int64(stored.Unit/to.Unit))
		return integerConverter(from, to, multiply, divide), nil
	}
	return nil, mismatch(stored, to)
}

// needsNoConversion reports whether the stored bytes already are values of the wanted type.
func needsNoConversion(from *storedColumn, to *schema.Type) bool {
	stored := &from.logical
	switch {
	case stored.IsBytes() && to.IsBytes():
		return from.width == to.Width()
	case stored.Kind == schema.Decimal:
		fits := to.Kind == schema.Decimal && stored.Scale == to.Scale && stored.Precision <= to.Precision
		// In memory, only decimals of over 8 bytes are big-endian.
		return fits && from.width == to.Width() && from.holdsBytes() == (to.Width() > 8)
	}
	return SameType(stored, to)
}

// holdsBytes reports whether the values are byte arrays, of fixed length or not. Numbers in them are big-endian.
func (c *storedColumn) holdsBytes() bool {
	return c.physical == format.ByteArray || c.physical == format.FixedLenByteArray
}

func eachValue(convert func(dst, src []byte) ([]byte, error)) converter {
	return func(dst, src *column.Values) (err error) {
		var value []byte
		for i := range src.Len() {
			value, err = convert(value[:0], src.At(i))
			if err != nil {
				return err
			}
			dst.Append(value)
		}
		return nil
	}
}

// numberConverter converts between integers and decimals, in the quickest way that their sizes allow.
func numberConverter(from *storedColumn, to *schema.Type) converter {
	shift := to.Scale - from.logical.Scale
	factor := schema.PowerOfTen(shift)
	switch {
	case from.width > 0 && from.width <= 8 && to.Width() <= 8:
		return integerConverter(from, to, factor.Int64(), 1)
	case from.holdsBytes() && shift == 0 && from.logical.Precision <= to.Precision:
		return eachValue(func(dst, src []byte) ([]byte, error) { return resizeDecimal(dst, src, to.Width()) })
	}
	limit := schema.PowerOfTen(to.Precision)
	return eachValue(func(dst, src []byte) ([]byte, error) {
		n := bigNumber(src, from)
		n.Mul(n, factor)
		if n.CmpAbs(limit) >= 0 {
			return nil, errRange
		}
		return to.Encode(dst, n), nil
	})
}

func bigNumber(value []byte, from *storedColumn) *big.Int {
	switch {
	case from.holdsBytes():
		return schema.BigEndianDecimal(value)
	case from.logical.Unsigned:
		return new(big.Int).SetUint64(uint64(littleEndian(value, true)))
	}
	return big.NewInt(littleEndian(value, false))
}

// resizeDecimal turns a big-endian number of any length into a decimal of the given width, as schema.Type.Encode
// gives it. dst must be empty.
func resizeDecimal(dst, src []byte, width int) ([]byte, error) {
	var sign byte
	if len(src) > 0 {
		sign = byte(int8(src[0]) >> 7)
	}
	for ; len(src) > width; src = src[1:] {
		if src[0] != sign || byte(int8(src[1])>>7) != sign {
			return nil, errRange
		}
	}
	for range width - len(src) {
		dst = append(dst, sign)
	}
	dst = append(dst, src...)
	if width <= 8 {
		slices.Reverse(dst)
	}
	return dst, nil
}

func littleEndian(b []byte, unsigned bool) int64 {
	if len(b) == 8 {
		return int64(binary.LittleEndian.Uint64(b))
	}
	if unsigned {
		return int64(binary.LittleEndian.Uint32(b))
	}
	return int64(int32(binary.LittleEndian.Uint32(b)))
}

// integerConverter scales numbers that are stored in at most 64 bits and wanted in at most 64 bits.
func integerConverter(from *storedColumn, to *schema.Type, multiply, divide int64) converter {
	least, most := integerRange(to)
	least /= multiply
	most /= multiply
	if from.logical.Unsigned {
		least = 0
	}
	return func(dst, src *column.Values) error {
		numbers := unsafecast.Slice[int64](column.Extend(&dst.Data, 8*src.Len()))
		readIntegers(numbers, src, from)
		for i, n := range numbers {
			if divide > 1 {
				if n%divide != 0 {
					return failure.Refusef("%w", ErrTooPrecise)
				}
				n /= divide
			}
			if n < least || n > most {
				return errRange
			}
			numbers[i] = n * multiply
		}
		if dst.Width == 4 {
			narrow := unsafecast.Slice[int32](dst.Data)
			for i, n := range numbers {
				narrow[i] = int32(n)
			}
			dst.Data = dst.Data[:4*len(numbers)]
		}
		return nil
	}
}

func integerRange(t *schema.Type) (least, most int64) {
	size := 8 * t.Width()
	switch {
	case t.Kind == schema.Decimal:
		most = schema.PowerOfTen(t.Precision).Int64() - 1
		return -most, most
	case t.Unsigned:
		return 0, math.MaxInt64 >> max(0, 63-t.Bits)
	case t.Kind == schema.Int:
		size = t.Bits
	}
	return math.MinInt64 >> (64 - size), math.MaxInt64 >> (64 - size)
}

func readIntegers(dst []int64, src *column.Values, from *storedColumn) {
	width := src.Width
	data := src.Data
	if from.physical != format.FixedLenByteArray {
		for i := range dst {
			dst[i] = littleEndian(data[i*width:][:width], from.logical.Unsigned)
		}
		return
	}
	// Each value is loaded as the top of a word, and the shift drops the rest and extends its sign.
	spare := uint(64-8*width) & 63
	var last [8]byte
	for i := range dst {
		word := data[i*width:]
		if len(word) < 8 {
			copy(last[:], word)
			word = last[:]
		}
		dst[i] = int64(binary.BigEndian.Uint64(word)) >> spare
	}
}

func widenToDouble(dst, src []byte, stored *schema.Type) []byte {
	wide := float64(littleEndian(src, stored.Unsigned))
	if stored.Kind == schema.Float {
		wide = float64(math.Float32frombits(binary.LittleEndian.Uint32(src)))
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(wide))
}
