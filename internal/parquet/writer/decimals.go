package writer

import "slices"

// byteDecimal says how decimals of up to 18 digits, which we hold as integers, become big-endian bytes.
// The zero value leaves them as they are.
type byteDecimal struct{ from, to int }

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
