package shred

import (
	"github.com/desilt/desilt/internal/ingest/record"
)

// The methods here follow the target's fields through JSON text. Each returns the position after what it has
// added, or declined for whatever Add might refuse.
const declined = -1

// AddJSON appends the object at i, as Add would its tokens. If it declines, nothing of the record stays.
func (s *Shredder) AddJSON(text []byte, i int) int {
	s.beginRows(1)
	end := s.scanObject(s.root, text, i, 0, 0)
	if end < 0 || s.size > s.sizeLimit {
		s.Truncate(s.Count)
		return declined
	}
	s.Count++
	return end
}

func (s *Shredder) scanObject(n *node, text []byte, i, depth int, rep uint8) int {
	s.visits++
	visit := s.visits
	filled := 0
	i++
	for next := &n.first; ; next = &next.field.next {
		if end := i + len(next.lead); end > i && end <= len(text) && string(text[i:end]) == string(next.lead) {
			i = end
		} else if mark, at := record.NextMark(text, i); mark == '}' {
			return orDeclined(at+1, s.endStruct(n, visit, filled, rep))
		} else {
			i = s.scanName(n, next, text, i)
		}
		if i < 0 || next.field.visit == visit {
			return declined
		}
		if next.field.dropped {
			_, i = s.embedded.ValueAt(text, i, depth+1)
		} else {
			next.field.visit = visit
			filled++
			i = s.scanValue(next.field, text, i, depth+1, rep)
		}
		if i < 0 {
			return declined
		}
	}
}

// scanName reads up to the value of a member that was not expected, and expects it from now on.
func (s *Shredder) scanName(n *node, next *successor, text []byte, start int) int {
	i := start
	if next != &n.first {
		mark, at := record.NextMark(text, i)
		if mark != ',' {
			return declined
		}
		i = at + 1
	}
	name, i := s.embedded.NameAt(text, i)
	if i < 0 {
		return declined
	}
	field, err := s.member(n, &record.Token{Key: name})
	if err != nil {
		return declined
	}
	next.field = field
	next.lead = append(next.lead[:0], text[start:i]...)
	return i
}

func (s *Shredder) scanValue(n *node, text []byte, i, depth int, rep uint8) int {
	if i >= len(text) || depth >= record.MaxDepth {
		return declined
	}
	switch c := text[i]; {
	case c == '"' && n.shape == primitive:
		return s.scanString(n, text, i, rep)
	case c == 'n' && len(text)-i > 4 && string(text[i:i+4]) == "null":
		return orDeclined(i+4, n.putNull(rep))
	case c == '{' && n.shape == structure:
		return s.scanObject(n, text, i, depth, rep)
	case c == '[' && n.shape == list:
		return s.scanList(n, text, i, depth, rep)
	case n.plainKind == record.Number, n.plainKind == record.Bool && c >= 'a':
		end := i
		for end < len(text) && text[end] > ',' && text[end]|0x20 != '}' {
			end++
		}
		if s.putPlain(n, text[i:end], rep) {
			return end
		}
	}
	tokens, end := s.embedded.ValueAt(text, i, depth)
	if end < 0 {
		return declined
	}
	return orDeclined(end, s.put(n, tokens, 0, rep))
}

func (s *Shredder) scanString(n *node, text []byte, i int, rep uint8) int {
	value, end := s.embedded.StringAt(text, i)
	if end < 0 {
		return declined
	}
	if n.isText && !n.guarded && int64(len(value)) <= s.valueLimit {
		n.leaves[0].addValue(rep, value)
		s.size += int64(len(value))
		return end
	}
	s.cell[0] = record.Token{Kind: record.String, End: 1, Text: value}
	return orDeclined(end, s.putPrimitive(n, &s.cell[0], rep))
}

func (s *Shredder) scanList(n *node, text []byte, i, depth int, rep uint8) int {
	mark, i := record.NextMark(text, i+1)
	if mark == ']' {
		n.putLevels(rep, n.def)
		return i + 1
	}
	for element := n.children[0]; s.growByElement(element) == nil; rep = n.rep {
		i = s.scanValue(element, text, i, depth+1, rep)
		if i < 0 {
			break
		}
		mark, i = record.NextMark(text, i)
		if mark == ']' {
			return i + 1
		}
		if mark != ',' {
			break
		}
		_, i = record.NextMark(text, i+1)
	}
	return declined
}

func orDeclined(end int, err error) int {
	if err != nil {
		return declined
	}
	return end
}
