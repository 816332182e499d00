package rewrite

import (
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// We hold decimals of up to 18 digits as integers, and tables store them so. Hive 2 reads them
// only as big-endian bytes, so a folder's column that has that form keeps it.

// leafSet is some leaves of a schema. It is never changed once made.
type leafSet map[string]bool

func leafKey(path []string) string { return strings.Join(path, "\x00") }

func (s leafSet) covers(other leafSet) bool {
	for key := range other {
		if !s[key] {
			return false
		}
	}
	return true
}

func (s leafSet) union(other leafSet) leafSet {
	if s.covers(other) {
		return s
	}
	both := maps.Clone(other)
	maps.Copy(both, s)
	return both
}

// findByteDecimals returns the short decimals that the files of a binding store as bytes.
func findByteDecimals(own *parquet.Projection, binding *parquet.Binding) leafSet {
	found := leafSet{}
	for i, leaf := range own.Leaves {
		if leaf.Field.Kind == schema.Decimal && leaf.Field.Width() <= 8 && binding.StoresBytes(i) {
			found[leafKey(leaf.Path)] = true
		}
	}
	return found
}

// byteDecimal says how a column's integers become bytes. The zero value leaves them as they are.
type byteDecimal struct{ from, to int }

// storeAsBytes makes the writer of a short decimal column write the fewest bytes that hold its precision.
func (c *chunkWriter) storeAsBytes() {
	t := &c.leaf.Field.Type
	c.decimal = byteDecimal{from: t.Width(), to: (schema.PowerOfTen(t.Precision).BitLen() + 8) / 8}
	c.plain.bloom.decimal = c.decimal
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
