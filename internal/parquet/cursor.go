package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/column"
)

// constantRows is how many rows of a missing column are returned at a time.
const constantRows = 1 << 16

var errRowCount = errors.New("it is corrupt: it does not hold the rows that the footer counts")

// Cursor reads one leaf of one row group. The zero Cursor is ready for Reset.
type Cursor struct {
	file    *File
	leaf    *Leaf
	source  *source
	decoder chunkDecoder
	// rows is how many are not yet returned.
	rows int64
	// page holds the unreturned entries of the current page.
	page, out column.Vector
	// splitRow collects a row that may go on in the next page.
	splitRow column.Buffer
	// fill holds the one value of a missing leaf, if it has any.
	fill       column.Values
	defs       []uint8
	translated []uint8
	zeros      []int32
	zeroReps   []uint8
}

// Cursor starts to read one leaf of one row group.
func (p *Projection) Cursor(f *File, rowGroup, leaf int) (*Cursor, error) {
	b, err := p.Bind(f)
	if err != nil {
		return nil, err
	}
	c := new(Cursor)
	c.Reset(p, b, f, rowGroup, leaf)
	return c, nil
}

// Reset points the cursor elsewhere and keeps its memory. b is the file's binding to p.
func (c *Cursor) Reset(p *Projection, b *Binding, f *File, rowGroup, leaf int) {
	group := &f.RowGroups[rowGroup]
	c.file = f
	c.leaf = &p.Leaves[leaf]
	c.source = &b.sources[leaf]
	c.rows = group.Rows
	c.page.Entries = 0
	c.defs = append(c.defs[:0], c.source.defs...)
	if c.source.missing {
		c.SetDefault(c.source.fill)
	}
	c.decoder.entries = 0
	if c.source.column >= 0 && group.Rows > 0 {
		c.decoder.reset(f, group, c.source, c.leaf.Field.Width())
	}
}

// SetDefault gives the value of the leaf in case the file lacks it. Nil means null.
func (c *Cursor) SetDefault(value []byte) {
	if !c.source.missing {
		return
	}
	c.fill.Reset(c.leaf.Field.Width())
	filled := value != nil && c.source.lacking == c.leaf.Field
	if filled {
		c.fill.Append(value)
	}
	c.defs = c.source.missingDefs(c.defs, c.leaf, filled)
}

// Dictionary returns the chunk's dictionary, with its unused values, once a page has been read. It may be nil.
func (c *Cursor) Dictionary() *column.Values { return c.decoder.dictionary }

// Close releases the cursor's memory.
func (c *Cursor) Close() { c.decoder.release() }

// Next returns up to maxRows rows from at most one page, and 0 rows at the end.
// The vector is valid until the next call.
func (c *Cursor) Next(ctx context.Context, maxRows int) (*column.Vector, int, error) {
	if c.rows == 0 || maxRows <= 0 {
		return nil, 0, nil
	}
	v, err := c.next(ctx, maxRows)
	if err != nil {
		return nil, 0, c.wrap(err)
	}
	rows := v.Rows()
	c.rows -= int64(rows)
	if !c.agreesWithFooter() {
		return nil, 0, c.wrap(errRowCount)
	}
	return v, rows, nil
}

// agreesWithFooter reports whether the chunk has entries left exactly as long as the footer counts rows.
func (c *Cursor) agreesWithFooter() bool {
	readsNothing := c.source.column < 0
	drained := c.page.Entries == 0 && (c.decoder.entries == 0 || readsNothing)
	if c.rows > 0 {
		return !drained || readsNothing
	}
	return c.rows == 0 && (drained || c.source.missing)
}

func (c *Cursor) wrap(err error) error {
	return c.file.wrap(fmt.Errorf("column %s: %w", strings.Join(c.leaf.Path, "."), err))
}

// Read appends exactly that many rows to dst, which it resets first if it is new.
func (c *Cursor) Read(ctx context.Context, rows int, dst *column.Buffer) error {
	if dst.Values == nil {
		dst.Reset(c.leaf.Field.Width(), c.leaf.MaxDef, c.leaf.MaxRep)
	}
	for rows > 0 {
		v, n, err := c.Next(ctx, rows)
		if err != nil {
			return err
		}
		if n == 0 {
			return c.file.wrap(errRowCount)
		}
		dst.Append(v)
		rows -= n
	}
	return nil
}

