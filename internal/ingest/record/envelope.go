package record

import (
	"slices"
	"strings"
)

// envelope hands out the records within one JSON object, such as {"Records": [...]}.
type envelope struct {
	// unread are the tokens of the records that are left, the first of which had the position offset.
	unread []Token
	offset int32
	// elements has the records after those, if their array is long.
	elements Elements
	// text is that of the record last read.
	text []byte
}

// open finds the array, or the one object, at a dotted path.
func (e *envelope) open(tokens []Token, path string) error {
	at := 0
	for name := range strings.SplitSeq(path, ".") {
		at = memberNamed(tokens, at, name)
		if at < 0 {
			return Faultf(OneRecord, "the object has no %q, which --records names", path)
		}
	}
	if tokens[at].Kind == LongArray {
		e.elements = ElementsOf(&tokens[at])
		return nil
	}
	end := tokens[at].End
	if tokens[at].Kind == Array || tokens[at].Kind == Null {
		at++
	}
	e.unread = tokens[at:end]
	e.offset = int32(at)
	return nil
}

func memberNamed(tokens []Token, object int, name string) int {
	found := -1
	for i := object + 1; tokens[object].Kind == Object && i < int(tokens[object].End); i = int(tokens[i].End) {
		if string(tokens[i].Key) == name {
			return i
		}
		if strings.EqualFold(string(tokens[i].Key), name) {
			found = i
		}
	}
	return found
}

// more reports whether a record is left.
func (e *envelope) more() bool {
	if len(e.unread) == 0 {
		e.unread = e.elements.Next()
		e.offset = 0
	}
	return len(e.unread) > 0
}

func (e *envelope) next(budget Budget) ([]Token, error) {
	length := e.unread[0].End - e.offset
	tokens := e.unread[:length]
	for i := range tokens {
		tokens[i].End -= e.offset
	}
	e.unread = e.unread[length:]
	e.offset += length
	e.text = tokens[0].Text
	if tokens[0].Kind != Object {
		return nil, notAnObject(e.text)
	}
	if budget.IsHuge(int64(len(e.text))) {
		return e.handOver(tokens), nil
	}
	return tokens, nil
}

// handOver returns a copy of a record's tokens, and keeps no hold on its values.
func (e *envelope) handOver(tokens []Token) []Token {
	own := slices.Clone(tokens)
	clear(tokens)
	e.elements.parser.dropBuffers()
	return own
}

func notAnObject(text []byte) error {
	return Faultf(OneRecord, "a record must be a JSON object, not %s", Quote(text))
}

// envelopeNames are what services call their list of records, when they put other members beside it.
var envelopeNames = []string{"records", "logevents", "data", "results", "rows", "value"}

func startsWithObject(array *Token) bool {
	return (array.Kind == Array || array.Kind == LongArray) && array.Text[skipSpace(array.Text, 1)] == '{'
}

// EnvelopeKey returns the member in which a JSON record seems to wrap the real records, or "".
func EnvelopeKey(tokens []Token) string {
	for i := 1; i < len(tokens); i = int(tokens[i].End) {
		member := &tokens[i]
		if !startsWithObject(member) {
			continue
		}
		alone := i == 1 && int(member.End) == len(tokens)
		if alone || slices.Contains(envelopeNames, strings.ToLower(string(member.Key))) {
			return string(member.Key)
		}
	}
	return ""
}
