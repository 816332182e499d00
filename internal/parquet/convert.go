package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"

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
	bigEndian := from.physical == format.FixedLenByteArray || from.physical == format.ByteArray
	isBytes := func(t *schema.Type) bool {
		return t.Kind == schema.String || t.Kind == schema.Binary || t.Kind == schema.Fixed
	}
	number := stored.Kind == schema.Int || stored.Kind == schema.Decimal
	switch {
	case isBytes(stored) && isBytes(to) && from.width == to.Width():
		return nil, nil
	case stored.Kind == schema.Fixed && isBytes(to) && to.Width() == 0:
		return eachValue(func(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }), nil
	case stored.Kind == schema.Decimal && to.Kind == schema.Decimal && stored.Scale == to.Scale && stored.Precision <= to.Precision &&
		from.width == to.Width() && bigEndian == (to.Width() > 8):
		return nil, nil
	case stored.Kind != schema.Decimal && SameType(stored, to):
		return nil, nil
	case number && (to.Kind == schema.Decimal && to.Scale >= stored.Scale || to.Kind == schema.Int && stored.Kind == schema.Int):
		return numberConverter(from, to, bigEndian), nil
	case to.Kind == schema.Float && to.Bits == 64 && from.width == 4 && (stored.Kind == schema.Float || stored.Kind == schema.Int):
		return eachValue(func(dst, src []byte) ([]byte, error) { return widenToDouble(dst, src, stored), nil }), nil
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
		return integerConverter(from, to, max(1, int64(to.Unit/stored.Unit)), max(1, int64(stored.Unit/to.Unit))), nil
	}
	return nil, mismatch(stored, to)
}

func eachValue(convert func(dst, src []byte) ([]byte, error)) converter {
	return func(dst, src *column.Values) (err error) {
		var value []byte
		for i := range src.Len() {
			if value, err = convert(value[:0], src.At(i)); err != nil {
				return err
			}
			dst.Append(value)
		}
		return nil
	}
}

func numberConverter(from *storedColumn, to *schema.Type, bigEndian bool) converter {
	shift := to.Scale - from.logical.Scale
	switch {
	case from.width > 0 && from.width <= 8 && to.Width() <= 8:
		return integerConverter(from, to, schema.PowerOfTen(shift).Int64(), 1)
	case bigEndian && shift == 0 && from.logical.Precision <= to.Precision:
		return eachValue(func(dst, src []byte) ([]byte, error) { return resizeDecimal(dst, src, to.Width()) })
	}
	factor := schema.PowerOfTen(shift)
	limit := schema.PowerOfTen(to.Precision)
	return eachValue(func(dst, src []byte) ([]byte, error) {
		n := new(big.Int)
		if bigEndian {
			n = schema.BigEndianDecimal(src)
		} else if small := littleEndian(src, from.logical.Unsigned); from.logical.Unsigned {
			n.SetUint64(uint64(small))
		} else {
			n.SetInt64(small)
		}
		if n.Mul(n, factor).CmpAbs(limit) >= 0 {
			return nil, errRange
		}
		return to.Encode(dst, n), nil
	})
}

// resizeDecimal turns a big-endian number of any length into our form of the given width.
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
	for i := 0; width <= 8 && i < width/2; i++ {
		dst[i], dst[width-1-i] = dst[width-1-i], dst[i]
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

// integerConverter handles all that fits in 64 bits on both sides.
func integerConverter(from *storedColumn, to *schema.Type, multiply, divide int64) converter {
	least, most := integerRange(to)
	least = least / multiply
	most = most / multiply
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
	width, data := src.Width, src.Data
	if from.physical != format.FixedLenByteArray {
		for i := range dst {
			dst[i] = littleEndian(data[i*width:][:width], from.logical.Unsigned)
		}
		return
	}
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