func (c *Cursor) next(ctx context.Context, maxRows int) (*column.Vector, error) {
	for c.page.Entries == 0 {
		if err := c.loadPage(ctx); err != nil {
			return nil, err
		}
	}
	entries := c.page.Entries
	if maxRows < entries {
		entries = c.page.EntriesOf(maxRows)
	}
	if c.page.Rep != nil {
		if c.page.Rep[0] != 0 {
			return nil, errLevels
		}
		// The page's last row may go on in the next page, so it is held back.
		if entries == c.page.Entries && c.decoder.entries > 0 {
			entries = bytes.LastIndexByte(c.page.Rep, 0)
			if entries == 0 {
				return c.joinLastRow(ctx)
			}
		}
	}
	c.page.Take(&c.out, entries, c.leaf.MaxDef)
	return &c.out, nil
}

// joinLastRow returns the last row of a page, with whatever later pages add to it.
func (c *Cursor) joinLastRow(ctx context.Context) (*column.Vector, error) {
	c.splitRow.Reset(c.leaf.Field.Width(), c.leaf.MaxDef, c.leaf.MaxRep)
	for entries := c.page.Entries; ; entries = c.page.EntriesOf(0) {
		if entries > 0 {
			c.page.Take(&c.out, entries, c.leaf.MaxDef)
			c.splitRow.Append(&c.out)
		}
		if c.page.Entries > 0 || c.decoder.entries == 0 {
			return &c.splitRow.Vector, nil
		}
		if len(c.splitRow.Values.Data) > maxPageBytes || c.splitRow.Entries > maxPageEntries {
			return nil, errHugePage
		}
		if err := c.loadPage(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Cursor) loadPage(ctx context.Context) error {
	page := &c.page
	switch {
	case c.source.unreadable:
		return failure.Refusef("%w", ErrShredded)
	case c.source.column < 0:
		*page = column.Vector{Entries: int(min(c.rows, constantRows))}
	case c.decoder.entries == 0:
		return errRowCount
	default:
		if err := c.decoder.decodePage(ctx, page); err != nil {
			return err
		}
	}
	if c.source.missing && page.Rep != nil {
		keepOuterEntries(page, c.source.keepRep)
	}
	if !c.source.sameDefs {
		if err := c.translateLevels(); err != nil {
			return err
		}
	}
	if c.source.missing {
		c.fillMissing()
	}
	return nil
}

// fillMissing gives the page of a missing leaf its values: none, or the default as a dictionary of one.
func (c *Cursor) fillMissing() {
	page := &c.page
	page.Values = &c.fill
	if page.Rep == nil && c.leaf.MaxRep > 0 {
		c.zeroReps = column.Resize(c.zeroReps, page.Entries)
		page.Rep = c.zeroReps
	}
	if c.fill.Len() > 0 {
		// The spare element keeps Index from being nil.
		c.zeros = column.Resize(c.zeros, column.Count(page.Def, c.leaf.MaxDef)+1)
		page.Index = c.zeros[1:]
	}
}

// keepOuterEntries drops the entries that repeat deeper than maxRep.
func keepOuterEntries(page *column.Vector, maxRep uint8) {
	n := 0
	for i, rep := range page.Rep {
		if rep <= maxRep {
			page.Rep[n] = rep
			page.Def[n] = page.Def[i]
			n++
		}
	}
	page.Entries = n
	page.Rep = page.Rep[:n]
	page.Def = page.Def[:n]
	if maxRep == 0 {
		page.Rep = nil
	}
}

// translateLevels turns the stored definition levels into those of the wanted leaf.
func (c *Cursor) translateLevels() error {
	page := &c.page
	if page.Def == nil && !c.source.missing {
		return nil
	}
	c.translated = column.Resize(c.translated, page.Entries)
	if page.Def == nil {
		column.Fill(c.translated, c.defs[len(c.defs)-1])
	}
	for i, def := range page.Def {
		c.translated[i] = c.defs[def]
	}
	page.Def = c.translated
	if bytes.IndexByte(page.Def, forbidden) >= 0 {
		return failure.Refusef("it holds a null, which the table's schema does not allow")
	}
	return nil
}
