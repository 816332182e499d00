package sorting

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// comparableWidth returns the size of a type's comparable values, or 0 if it varies.
func comparableWidth(t *schema.Type) int {
	if t.Kind == schema.Float {
		return 8
	}
	return t.Width()
}

// makeComparable sets dst to src, encoded so that bytes compare as Spark compares
// values. No result is a prefix of another, so they can be put end to end.
// Byte arrays are cut to their first longest bytes.
func makeComparable(dst *column.Values, t *schema.Type, src *column.Values, longest int) {
	dst.Reset(comparableWidth(t))
	if dst.Width == 0 {
		escapeByteArrays(dst, src, longest)
		return
	}
	out := column.Extend(&dst.Data, dst.Width*src.Len())
	sign := uint64(column.Is(!t.Unsigned))
	switch {
	case t.Kind == schema.Fixed || t.Kind == schema.Boolean:
		copy(out, src.Data)
	case t.Kind == schema.Float && src.Width == 4:
		orderFloats(out, unsafecast.Slice[float32](src.Data))
	case t.Kind == schema.Float:
		orderFloats(out, unsafecast.Slice[float64](src.Data))
	case src.Width == 4:
		for i, n := range unsafecast.Slice[uint32](src.Data) {
			binary.BigEndian.PutUint32(out[4*i:], n^uint32(sign<<31))
		}
	case src.Width == 8:
		for i, n := range unsafecast.Slice[uint64](src.Data) {
			binary.BigEndian.PutUint64(out[8*i:], n^sign<<63)
		}
	case t.Kind == schema.Decimal:
		for copy(out, src.Data); len(out) > 0; out = out[src.Width:] {
			out[0] ^= 0x80
		}
	default:
		for i := range src.Len() {
			days, nanos := parquet.SplitInt96(src.At(i))
			binary.BigEndian.PutUint32(dst.At(i), uint32(days)^1<<31)
			binary.BigEndian.PutUint64(dst.At(i)[4:], uint64(nanos))
		}
	}
}

// escapeByteArrays ends each value with two zeros, and follows each zero within it by a one.
func escapeByteArrays(dst, src *column.Values, longest int) {
	var escaped []byte
	for i := range src.Len() {
		value := src.At(i)
		escaped = escaped[:0]
		value = value[:min(len(value), longest)]
		for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
			escaped = append(append(escaped, value[:zero]...), 0, 1)
			value = value[zero+1:]
		}
		escaped = append(append(escaped, value...), 0, 0)
		dst.Append(escaped)
	}
}

// orderFloats puts NaN last, and makes the two zeros equal.
func orderFloats[T float32 | float64](out []byte, numbers []T) {
	for i, number := range numbers {
		bits := math.Float64bits(float64(number))
		if number != number {
			bits = math.MaxUint64
		} else if number < 0 {
			bits = ^bits
		} else {
			bits |= 1 << 63
		}
		binary.BigEndian.PutUint64(out[8*i:], bits)
	}
}
