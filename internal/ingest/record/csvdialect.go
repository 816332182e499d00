package record

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"
)

// Dialect is how a file marks its cells. It is settled from the top of the file, and holds for all of it.
type Dialect struct {
	Separator byte
	// Quote is 0 if quotes are data.
	Quote byte
	// Escape comes before a quote, or itself, within a quoted cell. It is 0 if quotes are doubled instead.
	Escape byte
	// assumed says that only the file's name speaks for the Escape.
	assumed bool
	// unproven says that the file is TSV, and that its top does not show whether it has quoting.
	unproven bool
}

// Dialect returns the file's, once a record has been read.
func (r *CSV) Dialect() Dialect { return r.splitter.Dialect }

// trial is how the text at hand reads in one dialect.
type trial struct {
	// misfits counts the rows that are malformed, or not as wide as the one before.
	misfits int
	// malformed counts those of them whose quotes are wrong, and quotes describes the other rows.
	malformed int
	quotes    quoteUse
	// cells is a hash of all the cells.
	cells uint64
}

func (r *CSV) try(dialect Dialect) (t trial) {
	s := splitter{Dialect: dialect}
	var hash xxh3.Hasher
	width := 0
	for i := skipLineEnds(r.Head, r.end); i < len(r.Head); {
		end, err := s.split(r.Head, i, r.Rest == nil)
		if errors.Is(err, errShort) {
			// A quote that is open on the last line may be closed by what is still to be written.
			if r.Rest == nil && skipLineEnds(r.Head, lineEnd(r.Head, i)) < len(r.Head) {
				t.malformed++
			}
			if r.Rest == nil {
				t.misfits++
			}
			break
		}
		if err != nil {
			t.malformed++
		} else {
			t.quotes.add(&s)
		}
		if err != nil || width > 0 && len(s.cells) != width {
			t.misfits++
		}
		width = len(s.cells)
		for _, cell := range s.cells {
			_, _ = hash.Write(cell) // A hash cannot fail.
		}
		i = skipLineEnds(r.Head, end)
	}
	t.cells = hash.Sum64()
	return t
}

// dialectFor settles the quote and the escape that the options leave open. With an error, it returns the standard.
func (r *CSV) dialectFor(separator byte) (Dialect, error) {
	if r.Unquoted {
		return Dialect{Separator: separator}, nil
	}
	dialect := Dialect{Separator: separator, Quote: cmp.Or(r.Quote, '"')}
	if r.Escape != 0 {
		if r.Escape != dialect.Quote {
			dialect.Escape = r.Escape
		}
		return dialect, nil
	}
	dialect, err := r.chooseEscape(dialect)
	if err == nil && r.mayBeUnquoted(separator) {
		return r.settleQuotes(dialect), nil
	}
	return dialect, err
}

// chooseEscape tells doubled quotes, which are the standard, from the backslashes that Spark writes by default.
func (r *CSV) chooseEscape(doubled Dialect) (Dialect, error) {
	backslash := doubled
	backslash.Escape = '\\'
	mayDiffer := bytes.Contains(r.Head, []byte{'\\', doubled.Quote})
	if r.FromSpark {
		mayDiffer = r.Rest != nil || bytes.IndexByte(r.Head, '\\') >= 0
	}
	if !mayDiffer {
		return doubled, nil
	}
	asDoubled := r.try(doubled)
	asBackslash := r.try(backslash)
	switch {
	case asBackslash.misfits < asDoubled.misfits:
		return backslash, nil
	case asDoubled.misfits < asBackslash.misfits || !r.FromSpark:
		return doubled, nil
	case asDoubled.cells == asBackslash.cells:
		backslash.assumed = true
		return backslash, nil
	}
	return doubled, undecidedEscape()
}

func undecidedEscape() error {
	return Faultf(Undecided, `a backslash within quotes could be text, or an escape as Spark writes by `+
		`default; say which with --escape '"' or --escape '\'`)
}

// checkAssumedEscape catches a row, beyond the top of the file, that would also fit with its backslashes as text.
func (r *CSV) checkAssumedEscape() error {
	row := r.Head[r.start:r.end]
	if !r.splitter.assumed || !r.splitter.sawQuote() || !bytes.Contains(row, []byte(`\\`)) {
		return nil
	}
	doubled := splitter{Dialect: r.splitter.Dialect, spaced: r.splitter.spaced}
	doubled.Escape = 0
	end, err := doubled.split(row, 0, true)
	fits := err == nil && end == len(row) && len(doubled.cells) == len(r.splitter.cells)
	if fits && !slices.EqualFunc(doubled.cells, r.splitter.cells, bytes.Equal) {
		return undecidedEscape()
	}
	return nil
}
