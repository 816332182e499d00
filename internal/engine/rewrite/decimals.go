package rewrite

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/schema"
)

// byteDecimal says how decimals of up to 18 digits, which we hold as integers, become big-endian bytes.
// The zero value leaves them as they are.
type byteDecimal struct{ from, to int }

// storeAsBytes makes the writer of a short decimal column write the fewest bytes that hold its precision.
func (c *chunkWriter) storeAsBytes(element *format.SchemaElement) {
	t := &c.leaf.Field.Type
	c.decimal = byteDecimal{from: t.Width(), to: (schema.PowerOfTen(t.Precision).BitLen() + 8) / 8}
	c.plain.bloom.decimal = c.decimal
	element.Type.Set(format.FixedLenByteArray)
	element.TypeLength.Set(int32(c.decimal.to))
}

func (d byteDecimal) applies() bool { return d.to > 0 }

// convert rewrites PLAIN integers in place, and returns the part of their memory that the result takes.
func (d byteDecimal) convert(values []byte) []byte {
	if !d.applies() {
		return values
	}
	converted := values[:0]
	for value := range slices.Chunk(values, d.from) {
		slices.Reverse(value[:d.to])
		converted = append(converted, value[:d.to]...)
	}
	return converted
}

// converted is convert for values that must not be changed.
func (d byteDecimal) converted(values []byte) []byte {
	if !d.applies() {
		return values
	}
	return d.convert(slices.Clone(values))
}
