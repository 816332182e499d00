package record

import (
	"bytes"
	"slices"
)

// Plain TSV has no quoting, but many writers quote tab-separated cells as they do CSV. The top of a file says which.

// mayBeUnquoted reports whether the file could be plain TSV.
func (r *CSV) mayBeUnquoted(separator byte) bool {
	return separator == '\t' && r.Quote == 0 && r.Escape == 0
}

// quoteUse is what well-formed rows show of their quotes.
type quoteUse struct {
	// needed says that a cell could not be written without its quotes, and bare that an unquoted cell holds a quote.
	needed, bare bool
	// header says that the first row has quotes.
	header bool
	// quoted and unquoted count the cells of each column, below the first row, that are not empty.
	quoted, unquoted []int
	rows             int
}

func (u *quoteUse) add(s *splitter) {
	u.rows++
	u.header = u.header || u.rows == 1 && s.sawQuote()
	for len(u.quoted) < len(s.cells) {
		u.quoted = append(u.quoted, 0)
		u.unquoted = append(u.unquoted, 0)
	}
	for i, cell := range s.cells {
		counts := u.unquoted
		if _, quoted := slices.BinarySearch(s.quotedCells, i); quoted {
			counts = u.quoted
			u.needed = u.needed || bytes.ContainsAny(cell, "\t\r\n\"")
		} else {
			u.bare = u.bare || bytes.IndexByte(cell, '"') >= 0
		}
		if u.rows > 1 && len(cell) > 0 {
			counts[i]++
		}
	}
}

// isHabit reports whether the writer quotes all the cells of some column.
func (u *quoteUse) isHabit() bool {
	for i, count := range u.quoted {
		if count > 1 && u.unquoted[i] == 0 {
			return true
		}
	}
	return false
}

// settleQuotes returns the dialect of a file that may be plain TSV, given the one that it has if it is not.
func (r *CSV) settleQuotes(quoted Dialect) Dialect {
	if bytes.IndexByte(r.Head, '"') < 0 {
		quoted.unproven = !r.FromSpark
		return quoted
	}
	asQuoted := r.try(quoted)
	use := &asQuoted.quotes
	if use.header && len(r.Columns) == 0 || use.isHabit() {
		return quoted
	}
	plain := Dialect{Separator: quoted.Separator}
	showsText := use.bare || asQuoted.malformed > 0
	if showsText && !use.needed && r.try(plain).misfits == 0 {
		return plain
	}
	quoted.unproven = !r.FromSpark && (showsText || !use.needed)
	return quoted
}

// needsNoQuotes reports whether writers that quote only where they must would leave the cell bare.
// Excel also quotes commas, DuckDB number signs, and others the spaces at either end.
func needsNoQuotes(cell []byte) bool {
	return len(cell) > 0 && !bytes.ContainsAny(cell, "\t\r\n\",#") && len(bytes.TrimSpace(cell)) == len(cell)
}

// checkQuotes catches a row of TSV whose quotes could as well be text.
func (r *CSV) checkQuotes() error {
	const advice = `say which with --quote '"' or --quote none`
	if !r.splitter.sawQuote() || !r.mayBeUnquoted(r.splitter.Separator) {
		return nil
	}
	if r.spansRows() {
		return Faultf(Undecided, "a quote here could open a cell of several lines, or be text in one of several rows; "+
			advice)
	}
	for _, i := range r.splitter.quotedCells {
		if cell := r.splitter.cells[i]; r.splitter.unproven && needsNoQuotes(cell) {
			return Faultf(Undecided, "the quotes of %s could enclose the cell, or be part of its text; "+advice,
				Quote(cell))
		}
	}
	return nil
}

// spansRows reports whether the row has several lines, each of which is also a whole row.
func (r *CSV) spansRows() bool {
	row := r.Head[r.start:r.end]
	if bytes.IndexByte(row, '\n') < 0 {
		return false
	}
	for line := range bytes.Lines(row) {
		if !isBlank(line) && bytes.Count(line, []byte{'\t'}) != len(r.names)-1 {
			return false
		}
	}
	return true
}
