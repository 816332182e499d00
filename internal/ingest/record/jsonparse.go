package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// JSONParser turns one JSON value into tokens. Beyond RFC 8259 it takes NaN
// and Infinity, which Python writes.
type JSONParser struct {
	text      []byte
	tokens    []Token
	unescaped []byte
	budget    Budget
	// err is why a method returned a negative position, and failedAt is where.
	err      error
	failedAt int
}

// Parse reads a text that is exactly one value. The tokens are valid until the next call.
func (p *JSONParser) Parse(text []byte) ([]Token, error) {
	end := p.parse(text, skipSpace(text, 0))
	if end >= 0 && skipSpace(text, end) < len(text) {
		end = p.unexpected(skipSpace(text, end), "the end")
	}
	if end < 0 && errors.Is(p.err, errShort) {
		return nil, Faultf(OneRecord, "%s is incomplete JSON", Quote(text))
	}
	if end < 0 {
		return nil, p.err
	}
	return p.tokens, nil
}

// parse reads the value at i and returns the position after it.
func (p *JSONParser) parse(text []byte, i int) int {
	p.reset(text)
	return p.value(i, nil, 0)
}

func (p *JSONParser) reset(text []byte) {
	p.text = text
	p.tokens = p.tokens[:0]
	p.unescaped = p.unescaped[:0]
}

// dropBuffers lets go of the last value, whose tokens stay valid for whoever holds them.
func (p *JSONParser) dropBuffers() {
	p.tokens = nil
	p.unescaped = nil
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	return i
}

func (p *JSONParser) fail(i int, err error) int {
	p.err = err
	p.failedAt = i
	return -1
}

func (p *JSONParser) unexpected(i int, wanted string) int {
	if i >= len(p.text) {
		return p.fail(len(p.text), errShort)
	}
	found := p.text[i:max(i+1, lineEnd(p.text[:min(len(p.text), i+24)], i))]
	return p.fail(i, Faultf(OneRecord, "invalid JSON: expected %s but found %s", wanted, Quote(found)))
}

func (p *JSONParser) add(kind Kind, key, text []byte) {
	n := len(p.tokens)
	if n == cap(p.tokens) {
		p.tokens = append(p.tokens, Token{})
	}
	p.tokens = p.tokens[:n+1]
	token := &p.tokens[n]
	token.Kind = kind
	token.End = int32(n + 1)
	token.Key = key
	token.Text = text
}

func (p *JSONParser) value(i int, key []byte, depth int) int {
	if i >= len(p.text) {
		return p.fail(i, errShort)
	}
	switch p.text[i] {
	case '"':
		text, end := p.string(i)
		p.add(String, key, text)
		return end
	case '{':
		return p.container(Object, '}', i, key, depth)
	case '[':
		return p.container(Array, ']', i, key, depth)
	case 't':
		return p.word(Bool, "true", i, key)
	case 'f':
		return p.word(Bool, "false", i, key)
	case 'n':
		return p.word(Null, "null", i, key)
	case 'N':
		return p.word(Number, "NaN", i, key)
	case 'I':
		return p.word(Number, "Infinity", i, key)
	}
	return p.number(i, key)
}

func (p *JSONParser) container(kind Kind, closer byte, start int, key []byte, depth int) int {
	if depth == MaxDepth {
		return p.fail(start, Faultf(OneRecord, "the JSON is nested more than %d deep", MaxDepth))
	}
	text := p.text
	own := len(p.tokens)
	long := false
	p.add(kind, key, nil)
	i := skipSpace(text, start+1)
	for more := i >= len(text) || text[i] != closer; more; {
		if len(p.tokens) == cap(p.tokens) {
			var err error
			p.tokens, err = p.budget.growTokens(p.tokens)
			if err != nil {
				return p.fail(i, err)
			}
		}
		var name []byte
		if kind == Object {
			name, i = p.name(i)
			if i < 0 {
				return i
			}
		}
		i = p.value(i, name, depth+1)
		if i < 0 {
			return i
		}
		if kind == Array && (long || len(p.tokens)-own >= manyTokens) {
			long = true
			p.tokens = p.tokens[:own+1]
			p.tokens[own].Kind = LongArray
		}
		i = skipSpace(text, i)
		if i < len(text) && text[i] == ',' {
			i = skipSpace(text, i+1)
		} else {
			more = false
			if i >= len(text) || text[i] != closer {
				return p.unexpected(i, "a comma or "+string(closer))
			}
		}
	}
	p.tokens[own].Text = text[start : i+1]
	p.tokens[own].End = int32(len(p.tokens))
	return i + 1
}

