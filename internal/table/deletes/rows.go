package deletes

import (
	"context"
	"sync"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

const batchRows = 8192

// rowBatch is some rows of flat columns.
type rowBatch struct {
	count   int
	leaves  []parquet.Leaf
	buffers []column.Buffer
	cursors []parquet.Cursor
	columns [][][]byte
}

var rowBatches = sync.Pool{New: func() any { return new(rowBatch) }}

// scanRows reads flat columns in step. It visits each batch with the position of
// its first row. The batch is only valid during the call.
func scanRows(
	ctx context.Context, projection *parquet.Projection, file *parquet.File,
	visit func(first int64, rows *rowBatch) error,
) error {
	binding, err := projection.Bind(file)
	if err != nil {
		return err
	}
	b := rowBatches.Get().(*rowBatch)
	defer b.release()
	b.setLeaves(projection.Leaves)
	var first int64
	for group := range file.RowGroups {
		for leaf := range b.cursors {
			b.cursors[leaf].Reset(projection, binding, file, group, leaf)
		}
		for end := first + file.RowGroups[group].Rows; first < end; first += int64(b.count) {
			if err := b.read(ctx, int(min(batchRows, end-first))); err != nil {
				return err
			}
			if err := visit(first, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// setLeaves keeps the memory of earlier columns, since files of keys and of positions take turns.
func (b *rowBatch) setLeaves(leaves []parquet.Leaf) {
	b.leaves = leaves
	b.buffers = column.Resize(b.buffers, len(leaves))
	b.cursors = column.Resize(b.cursors, len(leaves))
	b.columns = column.Resize(b.columns, len(leaves))
}

func (b *rowBatch) read(ctx context.Context, rows int) error {
	b.count = rows
	for i, leaf := range b.leaves {
		b.buffers[i].Reset(leaf.Field.Width(), leaf.MaxDef, leaf.MaxRep)
		if err := b.cursors[i].Read(ctx, rows, &b.buffers[i]); err != nil {
			return err
		}
	}
	return nil
}

func (b *rowBatch) release() {
	for i := range b.cursors {
		b.cursors[i].Close()
	}
	rowBatches.Put(b)
}

// spread returns, column by column, each row's value or nil for null.
func (b *rowBatch) spread() [][][]byte {
	for i := range b.buffers {
		buffer := &b.buffers[i]
		rows := b.columns[i][:0]
		present := 0
		for _, def := range buffer.Def {
			if def < b.leaves[i].MaxDef {
				rows = append(rows, nil)
				continue
			}
			// Slicing stored bytes gives a non-nil value even for an empty string.
			rows = append(rows, buffer.Values.At(present))
			present++
		}
		b.columns[i] = rows
	}
	return b.columns
}
