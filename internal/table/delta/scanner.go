package delta

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const maxJSONDepth = 200

// scanner walks JSON text without allocating. Most of a log's bytes are
// statistics strings, dense with escaped quotes, which general parsers cross
// several times more slowly. The first error ends every loop and stays in err.
type scanner struct {
	data  []byte
	pos   int
	depth int
	err   error
}

func (s *scanner) fail(expected string) {
	if s.err == nil && s.pos >= len(s.data) {
		s.err = fmt.Errorf("the text ends where %s should be", expected)
	} else if s.err == nil {
		s.err = fmt.Errorf("expected %s at %q", expected, s.data[s.pos:min(s.pos+20, len(s.data))])
	}
	s.pos = len(s.data)
}

// peek returns the first byte of the next token, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail(strconv.QuoteRune(rune(c)))
	}
}

func (s *scanner) word(text string) bool {
	if s.peek() != text[0] || !bytes.HasPrefix(s.data[s.pos:], []byte(text)) {
		return false
	}
	s.pos += len(text)
	return true
}

// members yields the keys of an object whose values are not null. The loop's body must consume each value.
func (s *scanner) members() iter.Seq[[]byte] { return s.entries(false) }

func (s *scanner) entries(withNulls bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s.expect('{')
		for more := !s.take('}'); more && s.err == nil; more = s.more('}') {
			key := s.text()
			s.expect(':')
			if (withNulls || !s.word("null")) && !yield(key) {
				return
			}
		}
	}
}

// items yields once for each item of an array, which the loop's body must consume.
func (s *scanner) items(yield func() bool) {
	s.expect('[')
	for more := !s.take(']'); more && s.err == nil && yield(); {
		more = s.more(']')
	}
}

func (s *scanner) more(closer byte) bool {
	if s.take(',') {
		return true
	}
	s.expect(closer)
	return false
}

// quoted returns a string as it is written.
func (s *scanner) quoted() []byte {
	s.expect('"')
	end := closingQuote(s.data, s.pos)
	if end < 0 {
		s.pos = len(s.data)
		s.fail("a closing quote")
		return nil
	}
	start := s.pos - 1
	s.pos = end + 1
	return s.data[start:s.pos]
}

// closingQuote finds the end of the string whose content starts at i, which must be positive.
func closingQuote(data []byte, i int) int {
	const ones = 0x0101010101010101
	for i < len(data) {
		// Eight bytes at a time, up to a bare quote or a doubled backslash.
		for ; i+8 <= len(data); i += 8 {
			word := binary.LittleEndian.Uint64(data[i:])
			escaped := zeroBytes(binary.LittleEndian.Uint64(data[i-1:]) ^ ones*'\\')
			if stops := zeroBytes(word^ones*'"')&^escaped | zeroBytes(word^ones*'\\')&escaped; stops != 0 {
				i += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		if i < len(data) && data[i-1] == '\\' {
			i++
		}
		// A byte at a time, until the byte before cannot be mistaken for an escape.
		for i < len(data) && data[i] == '\\' {
			i += 2
		}
		if i < len(data) && data[i] == '"' {
			return i
		}
		i++
	}
	return -1
}

// zeroBytes sets the top bit of exactly the bytes that are zero.
func zeroBytes(x uint64) uint64 {
	const low = 0x7f7f7f7f7f7f7f7f
	return ^(x&low + low | x | low)
}

// text returns the content of a string. It may point into the data.
func (s *scanner) text() []byte {
	quoted := s.quoted()
	if quoted == nil {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		s.pos -= len(quoted)
		s.fail("a well-formed string")
	}
	return text
}

func (s *scanner) number() []byte {
	s.peek()
	start := s.pos
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; (c < '0' || c > '9') && c != '-' && c != '+' && c != '.' && c|0x20 != 'e' {
			break
		}
	}
	if s.pos == start {
		s.fail("a value")
		return nil
	}
	return s.data[start:s.pos]
}

func (s *scanner) integer() int64 {
	digits := s.number()
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		s.pos -= len(digits)
		s.fail("a whole number")
	}
	return n
}

func (s *scanner) boolean() bool {
	if s.word("true") {
		return true
	}
	if !s.word("false") {
		s.fail("true or false")
	}
	return false
}

// value returns the next value as it is written.
func (s *scanner) value() []byte {
	first := s.peek()
	start := s.pos
	s.depth++
	switch {
	case s.depth > maxJSONDepth:
		s.fail("less nesting")
	case first == '"':
		s.quoted()
	case first == '{':
		for range s.members() {
			s.value()
		}
	case first == '[':
		for range s.items {
			s.value()
		}
	case !s.word("true") && !s.word("false") && !s.word("null"):
		s.number()
	}
	s.depth--
	return s.data[start:s.pos]
}

// object returns the next value, which must be an object, as it is written.
func (s *scanner) object() []byte {
	if s.peek() != '{' {
		s.fail("an object")
	}
	return s.value()
}

// lookup returns the value at a path of keys as it is written, or nil.
func lookup(data []byte, path ...string) []byte {
	s := scanner{data: data}
next:
	for _, name := range path {
		for key := range s.members() {
			if string(key) == name {
				continue next
			}
			s.value()
		}
		return nil
	}
	value := s.value()
	if s.err != nil {
		return nil
	}
	return value
}

// lookupCount returns the count at a path of keys, or -1.
func lookupCount(data []byte, path ...string) int64 {
	if n, err := strconv.ParseInt(string(lookup(data, path...)), 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}
