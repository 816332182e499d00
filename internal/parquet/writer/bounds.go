package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// bounds are the least and greatest of some values, NaN aside. They are actual values, and -0 is below 0.
// Byte arrays give way to shorter ones that enclose them, if they are over longestBound bytes
// or if an unread page came with its own cut short.
type bounds struct {
	min, max []byte
	known    bool
	nans     int64
	// signed are the bounds of UUIDs as Java orders them.
	signed signedUUIDs
}

// Ordered reports whether Parquet statistics can describe the type.
func Ordered(t *schema.Type) bool {
	return t.Annotation != schema.Int96 && t.Annotation != schema.Interval && t.Annotation != schema.Float16 &&
		!t.Spatial()
}

// include widens the bounds by the values at index, or by all if index is nil.
func (b *bounds) include(t *schema.Type, values *column.Values, index []int32) {
	if values.Len() == 0 || index != nil && len(index) == 0 || !Ordered(t) {
		return
	}
	if t.Annotation == schema.UUID {
		b.signed.include(values, index)
	}
	narrow := values.Width == 4
	switch {
	case t.Kind == schema.Boolean:
		includeNumbers[uint8](b, values, index)
	case t.Kind == schema.Float && narrow:
		includeFloats[float32](b, values, index)
	case t.Kind == schema.Float:
		includeFloats[float64](b, values, index)
	case byteOrdered(t):
		b.includeBytes(t, values, index)
	case t.Unsigned && narrow:
		includeNumbers[uint32](b, values, index)
	case t.Unsigned:
		includeNumbers[uint64](b, values, index)
	case narrow:
		includeNumbers[int32](b, values, index)
	default:
		includeNumbers[int64](b, values, index)
	}
}

// byteOrdered reports whether the type's first byte is its most significant.
func byteOrdered(t *schema.Type) bool {
	return t.Width() == 0 || t.Kind == schema.Fixed || t.Kind == schema.Decimal && t.Width() > 8
}

func (b *bounds) merge(t *schema.Type, other *bounds) {
	b.nans += other.nans
	if !other.known {
		return
	}
	ends := column.Values{Width: t.Width()}
	ends.Append(other.min)
	ends.Append(other.max)
	if other.signed.known {
		ends.Append(other.signed.min[:])
		ends.Append(other.signed.max[:])
	}
	b.include(t, &ends, nil)
}

func includeNumbers[T uint8 | int32 | uint32 | int64 | uint64](b *bounds, values *column.Values, index []int32) {
	numbers := unsafecast.Slice[T](values.Data)
	least := numbers[0]
	if index != nil {
		least = numbers[index[0]]
	}
	most := least
	if index == nil {
		for ; len(numbers) >= 4; numbers = numbers[4:] {
			least = min(least, min(numbers[0], numbers[1]), min(numbers[2], numbers[3]))
			most = max(most, max(numbers[0], numbers[1]), max(numbers[2], numbers[3]))
		}
		for _, n := range numbers {
			least = min(least, n)
			most = max(most, n)
		}
	}
	for _, at := range index {
		least = min(least, numbers[at])
		most = max(most, numbers[at])
	}
	widen(b, least, most)
}

func includeFloats[T float32 | float64](b *bounds, values *column.Values, index []int32) {
	numbers := unsafecast.Slice[T](values.Data)
	if index == nil {
		index = column.Positions(len(numbers))
	}
	least := T(math.Inf(1))
	most := T(math.Inf(-1))
	for _, at := range index {
		n := numbers[at]
		if n > least && n < most {
			continue
		}
		if n != n {
			b.nans++
		} else {
			least = min(least, n)
			most = max(most, n)
		}
	}
	if least <= most {
		widen(b, least, most)
	}
}

func widen[T cmp.Ordered](b *bounds, least, most T) {
	if !b.known {
		b.known = true
		b.min = unsafecast.Slice[byte]([]T{least})
		b.max = unsafecast.Slice[byte]([]T{most})
	}
	low := &unsafecast.Slice[T](b.min)[0]
	high := &unsafecast.Slice[T](b.max)[0]
	*low = min(*low, least)
	*high = max(*high, most)
}

