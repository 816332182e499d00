package scalar

import (
	"math"
	"math/big"
	"strconv"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

const spanAdvice = "a new column takes it in seconds with --type NAME=decimal(28,9)"

// fromSeconds converts a span of time. A column of whole numbers could count any unit, so that must be named.
func (p *Parser) fromSeconds(dst []byte, t *schema.Type, seconds string) ([]byte, error) {
	switch {
	case t.Kind == schema.Int && p.Epoch != 0:
		seconds += "e" + strconv.Itoa(int(math.Round(math.Log10(float64(p.Epoch)))))
	case t.Kind == schema.Int:
		return nil, record.Faultf(record.Undecided, "the value is a span of %s seconds; "+
			"name the unit of this %s with --epoch s, ms, us or ns, or %s", seconds, t.Describe(), spanAdvice)
	case t.Kind != schema.Decimal && t.Kind != schema.Float && t.Kind != schema.String:
		return nil, record.Faultf(record.OneRecord, "a span of %s seconds is not a value of type %s",
			seconds, t.Describe())
	}
	return ConverterFor(t)(p, dst, t, &record.Token{Kind: record.Number, Text: []byte(seconds)})
}

// fromTime converts a time of day. For a column of numbers, it is the span since midnight, of any length.
func (p *Parser) fromTime(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	ticks := record.Integer(token.Text)
	unit := int64(token.Type.Unit)
	numeric := t.Kind == schema.Int || t.Kind == schema.Decimal || t.Kind == schema.Float
	if !numeric && ticks >= 0 && ticks < secondsPerDay*unit {
		return ConverterFor(t)(p, dst, t, &record.Token{Kind: record.String, Text: []byte(spell(token))})
	}
	seconds := big.NewRat(ticks, unit).FloatString(record.DurationType.Scale)
	if numeric {
		return p.fromSeconds(dst, t, seconds)
	}
	return nil, record.Faultf(record.OneRecord, "%s seconds is no time of day; if it is a span, %s",
		seconds, spanAdvice)
}
