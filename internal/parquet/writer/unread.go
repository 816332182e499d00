package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/column"
)

// CopyUnread adds a page to a leaf's part of the rows of an Append, or reports false if it needs the page's values.
// It may be called concurrently for different leaves.
func (e *Encoder) CopyUnread(leaf int, source *column.UnreadPage) (bool, error) {
	return e.columns[leaf].copyUnread(source)
}

func (c *chunkWriter) copyUnread(source *column.UnreadPage) (bool, error) {
	if len(c.pages) == 0 && c.levels.entries == 0 {
		return false, nil // Values decide how a chunk begins.
	}
	kind := &c.leaf.Field.Type
	sameColumn := source.MaxDef == c.leaf.MaxDef && c.leaf.MaxRep == 0 && !kind.Unsigned
	if !sameColumn || c.plain.bloom.collecting || !c.mayCopy(source.Block, source.RawSize, source.Rows) {
		return false, nil
	}
	if !c.plain.trial.allowsUnread(source.RawSize) {
		return false, nil
	}
	if err := c.flushPage(); err != nil {
		return false, err
	}
	p := &page{encoding: format.Plain, rows: source.Rows, entries: source.Rows, nulls: source.Nulls}
	ends := column.Values{Width: kind.Width()}
	ends.Append(source.Min)
	ends.Append(source.Max)
	p.bounds.include(kind, &ends, nil)
	return true, c.addCompressedPage(p, source.Data, source.RawSize)
}
