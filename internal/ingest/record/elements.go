package record

// Elements reads the elements of a LongArray, one at a time. The zero Elements has none.
type Elements struct {
	parser JSONParser
	text   []byte
	// next is the position of the next element, or the length of the text.
	next int
}

// ElementsOf starts on a LongArray.
func ElementsOf(array *Token) Elements {
	return Elements{text: array.Text, next: skipSpace(array.Text, 1)}
}

// Next returns the tokens of an element, which are valid until the next call, or nil after the last.
func (e *Elements) Next() []Token {
	if e.next == len(e.text) {
		return nil
	}
	// The array has been parsed before, so this cannot fail, and a comma or the last bracket follows.
	end := e.parser.parse(e.text, e.next)
	e.next = skipSpace(e.text, skipSpace(e.text, end)+1)
	return e.parser.tokens
}
