package record

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"
)

// CSVOptions settle what a file does not show. The zero value finds out all that it can.
type CSVOptions struct {
	Separator byte
	// Quote encloses cells, unless Unquoted says that nothing does. Escape is the Quote itself if that is doubled.
	Quote, Escape byte
	Unquoted      bool
	// HeaderLine is the line of the header, from 1.
	HeaderLine int
	// Columns names the columns of files that have no header.
	Columns []string
	// Nulls are the cells that mean null. Without any, the empty cell does.
	Nulls []string
	// Totals says what to do with a last row that looks like a total: "skip", "load", or else ask.
	Totals string
	// Known reports whether the table has a column of this name.
	Known func(name []byte) bool
	// IsValue reports whether a cell is a number, a date or the like, and so hardly a column's name.
	IsValue func(cell []byte) bool
}

// CSV reads separated values.
type CSV struct {
	CSVOptions
	// Unnamed says that nothing calls the file CSV, so it must look like it. FromSpark says that its name is Spark's.
	Unnamed, FromSpark bool
	window
	splitter splitter
	started  bool
	names    [][]byte
	// named is the number of columns up to the last that has a name.
	named int
	// header is the header's text, and plain says that it was the file's first line.
	header []byte
	plain  bool
	tokens []Token
	grid   Grid
	pace   pace
}

// Reset starts on another file.
func (r *CSV) Reset(text Text) {
	r.window = window{Text: text}
	r.started = false
}

// Delimiter returns the file's separator, once a record has been read.
func (r *CSV) Delimiter() byte { return r.splitter.Separator }

// Next implements Reader.
func (r *CSV) Next() ([]Token, error) {
	if !r.started {
		if err := r.readHeader(); err != nil {
			return nil, err
		}
		r.started = true
	}
	for {
		if err := r.nextRow(); err != nil {
			return nil, err
		}
		// A header comes again where files were joined.
		if len(r.names) > 1 && bytes.Equal(r.Head[r.start:r.end], r.header) {
			continue
		}
		if r.Totals == "load" || !r.atTotals() {
			return r.record()
		}
		if r.Rest != nil {
			// Only what follows can show whether it is the last row.
			if err := r.extend(); err != nil {
				return nil, err
			}
		} else if r.Totals != "skip" {
			return nil, Faultf(Undecided,
				"the last row looks like a total of the others; say --totals skip or --totals load")
		}
	}
}

// nextRow splits the next row that is not blank.
func (r *CSV) nextRow() error {
	for {
		r.start = skipLineEnds(r.Head, r.end)
		r.end = r.start
		if r.start == len(r.Head) && r.Rest == nil {
			return io.EOF
		}
		unread := len(r.Head) - r.start
		mayBeHuge := r.Budget.IsHuge(int64(unread))
		if mayBeHuge {
			// Growing by steps would leave several dead copies.
			r.splitter.unescaped = slices.Grow(r.splitter.unescaped[:0], unread)
		}
		end, err := r.splitter.split(r.Head, r.start, r.Rest == nil)
		switch short := err != nil && errors.Is(err, errShort); {
		case short && r.Rest == nil:
			r.end = lineEnd(r.Head, r.start)
			const cause = "a quote is never closed; if quotes are text, pass --quote none"
			return &Fault{Scope: WholeFile, Cut: true, Cause: cause}
		case short:
			if mayBeHuge {
				r.dropBuffers()
			}
			if err := r.extend(); err != nil {
				return err
			}
		default:
			r.end = end
			if err != nil || reach(r.splitter.cells) > 0 || r.isLoneEmptyString() {
				return err
			}
		}
	}
}

// isLoneEmptyString tells the empty cell of a file of one column, which writers quote, from a blank line.
func (r *CSV) isLoneEmptyString() bool {
	return len(r.names) == 1 && string(r.Head[r.start:r.end]) == `""`
}

var totalsLabel = regexp.MustCompile(`(?i)^\s*((grand )?totals?|sum|summe|gesamt):?\s*$`)

// atTotals reports whether the row is the last at hand, and looks like a total.
func (r *CSV) atTotals() bool {
	if len(r.splitter.cells[0]) == 0 || len(r.splitter.cells[0]) > 16 {
		return false
	}
	for _, c := range r.Head[r.end:] {
		if !r.isPadding(c) {
			return false
		}
	}
	return slices.ContainsFunc(r.splitter.cells, isBlank) && totalsLabel.Match(r.splitter.cells[0])
}

func (r *CSV) isPadding(c byte) bool { return c <= ' ' || c == r.splitter.Separator }

func (r *CSV) record() ([]Token, error) {
	if err := r.checkQuotes(); err != nil {
		return nil, err
	}
	if err := r.checkAssumedEscape(); err != nil {
		return nil, err
	}
	cells := r.splitter.cells
	if len(cells) < r.named || len(cells) > len(r.names) && reach(cells) > len(r.names) {
		fault := Faultf(OneRecord, "the row has %d cells but there are %d columns", len(cells), r.named)
		fault.Cut = len(cells) < r.named && r.end == len(r.Head)
		return nil, fault
	}
	if !utf8.Valid(r.Head[r.start:r.end]) {
		return nil, notText()
	}
	n := 1
	for i, cell := range cells[:min(len(cells), len(r.names))] {
		if i >= r.named && isBlank(cell) {
			continue
		}
		token := &r.tokens[n]
		n++
		token.Kind = Cell
		token.End = int32(n)
		token.Key = r.names[i]
		token.Text = cell
		if isNull(r.Nulls, cell) {
			token.Kind = Null
		}
	}
	r.tokens[0].End = int32(n)
	tokens := r.tokens[:n]
	if r.Budget.IsHuge(int64(r.end - r.start)) {
		r.dropBuffers()
	}
	return tokens, nil
}

// dropBuffers lets go of the last row, whose tokens stay valid for whoever holds them.
func (r *CSV) dropBuffers() {
	r.splitter.cells = nil
	r.splitter.quotedCells = nil
	r.splitter.unescaped = nil
	r.tokens = slices.Clone(r.tokens)
	for i := range r.tokens {
		r.tokens[i].Text = nil
	}
}

func isNull(nulls []string, cell []byte) bool {
	if len(nulls) == 0 {
		return len(cell) == 0
	}
	for _, null := range nulls {
		if null == string(cell) {
			return true
		}
	}
	return false
}
