package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	separators = ",;\t|"
	sampleRows = 40
)

// sampleRow is one of the first rows that are not blank.
type sampleRow struct {
	start, end int
	cells      [][]byte
	// filled counts the cells that are not blank.
	filled int
}

// layout is how the top of a file looks under one separator.
type layout struct {
	Dialect
	// doubt is why the dialect is not settled.
	doubt error
	rows  []sampleRow
	// header is the position in rows of the first that most later ones agree with.
	header int
	// known counts the header's cells that name a column of the table, and agreeing the rows that fit it.
	known, agreeing int
}

// readHeader finds the separator and the names, and moves to the first record.
func (r *CSV) readHeader() (err error) {
	if r.Rest != nil {
		if err := r.extend(); err != nil {
			return err
		}
	}
	// Landing files mostly repeat one header, which is worth working out only once.
	if end := lineEnd(r.Head, 0); r.plain && bytes.Equal(r.Head[:end], r.header) {
		r.splitter.Dialect, err = r.dialectFor(r.splitter.Separator)
		r.end = end
		return err
	}
	r.plain = false
	best, err := r.bestLayout(r.skipPreamble())
	if err != nil {
		return err
	}
	if r.Unnamed && !r.looksLikeTable(best) {
		return errNoFormat
	}
	if best.doubt != nil {
		return best.doubt
	}
	r.splitter = splitter{Dialect: best.Dialect}
	if len(r.Columns) > 0 && r.HeaderLine == 0 {
		r.header = nil
		return r.setNames(nil)
	}
	header := best.rows[best.header]
	r.start = header.start
	r.end = header.end
	if err := r.checkHeader(best); err != nil {
		return err
	}
	r.header = bytes.Clone(r.Head[header.start:header.end])
	plain := header.start == 0 && len(header.cells) > 1 && best.agreeing > 0
	r.splitter.spaced = bytes.Count(r.header, []byte{best.Separator, ' '}) >= max(1, reach(header.cells)-1)
	err = r.setNames(header.cells)
	r.plain = plain && err == nil
	return err
}

// skipPreamble moves past Excel's "sep=" line or to the given header line, and returns the possible separators.
func (r *CSV) skipPreamble() []byte {
	candidates := []byte(separators)
	if first := bytes.Trim(r.Head[:lineEnd(r.Head, 0)], `"`); len(first) == 5 &&
		bytes.EqualFold(first[:4], []byte("sep=")) {
		candidates = []byte{first[4]}
		if r.HeaderLine <= 1 {
			r.end = lineEnd(r.Head, 0)
		}
	}
	for line := 1; line < r.HeaderLine && r.end < len(r.Head); line++ {
		r.end = lineEnd(r.Head, r.end)
		if bytes.HasPrefix(r.Head[r.end:], []byte("\r\n")) {
			r.end++
		}
		r.end = min(r.end+1, len(r.Head))
	}
	r.start = r.end
	if r.Separator != 0 {
		return []byte{r.Separator}
	}
	return candidates
}

func (r *CSV) bestLayout(candidates []byte) (*layout, error) {
	var layouts []*layout
	for _, separator := range candidates {
		dialect, doubt := r.dialectFor(separator)
		if rows := r.sample(dialect); len(rows) > 0 {
			l := r.findHeader(dialect, rows)
			l.doubt = doubt
			layouts = append(layouts, l)
		}
	}
	if len(layouts) == 0 && r.Unnamed {
		return nil, errNoFormat
	}
	if len(layouts) == 0 {
		r.splitter = splitter{}
		r.splitter.Dialect, _ = r.dialectFor(candidates[0])
		r.names = nil
		if err := r.nextRow(); err != nil {
			return nil, err
		}
		return nil, Faultf(WholeFile, "the header is too long; at most %d MB are searched for it", windowSize>>20)
	}
	slices.SortStableFunc(layouts, compareLayouts)
	if best := layouts[0]; len(layouts) > 1 && best.width() > 1 && compareLayouts(best, layouts[1]) == 0 {
		return nil, Faultf(Undecided, "the cells could be separated by %q or by %q; say which with --delimiter",
			best.Separator, layouts[1].Separator)
	}
	return layouts[0], nil
}

var errNoFormat = Faultf(Undecided, "neither its name nor its content says that it is JSON, CSV or Parquet; "+
	"give --format, or leave it out with --exclude")

// looksLikeTable tells separated values from prose, and from bytes that are no text.
func (r *CSV) looksLikeTable(l *layout) bool {
	if l.width() < 2 || bytes.IndexByte(r.Head, 0) >= 0 {
		return false
	}
	return l.known > 1 || l.agreeing > l.strays()
}

func (l *layout) width() int { return len(l.rows[l.header].cells) }