// name reads a member's name and colon, and returns the position of its value.
func (p *JSONParser) name(i int) ([]byte, int) {
	if i >= len(p.text) || p.text[i] != '"' {
		return nil, p.unexpected(i, "a name in double quotes")
	}
	name, i := p.string(i)
	if i < 0 {
		return nil, i
	}
	i = skipSpace(p.text, i)
	if i >= len(p.text) || p.text[i] != ':' {
		return nil, p.unexpected(i, "a colon")
	}
	return name, skipSpace(p.text, i+1)
}

// string takes eight bytes at a time up to the first quote, backslash, control or non-ASCII byte.
func (p *JSONParser) string(start int) ([]byte, int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text, i := p.text, start+1
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		quotes := (word ^ '"'*ones) - ones
		backslashes := (word ^ '\\'*ones) - ones
		controls := word - ' '*ones
		special := (word | quotes | backslashes | controls) & highs
		if special != 0 {
			i += bits.TrailingZeros64(special) / 8
			if text[i] == '"' {
				return text[start+1 : i], i + 1
			}
			break
		}
	}
	return p.restOfString(start, i)
}

func (p *JSONParser) restOfString(start, i int) ([]byte, int) {
	text, escaped := p.text, false
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] < ' ' {
			return nil, p.unexpected(i, "a closing quote")
		}
		if text[i] == '\\' {
			escaped = true
			i++
		}
	}
	switch {
	case i >= len(text):
		return nil, p.fail(len(text), errShort)
	case !utf8.Valid(text[start:i]):
		return nil, p.fail(start, notText())
	case !escaped:
		return text[start+1 : i], i + 1
	}
	p.unescaped = withRoom(p.unescaped, i+1-start)
	all, err := jsontext.AppendUnquote(p.unescaped, text[start:i+1])
	if err != nil {
		return nil, p.fail(start, Faultf(OneRecord, "invalid JSON: %s has a bad escape", Quote(text[start+1:i])))
	}
	value := all[len(p.unescaped):]
	p.unescaped = all
	return value, i + 1
}

func (p *JSONParser) word(kind Kind, word string, i int, key []byte) int {
	end := min(i+len(word), len(p.text))
	if string(p.text[i:end]) == word {
		p.add(kind, key, p.text[i:end])
		return end
	}
	if bytes.HasPrefix([]byte(word), p.text[i:]) {
		return p.fail(end, errShort)
	}
	return p.unexpected(i, "a value")
}

func (p *JSONParser) number(start int, key []byte) int {
	text, i := p.text, start
	if text[i] == '-' {
		i++
		if i < len(text) && text[i] == 'I' {
			return p.word(Number, "-Infinity", start, key)
		}
	}
	end := skipDigits(text, i)
	if end == i {
		return p.unexpected(i, "a value")
	}
	if text[i] == '0' && end > i+1 {
		return p.unexpected(start, "a number without leading zeros, or a string")
	}
	if end < len(text) && text[end] == '.' {
		i = end + 1
		end = skipDigits(text, end+1)
		if end == i {
			return p.unexpected(i, "a digit")
		}
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		i = end + 1
		if i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		end = skipDigits(text, i)
		if end == i {
			return p.unexpected(i, "a digit")
		}
	}
	p.add(Number, key, text[start:end])
	return end
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

// withRoom returns a buffer that takes n more bytes. A large one is not grown, since earlier values keep its bytes.
func withRoom(buffer []byte, n int) []byte {
	if size := len(buffer) + n; size > windowSize && size > cap(buffer) {
		return make([]byte, 0, max(n, windowSize))
	}
	return buffer
}
