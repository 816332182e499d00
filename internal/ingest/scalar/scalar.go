// Package scalar turns one value of a landing file into a column's type,
// exactly or not at all, and works out the type that a set of values needs.
package scalar

import (
	"bytes"
	"encoding/base64"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// Options say what the spelling of a value cannot.
type Options struct {
	// Decimal is the decimal mark, '.' or ',', or 0 to go by the file.
	Decimal byte
	// DateOrder is "dmy", "mdy" or "ymd", or empty to go by the file.
	DateOrder string
	// Zone is the zone of times that name none.
	Zone *time.Location
	// Epoch, if set, is the unit in which numbers count time since 1970.
	Epoch schema.Unit
	// Coerce permits rounding, and the loss of leading zeros.
	Coerce bool
}

// Evidence is what the values of one column of one file show of its conventions.
type Evidence uint8

// The findings.
const (
	// Surveyed says that all the values were looked at.
	Surveyed Evidence = 1 << iota
	decimalPoint
	decimalComma
	dayFirst
	monthFirst
)

// only reports whether e has one of two rival findings and not the other.
func (e Evidence) only(finding, rival Evidence) bool { return e&(finding|rival) == finding }

// ErrNeedsEvidence asks for the conversion to be tried again with Surveyed evidence.
var ErrNeedsEvidence = record.Faultf(record.Undecided, "the value is ambiguous")

// Parser converts values. It is for one goroutine.
type Parser struct {
	Options
	// Separator is that of the CSV file being read, or 0.
	Separator byte
	// Evidence is for the column of the value at hand.
	Evidence Evidence
	// Guessed says that the types come from a sample. A value that would have led to another type is then not converted.
	Guessed bool
	scratch []byte
}

// Converter appends a value, which is not null, in the form of schema.Type.Encode.
// Its errors are *record.Fault. It gives nil for text that means null, such as N/A for a number.
type Converter func(p *Parser, dst []byte, t *schema.Type, token *record.Token) ([]byte, error)

// ConverterFor returns the converter to a primitive type, for tokens other than Typed ones.
func ConverterFor(t *schema.Type) Converter {
	switch t.Kind {
	case schema.Boolean:
		return (*Parser).toBoolean
	case schema.Int:
		return (*Parser).toInt
	case schema.Float:
		return (*Parser).toFloat
	case schema.Decimal:
		return (*Parser).toDecimal
	case schema.Date, schema.Timestamp:
		return (*Parser).toMoment
	case schema.String:
		return func(_ *Parser, dst []byte, _ *schema.Type, token *record.Token) ([]byte, error) {
			return append(dst, token.Text...), nil
		}
	}
	return (*Parser).toOther
}

// meansNull reports whether text stands for a missing value, in a column that cannot hold it as text.
func meansNull(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) > 4 {
		return false
	}
	switch strings.ToLower(string(text)) {
	case "", "null", "na", "n/a", "#n/a", `\n`, "none":
		return true
	}
	return false
}

// mismatch is the outcome for a token that is no value of the type.
func (p *Parser) mismatch(t *schema.Type, token *record.Token) ([]byte, error) {
	if meansNull(token.Text) && token.Kind < record.Typed && !p.contradictsGuess(token) {
		return nil, nil
	}
	return nil, record.Faultf(record.OneRecord, "%s is not a value of type %s", record.Quote(token.Text), t.Describe())
}

// contradictsGuess reports whether a JSON string has turned up in a column that a sample gave another type.
func (p *Parser) contradictsGuess(token *record.Token) bool {
	return p.Guessed && token.Kind == record.String
}

func lossy(t *schema.Type, text []byte, what string) error {
	return record.Faultf(record.OneRecord, "%s would lose %s as %s; allow that with --coerce", record.Quote(text), what,
		t.Describe())
}

func (p *Parser) toBoolean(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	word := string(token.Text)
	if token.Kind != record.Bool {
		word = strings.ToLower(strings.TrimSpace(word))
	}
	if p.contradictsGuess(token) || p.Guessed && word != "true" && word != "false" {
		return p.mismatch(t, token)
	}
	switch word {
	case "true", "t", "yes", "y", "1":
		return append(dst, 1), nil
	case "false", "f", "no", "n", "0":
		return append(dst, 0), nil
	}
	return p.mismatch(t, token)
}

// toOther reads times of day and UUIDs as SQL spells them, and bytes as base64.
func (p *Parser) toOther(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	text := bytes.TrimSpace(token.Text)
	switch {
	case t.Annotation == schema.UUID:
		if id, err := uuid.ParseBytes(text); err == nil {
			return append(dst, id[:]...), nil
		}
	case t.Kind == schema.Time:
		if value, err := t.Parse(string(text)); err == nil {
			return t.Encode(dst, value), nil
		}
	case t.Kind == schema.Binary || t.Kind == schema.Fixed:
		all, err := base64.StdEncoding.AppendDecode(dst, text)
		if err != nil || token.Kind < record.String {
			return nil, record.Faultf(record.OneRecord, "%s is not base64, which is how text holds bytes", record.Quote(text))
		}
		if t.Kind == schema.Binary || len(all)-len(dst) == t.Length {
			return all, nil
		}
	}
	return p.mismatch(t, token)
}
