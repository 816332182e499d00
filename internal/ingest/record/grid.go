package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A grid has about gridCells, so that it stays in the processor's cache while its columns are converted.
// A wide one has leastGridRows all the same.
const (
	gridCells     = 4096
	leastGridRows = 32
)

// Grid is a run of ordinary CSV rows, which can be converted a column at a time. Its bytes are valid until the
// reader goes on.
type Grid struct {
	Names [][]byte
	Rows  int
	nulls []string
	// text holds the cells, except that unescaped holds those whose spans lie past its end.
	text, unescaped []byte
	// spans are the cells, row by row. ends has the position of each row's line end.
	spans []span
	ends  []int
}

type span struct{ start, end uint32 }

// Cell returns the text of a cell.
func (g *Grid) Cell(row, column int) []byte {
	s := g.spans[row*len(g.Names)+column]
	if size := uint32(len(g.text)); s.start >= size {
		return g.unescaped[s.start-size : s.end-size]
	}
	return g.text[s.start:s.end]
}

// IsNull reports whether a cell means null.
func (g *Grid) IsNull(cell []byte) bool { return isNull(g.nulls, cell) }

// Token returns a cell as a member of a record.
func (g *Grid) Token(row, column int) Token {
	token := Token{Kind: Cell, Loose: true, End: 1, Key: g.Names[column], Text: g.Cell(row, column)}
	if g.IsNull(token.Text) {
		token.Kind = Null
	}
	return token
}

// Offer implements Offerer. It leaves to Next each row that needs a closer look.
func (r *CSV) Offer(until int64, taker Taker) bool {
	start := skipLineEnds(r.Head, r.end)
	end := r.offerEnd(until)
	if start >= end || !r.suitsGrids() || r.pace.pauses() {
		return false
	}
	g := &r.grid
	g.Names = r.names
	g.nulls = r.Nulls
	g.text = r.Head[start:end]
	// The last row at hand may be a total, so it loses its line end.
	for len(g.text) > 0 && r.isPadding(g.text[len(g.text)-1]) {
		g.text = g.text[:len(g.text)-1]
	}
	wanted := min(2*r.pace.lastTaken+leastGridRows, max(gridCells/len(r.names), leastGridRows))
	r.splitGrid(wanted)
	r.keepOrdinaryRows()
	taken := 0
	if g.Rows > 0 {
		taken = taker.AddGrid(g)
	}
	if taken > 0 {
		r.end = start + g.ends[taken-1]
		r.start = r.end
	}
	r.pace.note(taken)
	return taken == wanted || taken > 0 && len(g.text) > offerBytes/2
}

func (r *CSV) suitsGrids() bool {
	s := &r.splitter
	usualMarks := s.Separator|s.Quote|s.Escape < utf8.RuneSelf && s.Separator != s.Quote && !s.spaced
	return usualMarks && len(r.names) > 0 && r.named == len(r.names)
}

// stops returns a bit for each of 64 bytes that is the separator, the quote or a line end, and for some others.
func stops(block *[64]byte, separator, quote byte) (mask uint64) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	separators := uint64(separator) * ones
	quotes := uint64(quote) * ones
	for i := 0; i < len(block); i += 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		found := ((word ^ separators - ones) | (word ^ quotes - ones) | (word - ('\r'+1)*ones)) &^ word & highs
		mask = mask>>8 | found*0x0002040810204081&(0xff<<56)
	}
	return mask
}

// splitGrid finds the cells of up to so many rows. It stops at one that has another width or an unusual quote.
func (r *CSV) splitGrid(rows int) {
	g := &r.grid
	text := g.text
	separator := r.splitter.Separator
	quote := r.splitter.Quote
	g.Rows = 0
	g.ends = g.ends[:0]
	r.splitter.unescaped = r.splitter.unescaped[:0]
	// A block may go on past the last cell that is wanted.
	wanted := rows * len(g.Names)
	g.spans = slices.Grow(g.spans[:0], wanted+64)[:wanted+64]
	spans := g.spans
	count := 0
	start := 0
	for block := 0; block < len(text) && count < wanted; block = max(block+64, start) {
		for mask := stopsAt(text, block, separator, quote); mask != 0; mask &= mask - 1 {
			at := block + bits.TrailingZeros64(mask)
			c := text[at]
			if c == separator {
				spans[count] = span{uint32(start), uint32(at)}
				count++
				start = at + 1
				continue
			}
			cell := span{uint32(start), uint32(at)}
			switch {
			case c == quote && quote != 0 && text[start] == ' ':
				return
			case c == quote && quote != 0 && at == start:
				cell, at = r.quotedSpan(at)
				if at < 0 {
					return
				}
				// The stops within the cell are dropped, up to the one that ends it.
				mask = mask>>(at-block)<<(at-block) | 1<<(at-block)
			case !isLineEnd(c):
				continue
			case at == start && count == g.Rows*len(g.Names):
				start++
				continue
			}
			spans[count] = cell
			count++
			start = at + 1
			if text[at] != separator {
				if count != (g.Rows+1)*len(g.Names) {
					return
				}
				g.ends = append(g.ends, at)
				g.Rows++
				if g.Rows == rows {
					return
				}
			}
		}
	}
}

func stopsAt(text []byte, at int, separator, quote byte) uint64 {
	if len(text)-at >= 64 {
		return stops((*[64]byte)(text[at:]), separator, quote)
	}
	var last [64]byte
	size := copy(last[:], text[at:])
	return stops(&last, separator, quote) & (1<<size - 1)
}

// quotedSpan returns the cell whose quote is at i, and the position of the separator or line end that follows it.
// That is -1 if anything else follows, or if the cell could throw doubt on the dialect.
func (r *CSV) quotedSpan(i int) (span, int) {
	s := &r.splitter
	text := r.grid.text
	before := len(s.unescaped)
	cell, end := s.quoted(text, i+1)
	ends := end >= 0 && end < len(text) && (text[end] == s.Separator || isLineEnd(text[end]))
	if !ends || r.mayRaiseDoubt(text[i:end]) || s.unproven && needsNoQuotes(cell) {
		return span{}, -1
	}
	start := i + 1
	if len(s.unescaped) > before {
		start = len(text) + before
	}
	return span{uint32(start), uint32(start + len(cell))}, end
}

// mayRaiseDoubt reports whether the checks of the dialect could object to a row with this quoted cell.
func (r *CSV) mayRaiseDoubt(quoted []byte) bool {
	return r.splitter.assumed && bytes.Contains(quoted, []byte(`\\`)) ||
		r.mayBeUnquoted(r.splitter.Separator) && bytes.IndexByte(quoted, '\n') >= 0
}

// keepOrdinaryRows ends the grid before any row that may be blank, a header or not UTF-8.
func (r *CSV) keepOrdinaryRows() {
	g := &r.grid
	g.unescaped = r.splitter.unescaped
	if g.Rows == 0 {
		return
	}
	valid := utf8.Valid(g.text[:g.ends[g.Rows-1]])
	start := 0
	for row, end := range g.ends {
		line := g.text[skipLineEnds(g.text, start):end]
		if r.isBlankRow(row) || bytes.Equal(line, r.header) || !valid && !utf8.Valid(line) {
			g.Rows = row
			return
		}
		start = end
	}
}

func (r *CSV) isBlankRow(row int) bool {
	for column := range r.names {
		if !isBlank(r.grid.Cell(row, column)) {
			return false
		}
	}
	return true
}