// includeBytes settles most comparisons on the first eight bytes.
func (b *bounds) includeBytes(t *schema.Type, values *column.Values, index []int32) {
	if index == nil {
		index = column.Positions(values.Len())
	}
	var sign uint64
	if t.Kind == schema.Decimal {
		sign = 1 << 63
	}
	least, most := b.min, b.max
	if !b.known {
		least = values.At(int(index[0]))
		most = least
	}
	leastHead := column.Head(least) ^ sign
	mostHead := column.Head(most) ^ sign
	for ; len(index) > 0; index = index[1:] {
		index = skipBetween(values, index, leastHead, mostHead)
		value := values.At(int(index[0]))
		h := column.Head(value) ^ sign
		if h < leastHead || h == leastHead && bytes.Compare(value, least) < 0 {
			least, leastHead = value, h
		} else if h > mostHead || h == mostHead && bytes.Compare(value, most) > 0 {
			most, mostHead = value, h
		}
	}
	if t.Width() == 0 {
		least = floor(t, least, longestBound)
		most = ceiling(t, most, longestBound)
	}
	b.known = true
	b.min = append(b.min[:0], least...)
	b.max = append(b.max[:0], most...)
}

// skipBetween drops the byte arrays whose first four bytes put them strictly between two heads. It keeps the last.
func skipBetween(values *column.Values, index []int32, leastHead, mostHead uint64) []int32 {
	if values.Width > 0 {
		return index
	}
	data := values.Data
	offsets := values.Offsets
	low := uint32(leastHead >> 32)
	high := uint32(mostHead >> 32)
	for i, at := range index {
		start := int(offsets[at])
		if start+8 > len(data) {
			return index[i:]
		}
		lengthAndHead := binary.LittleEndian.Uint64(data[start : start+8])
		head := bits.ReverseBytes32(uint32(lengthAndHead >> 32))
		if uint32(lengthAndHead) < 4 || head <= low || head >= high {
			return index[i:]
		}
	}
	return index[len(index)-1:]
}

// ends returns copies of the bounds, or nil if there are none that hold for every reader.
func (b *bounds) ends() (least, most []byte) {
	if !b.known || b.signed.contradict(b.min, b.max) {
		return nil, nil
	}
	return append([]byte{}, b.min...), append([]byte{}, b.max...)
}

// footerEnds returns the bounds as a column chunk's statistics must state them.
func (b *bounds) footerEnds(t *schema.Type) (least, most []byte) {
	least, most = b.ends()
	if least != nil && t.Kind == schema.Float {
		encloseZeros(least, most)
	}
	return least, most
}

// encloseZeros makes a lower bound of zero negative and an upper one positive, as Parquet requires.
func encloseZeros(least, most []byte) {
	const signBit = 0x80
	if isZero(least) {
		least[len(least)-1] = signBit
	}
	if isZero(most) {
		most[len(most)-1] = 0
	}
}

// isZero reports whether a little-endian float has no bit set but its sign.
func isZero(float []byte) bool {
	last := len(float) - 1
	return float[last]<<1 == 0 && len(bytes.TrimLeft(float[:last], "\x00")) == 0
}

const (
	// shortBoundBytes is where byte arrays are cut in page indexes.
	shortBoundBytes = 64
	// longestBound is where they are cut at once. No footer or table format keeps a bound that long.
	longestBound = 2 * maxChunkBoundBytes
)

// shorten widens the bounds for a page index, where byte arrays are short. Text stays valid.
func (b *bounds) shorten(t *schema.Type) {
	if b.known && t.Kind == schema.Float {
		encloseZeros(b.min, b.max)
	}
	if t.Width() > 0 {
		return
	}
	b.min = bytes.Clone(floor(t, b.min, shortBoundBytes))
	b.max = bytes.Clone(ceiling(t, b.max, shortBoundBytes))
}

// floor returns the start of a byte array, up to limit bytes.
func floor(t *schema.Type, value []byte, limit int) []byte {
	n := min(len(value), limit)
	for t.Kind == schema.String && n > 0 && n < len(value) && !utf8.RuneStart(value[n]) {
		n--
	}
	return value[:n]
}

// ceiling returns a greater byte array that differs within limit bytes, or the value if it is short or has none.
func ceiling(t *schema.Type, value []byte, limit int) []byte {
	text := t.Kind == schema.String
	for at := limit - 1; len(value) > limit && at >= 0; at-- {
		if r, size := utf8.DecodeRune(value[at:]); text && size == utf8.RuneLen(r) && utf8.ValidRune(r+1) {
			return utf8.AppendRune(bytes.Clone(value[:at]), r+1)
		}
		if !text && value[at] < 0xff {
			return append(bytes.Clone(value[:at]), value[at]+1)
		}
	}
	return value
}