// strays counts the rows that are neither the header nor fit it.
func (l *layout) strays() int { return len(l.rows) - 1 - l.agreeing }

// compareLayouts puts the likelier layout first.
func compareLayouts(a, b *layout) int {
	return cmp.Or(b.known-a.known, min(b.width(), 2)-min(a.width(), 2), a.strays()-b.strays(), a.header-b.header,
		b.width()-a.width())
}

func (r *CSV) sample(dialect Dialect) (rows []sampleRow) {
	for i := skipLineEnds(r.Head, r.end); i < len(r.Head) && len(rows) < sampleRows; {
		s := splitter{Dialect: dialect}
		end, err := s.split(r.Head, i, r.Rest == nil)
		if errors.Is(err, errShort) {
			break
		}
		row := sampleRow{start: i, end: end, cells: s.cells}
		row.filled = count(s.cells, func(cell []byte) bool { return !isBlank(cell) })
		if row.filled > 0 {
			rows = append(rows, row)
		}
		i = skipLineEnds(r.Head, end)
	}
	return rows
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

// findHeader picks the header: the row that names most of the table's columns, or else
// the first that is wide enough, and named enough, for most of the rows below it.
func (r *CSV) findHeader(dialect Dialect, rows []sampleRow) *layout {
	l := &layout{Dialect: dialect, rows: rows}
	candidates := rows
	if r.HeaderLine > 0 || len(r.Columns) > 0 {
		candidates = rows[:1]
	}
	for i, row := range candidates {
		known := count(row.cells, func(cell []byte) bool { return r.Known(bytes.TrimSpace(cell)) })
		if known > l.known && (i == 0 || known > 1) {
			l.header = i
			l.known = known
		}
	}
	agreeing := func(i int) int {
		header := rows[i].cells
		return count(rows[i+1:],
			func(row sampleRow) bool { return len(row.cells) >= reach(header) && reach(row.cells) <= reach(header) })
	}
	for i := 0; l.known == 0 && i < len(candidates); i++ {
		below := len(rows) - 1 - i
		if row := rows[i]; len(row.cells) > 1 && row.filled >= reach(row.cells)-1 && 2*agreeing(i) >= below &&
			(i == 0 || below > 0) {
			l.header = i
			break
		}
	}
	l.agreeing = agreeing(l.header)
	return l
}

// checkHeader makes sure that no data is taken for a title or for the header.
func (r *CSV) checkHeader(l *layout) error {
	header := l.rows[l.header]
	if r.HeaderLine > 0 {
		return nil
	}
	hasValues := func(row sampleRow) bool { return slices.ContainsFunc(row.cells, r.IsValue) }
	fullRow := func(row sampleRow) bool { return row.filled >= header.filled }
	rival := func(row sampleRow) bool { return row.filled > 1 && len(row.cells) == len(header.cells) }
	above := l.rows[:l.header]
	below := l.rows[l.header+1:]
	if l.known == 0 && hasValues(header) {
		r.start = l.rows[0].start
		r.end = l.rows[0].end
		return Faultf(
			Undecided,
			"no row is clearly the header: %s holds values; give the header's line with --header-line, "+
				"or name the columns with --columns",
			Quote(r.Head[header.start:header.end]),
		)
	}
	if r.FromSpark && l.known == 0 && !slices.ContainsFunc(below, hasValues) {
		return Faultf(Undecided, "Spark writes no header by default, and this row could be data; "+
			"name the columns with --columns, or if it is the header, pass --header-line 1")
	}
	if len(above) == 0 {
		return nil
	}
	setApart := lineEnds(r.Head[above[len(above)-1].end:header.start]) > 1
	doubtful := !setApart && slices.ContainsFunc(above, fullRow)
	if l.known == 0 {
		doubtful = slices.ContainsFunc(above, fullRow) ||
			!setApart && (slices.ContainsFunc(above, rival) || !slices.ContainsFunc(below, hasValues))
	}
	if doubtful {
		return Faultf(Undecided,
			"this row could be the header, below a title, or data; give the header's line with --header-line")
	}
	return nil
}

func (r *CSV) setNames(header [][]byte) error {
	if len(r.Columns) > 0 {
		header = nil
		for _, name := range r.Columns {
			header = append(header, []byte(name))
		}
	}
	r.names = nil
	r.named = reach(header)
	r.tokens = []Token{{Kind: Object}}
	for i, cell := range header {
		if !utf8.Valid(cell) {
			return Faultf(WholeFile, "%s", notText())
		}
		name := bytes.Clone(bytes.TrimSpace(cell))
		if len(name) == 0 {
			name = fmt.Appendf(nil, "_c%d", i)
		}
		r.names = append(r.names, name)
		r.tokens = append(r.tokens, Token{Loose: true})
	}
	return nil
}
