package record

import (
	"bytes"
)

// splitter cuts rows into cells. A quote within an unquoted cell is text.
type splitter struct {
	Dialect
	// spaced drops the spaces that follow each separator.
	spaced    bool
	cells     [][]byte
	unescaped []byte
	// quotedCells are the positions of the last row's cells that had quotes.
	quotedCells []int
}

func (s *splitter) sawQuote() bool { return len(s.quotedCells) > 0 }

// split reads the row at i and returns the position of its line end. Unless the
// text is final, a row that reaches its end gives errShort.
func (s *splitter) split(text []byte, i int, final bool) (int, error) {
	s.cells = s.cells[:0]
	s.unescaped = s.unescaped[:0]
	s.quotedCells = s.quotedCells[:0]
	separator := s.Separator
	var fault error
	for ; ; i++ {
		start := i
		for i < len(text) && text[i] == ' ' && separator != ' ' {
			i++
		}
		var cell []byte
		quoted := i < len(text) && text[i] == s.Quote && s.Quote != 0
		if quoted {
			s.quotedCells = append(s.quotedCells, len(s.cells))
			cell, i = s.quoted(text, i+1)
			if i < 0 {
				return len(text), errShort
			}
		}
		if quoted || s.spaced {
			start = i
		}
		for i < len(text) && text[i] != separator && (text[i] > '\r' || !isLineEnd(text[i])) {
			i++
		}
		if !quoted {
			cell = text[start:i]
		} else if start < i && !isBlank(text[start:i]) {
			fault = Faultf(OneRecord, "%s follows a closing quote; name what escapes a quote within a cell with "+
				"--escape, or if quotes are text, pass --quote none",
				Quote(text[start:i]))
		}
		s.cells = append(s.cells, cell)
		if i == len(text) && !final {
			return i, errShort
		}
		if i == len(text) || text[i] != separator {
			return i, fault
		}
	}
}

// quoted returns the cell that starts at i and the position after its closing quote, or -1.
func (s *splitter) quoted(text []byte, i int) ([]byte, int) {
	if s.Escape != 0 {
		return s.escaped(text, i)
	}
	first := len(s.unescaped)
	for {
		length := bytes.IndexByte(text[i:], s.Quote)
		if length < 0 {
			return nil, -1
		}
		quote := i + length
		if quote+1 < len(text) && text[quote+1] == s.Quote {
			s.unescaped = append(s.unescaped, text[i:quote+1]...)
			i = quote + 2
			continue
		}
		if len(s.unescaped) == first {
			return text[i:quote], quote + 1
		}
		s.unescaped = append(s.unescaped, text[i:quote]...)
		return s.unescaped[first:], quote + 1
	}
}

// escaped is quoted for a dialect with an escape, which is text unless a quote or another escape follows it.
func (s *splitter) escaped(text []byte, i int) ([]byte, int) {
	first := len(s.unescaped)
	for ; i < len(text); i++ {
		if text[i] == s.Quote {
			return s.unescaped[first:], i + 1
		}
		if text[i] == s.Escape && i+1 < len(text) && (text[i+1] == s.Quote || text[i+1] == s.Escape) {
			i++
		}
		s.unescaped = append(s.unescaped, text[i])
	}
	return nil, -1
}

func isBlank(cell []byte) bool {
	return len(cell) == 0 || (cell[0] <= ' ' || cell[0] >= 0x80) && len(bytes.TrimSpace(cell)) == 0
}

// reach returns the number of cells up to the last that is not blank.
func reach(cells [][]byte) int {
	n := len(cells)
	for n > 0 && isBlank(cells[n-1]) {
		n--
	}
	return n
}

func skipLineEnds(text []byte, i int) int {
	for i < len(text) && isLineEnd(text[i]) {
		i++
	}
	return i
}
