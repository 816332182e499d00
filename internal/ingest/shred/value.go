package shred

import (
	"errors"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
)

func (s *Shredder) putPrimitive(n *node, token *record.Token, rep uint8) error {
	if n.shortcut != nil && (token.Kind == n.plainKind || token.Kind == record.Cell) && s.putPlain(n, token.Text, rep) {
		return s.grow(0)
	}
	value := token.Text
	if token.Type == nil && !n.isText || token.Type != nil && token.Type != n.sameAs {
		var err error
		value, err = s.convert(n, token)
		if err != nil {
			return err
		}
		if value == nil {
			return n.putNull(rep)
		}
	}
	if n.guarded {
		switch empty := n.rule.NotEmpty && len(value) == 0; {
		case n.untyped:
			return n.faultf(record.Undecided, "its type is not known yet")
		case empty && s.Parser.Coerce:
			return n.putNull(rep)
		case empty:
			return n.faultf(record.OneRecord,
				"an empty partition value would read back as null; allow that with --coerce")
		case n.rule.MaxLength > 0 && utf8.RuneCount(value) > n.rule.MaxLength:
			return n.faultf(record.OneRecord, "%s is longer than %d characters", record.Quote(value), n.rule.MaxLength)
		}
	}
	if int64(len(value)) > s.valueLimit {
		return n.faultf(record.Undecided, "a value is over %s, which is a sixth of --memory; raise --memory",
			units.FormatSize(s.valueLimit))
	}
	if err := s.grow(len(value)); err != nil {
		return err
	}
	n.leaves[0].addValue(rep, value)
	return nil
}

// putPlain adds a value if the field's shortcut takes it.
func (s *Shredder) putPlain(n *node, text []byte, rep uint8) bool {
	value, ok := n.shortcut(&s.Parser, text)
	if ok {
		l := &n.leaves[0]
		l.addNumber(rep, value)
		s.size += int64(l.width)
	}
	return ok
}

// grow counts bytes that are about to join the row.
func (s *Shredder) grow(bytes int) error {
	s.size += int64(bytes)
	if s.size > s.sizeLimit {
		return s.tooLarge()
	}
	return nil
}

// tooLarge is kept out of line, so that grow is inlined.
//
//go:noinline
func (s *Shredder) tooLarge() error { return s.target.Budget.TooLarge() }

func (s *Shredder) convert(n *node, token *record.Token) ([]byte, error) {
	convert := n.convert
	switch {
	case token.Kind > record.Typed:
		return nil, n.mismatch(token)
	case token.Kind == record.Typed && scalar.SameForm(token.Type, n.typ):
		n.sameAs = token.Type
		return append(s.value, token.Text...), nil
	case token.Kind == record.Typed:
		convert = (*scalar.Parser).FromTyped
	}
	s.Parser.Evidence = n.evidence
	value, err := convert(&s.Parser, s.value, n.typ, token)
	if err == nil {
		return value, nil
	}
	if errors.Is(err, scalar.ErrNeedsEvidence) {
		if err := s.gatherEvidence(n); err != nil {
			return nil, err
		}
		return s.convert(n, token)
	}
	fault, _ := errors.AsType[*record.Fault](err)
	return nil, n.faultf(fault.Scope, "%s", fault.Cause)
}

func (s *Shredder) gatherEvidence(n *node) (err error) {
	if s.survey == nil {
		s.survey, err = s.Survey()
		if err != nil {
			return err
		}
	}
	s.advised = append(s.advised, n)
	n.evidence = s.survey.evidence(n.path) | scalar.Surveyed
	return nil
}

func (s *Shredder) putVariant(n *node, tokens []record.Token, i int, rep uint8) error {
	var metadata, value []byte
	var err error
	if tokens[i].Kind == record.Variant {
		metadata = tokens[i+1].Text
		value = tokens[i+2].Text
	} else {
		metadata, value, err = s.Parser.Variant(tokens, i)
	}
	if err != nil {
		return n.faultf(record.OneRecord, "%v", err)
	}
	n.leaves[0].addValue(rep, metadata)
	n.leaves[1].addValue(rep, value)
	return s.grow(len(metadata) + len(value))
}
