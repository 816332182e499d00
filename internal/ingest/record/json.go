package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// place is where a JSON reader stands in relation to a top-level array.
type place uint8

const (
	outside place = iota
	afterBracket
	afterComma
	afterElement
)

// JSON reads objects that follow each other, on lines or not, or are the elements of arrays.
type JSON struct {
	// Records, if set, is the dotted path of the records within each object. They share its Span.
	Records  string
	envelope envelope
	window
	parser JSONParser
	place  place
	pace   pace
}

// Reset starts on another file.
func (r *JSON) Reset(text Text) {
	r.window = window{Text: text}
	r.place = outside
	r.parser.budget = text.Budget
	r.envelope = envelope{}
}

// Next implements Reader.
func (r *JSON) Next() ([]Token, error) {
	if r.Records == "" {
		return r.nextObject()
	}
	for !r.envelope.more() {
		r.envelope.text = nil
		tokens, err := r.nextObject()
		if err != nil {
			return nil, err
		}
		if err := r.envelope.open(tokens, r.Records); err != nil {
			return nil, err
		}
	}
	return r.envelope.next(r.Budget)
}

// Origin implements Reader. A record within an envelope has the envelope's line.
func (r *JSON) Origin() (line int64, text []byte) {
	line, text = r.window.Origin()
	if r.envelope.text != nil {
		return line, r.envelope.text
	}
	return line, text
}

func (r *JSON) nextObject() ([]Token, error) {
	for {
		tokens, err := r.next()
		if err == nil || !errors.Is(err, errShort) {
			return tokens, err
		}
		if err := r.extend(); err != nil {
			return nil, err
		}
	}
}

// next gives errShort only while there is more to read.
func (r *JSON) next() ([]Token, error) {
	if err := r.seek(); err != nil {
		return nil, err
	}
	end := r.parser.parse(r.Head, r.start)
	if r.Rest != nil && (end == len(r.Head) || end < 0 && errors.Is(r.parser.err, errShort)) {
		return nil, errShort
	}
	if end < 0 {
		if fault, ok := errors.AsType[*Fault](r.parser.err); ok && fault.Scope == Undecided {
			return nil, fault
		}
		return nil, r.skipBadRecord()
	}
	r.end = end
	if r.place != outside {
		r.place = afterElement
	}
	if r.parser.tokens[0].Kind != Object {
		return nil, notAnObject(r.Head[r.start:end])
	}
	tokens := r.parser.tokens
	if r.Budget.IsHuge(int64(end - r.start)) {
		r.parser.dropBuffers()
	}
	return tokens, nil
}

// seek moves over space and the punctuation of top-level arrays to the next record.
func (r *JSON) seek() error {
	for {
		r.start = skipSpace(r.Head, r.end)
		r.end = r.start
		if r.start == len(r.Head) {
			switch {
			case r.Rest != nil:
				return errShort
			case r.place != outside:
				return &Fault{Scope: WholeFile, Cut: true, Cause: "the file ends before its array is closed"}
			}
			return io.EOF
		}
		switch c := r.Head[r.start]; {
		case c == '[' && r.place == outside:
			r.place = afterBracket
		case c == ']' && (r.place == afterBracket || r.place == afterElement):
			r.place = outside
		case c == ',' && r.place == afterElement:
			r.place = afterComma
		case r.place == afterElement:
			return Faultf(WholeFile, "invalid JSON: expected a comma or ] but found %s", Quote(r.Head[r.start:r.start+1]))
		default:
			return nil
		}
		r.end++
	}
}

// skipBadRecord gives up a line, and those below it that can only continue it.
// Where records do not keep to lines, there is no telling where the next one starts.
func (r *JSON) skipBadRecord() error {
	text := r.Head
	firstLine := lineEnd(text, r.start)
	end := firstLine
	for next := skipSpace(text, end); next < len(text) && continues(text, next); next = skipSpace(text, end) {
		end = lineEnd(text, next)
	}
	if r.Rest != nil && r.place == outside && skipSpace(text, end) == len(text) {
		return errShort
	}
	fault := &Fault{Cause: r.parser.err.Error()}
	if r.place != outside || string(bytes.TrimSpace(text[r.start:firstLine])) == "{" {
		fault.Scope = WholeFile
		end = firstLine
		if below := lineEnds(text[r.start:r.parser.failedAt]); below > 0 {
			line, _ := r.Origin()
			fault.Cause += fmt.Sprintf(" on line %d", line+below)
		}
	}
	if errors.Is(r.parser.err, errShort) {
		fault.Cut = fault.Scope == WholeFile || end > firstLine || end == len(text)
	}
	r.end = end
	return fault
}

// continues reports whether the line whose first character is at i is indented or starts in mid-value.
func continues(text []byte, i int) bool {
	return !isLineEnd(text[i-1]) || bytes.IndexByte([]byte(`}]",`), text[i]) >= 0
}
