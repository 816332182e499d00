package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/schema"
)

// Form is how a column must be stored, where readers care and its type does not say.
type Form struct {
	// Categories, if there are any, are the dictionary of every chunk. They must include all the column's values.
	Categories []string
	// NoDictionary forbids a dictionary.
	NoDictionary bool
	// DecimalAsBytes stores a decimal of up to 18 digits in the fewest bytes that hold it, and not as an integer.
	DecimalAsBytes bool
	// NoLogicalType leaves only the older annotation, the converted type.
	NoLogicalType bool
	// NoConvertedType leaves only the current annotation, the logical type.
	NoConvertedType bool
}

func (c *chunkWriter) setForm(form Form, element *format.SchemaElement) {
	kind := &c.leaf.Field.Type
	c.coded.forbidden = form.NoDictionary
	c.coded.categories.Reset(kind.Width())
	for _, value := range form.Categories {
		c.coded.categories.Append([]byte(value))
	}
	if form.DecimalAsBytes {
		c.decimal = byteDecimal{from: kind.Width(), to: (schema.PowerOfTen(kind.Precision).BitLen() + 8) / 8}
		c.plain.bloom.decimal = c.decimal
		element.Type.Set(format.FixedLenByteArray)
		element.TypeLength.Set(int32(c.decimal.to))
	}
	if form.NoLogicalType {
		element.LogicalType.Value = nil
	}
	if form.NoConvertedType {
		element.ConvertedType.Valid = false
	}
}
