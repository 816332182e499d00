package scalar

import (
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// SameForm reports whether every value of one primitive type is, byte for byte, a value of the other.
func SameForm(from, to *schema.Type) bool {
	if from.IsBytes() && to.Kind == schema.Binary {
		return true
	}
	return from.Kind == to.Kind &&
		from.Bits == to.Bits && from.Unsigned == to.Unsigned &&
		from.Precision == to.Precision && from.Scale == to.Scale &&
		from.Length == to.Length && from.Unit == to.Unit &&
		from.UTC == to.UTC &&
		from.Kind != schema.Time && // Some writers store spans of days in it.
		from.Annotation != schema.Int96
}

// FromTyped is the Converter of a Typed token whose type has not the SameForm.
func (p *Parser) FromTyped(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	from, raw := token.Type, token.Text
	switch {
	case from.Annotation == record.Duration:
		return p.fromSeconds(dst, t, spell(token))
	case from.Kind == schema.Time:
		return p.fromTime(dst, t, token)
	case from.Kind == schema.Timestamp && (t.Kind == schema.Timestamp || t.Kind == schema.Date):
		instant := instantOf(token)
		dst, fault := p.appendMoment(dst, t, instant.Unix(), int64(instant.Nanosecond()), from.UTC)
		if fault != nil {
			return nil, about([]byte(spell(token)), fault)
		}
		return dst, nil
	case from.Kind == schema.Int && t.Kind == schema.Int && !from.Unsigned:
		return appendInt(dst, t, record.Integer(raw))
	case from.Kind == schema.Float && t.Kind == schema.Float && len(raw) == 4:
		return t.Encode(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))), nil
	case from.IsBytes() && t.Kind == schema.Fixed && len(raw) == t.Length:
		return append(dst, raw...), nil
	}
	text := record.Token{Kind: record.Number, Text: []byte(spell(token))}
	if from.IsBytes() {
		text.Kind = record.String
	}
	if !utf8.Valid(text.Text) {
		return nil, record.Faultf(record.OneRecord, "the bytes %s are not a value of type %s", record.Quote(raw),
			t.Describe())
	}
	return ConverterFor(t)(p, dst, t, &text)
}

func instantOf(token *record.Token) time.Time {
	if token.Type.Annotation == schema.Int96 {
		days, nanos := parquet.SplitInt96(token.Text)
		return time.Unix(days*secondsPerDay, nanos).UTC()
	}
	return token.Type.Instant(int64(binary.LittleEndian.Uint64(token.Text)))
}

func spell(token *record.Token) string {
	switch token.Type.Annotation {
	case schema.Int96:
		return instantOf(token).Format(time.RFC3339Nano)
	case schema.UUID:
		return uuid.UUID(token.Text).String()
	}
	value, _ := token.Type.Decode(token.Text) // It fails only on a wrong width, which a column cannot hold.
	return token.Type.Format(value)
}

// storable returns a type that holds the values of a Parquet type and that every table format has.
func storable(t schema.Type) schema.Type {
	switch {
	case t.Kind == schema.Int && t.Unsigned && t.Bits == 64:
		return schema.Type{Kind: schema.Decimal, Precision: 20}
	case t.Kind == schema.Int && t.Unsigned:
		return schema.Type{Kind: schema.Int, Bits: 2 * t.Bits}
	case t.Annotation == record.Duration:
		t.Annotation = ""
	case t.Kind == schema.Timestamp:
		return schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, UTC: t.UTC}
	case t.Kind == schema.String, t.Kind == schema.Time, t.Annotation == schema.UUID, t.Precision > schema.MaxPrecision:
		return schema.Type{Kind: schema.String}
	case t.IsBytes():
		return schema.Type{Kind: schema.Binary}
	}
	return t
}
