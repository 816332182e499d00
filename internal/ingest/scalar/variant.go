package scalar

import (
	"slices"

	"github.com/parquet-go/parquet-go/variant"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// Variant encodes the JSON value at tokens[i] as a variant's metadata and value.
func (p *Parser) Variant(tokens []record.Token, i int) (metadata, value []byte, err error) {
	var b variant.Builder
	if err := p.buildVariant(&b, tokens, i); err != nil {
		return nil, nil, err
	}
	if metadata, value, err = b.Finish(); err != nil {
		return nil, nil, record.Faultf(record.OneRecord, "%v", err)
	}
	return metadata, value, nil
}

func (p *Parser) buildVariant(b *variant.Builder, tokens []record.Token, i int) error {
	switch token := &tokens[i]; token.Kind {
	case record.Null:
		b.Null()
	case record.Bool:
		b.Bool(token.Text[0] == 't')
	case record.Number:
		return p.variantNumber(b, token)
	case record.Object:
		b.BeginObject()
		defer b.EndObject()
	case record.Array:
		b.BeginArray()
		defer b.EndArray()
	case record.LongArray:
		return p.buildLongArray(b, token)
	default:
		b.String(string(token.Text))
	}
	for member := i + 1; member < int(tokens[i].End); member = int(tokens[member].End) {
		if tokens[i].Kind == record.Object {
			b.Field(string(tokens[member].Key))
		}
		if err := p.buildVariant(b, tokens, member); err != nil {
			return err
		}
	}
	return nil
}

func (p *Parser) buildLongArray(b *variant.Builder, array *record.Token) error {
	b.BeginArray()
	defer b.EndArray()
	elements := record.ElementsOf(array)
	for element := elements.Next(); element != nil; element = elements.Next() {
		if err := p.buildVariant(b, element, 0); err != nil {
			return err
		}
	}
	return nil
}

func (p *Parser) variantNumber(b *variant.Builder, token *record.Token) error {
	var g Guess
	g.Observe(p, token)
	t := g.Type(&p.Options)
	if t.Kind == schema.String {
		t = schema.Type{Kind: schema.Float, Bits: 64}
	}
	encoded, err := ConverterFor(&t)(p, nil, &t, token)
	if err != nil {
		return err
	}
	switch value, _ := t.Decode(encoded); t.Kind {
	case schema.Int:
		b.Int64(value.(int64))
	case schema.Float:
		b.Double(value.(float64))
	default:
		slices.Reverse(encoded) // A variant's decimals are little-endian.
		b.Decimal16([16]byte(encoded), byte(t.Scale))
	}
	return nil
}
