package rewrite

import (
	"context"
	"math"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// rowSizes has the decoded size of each row of one input row group.
//
// Batches are usually sized by the footers. That is far too low if a dictionary holds a large value that many
// rows share, or if a few rows are much larger than the rest. Then the job starts again, and measures each row.
type rowSizes struct {
	sizes  []uint32
	cursor parquet.Cursor
}

// measure reads the row group that a span begins.
func (r *rowSizes) measure(ctx context.Context, p *parquet.Projection, sp *span) error {
	r.sizes = r.sizes[:0]
	for leaf := range p.Leaves {
		sp.openColumn(&r.cursor, p, leaf)
		for done := 0; done < int(sp.rows); {
			v, rows, err := r.cursor.Next(ctx, math.MaxInt32)
			if err != nil {
				return err
			}
			// The footer's count of rows is not trusted with an allocation.
			if leaf == 0 {
				clear(column.Extend(&r.sizes, rows))
			}
			addRowSizes(r.sizes[done:], v, p.Leaves[leaf].MaxDef)
			done += rows
		}
	}
	return nil
}

func addRowSizes(sizes []uint32, v *column.Vector, maxDef uint8) {
	row := -1
	present := 0
	for entry := range v.Entries {
		if v.Rep == nil || v.Rep[entry] == 0 {
			row++
		}
		size := int64(sizes[row]) + 1
		if v.Def == nil || v.Def[entry] == maxDef {
			size += int64(len(v.Value(present)))
			present++
		}
		sizes[row] = uint32(min(size, math.MaxUint32))
	}
}

// take returns how many of the last rowsLeft rows fit in room, which is at least one, and their size.
func (r *rowSizes) take(rowsLeft int64, room batchLimit) (rows, bytes int64) {
	for _, size := range r.sizes[int64(len(r.sizes))-rowsLeft:] {
		rows++
		bytes += int64(size)
		if rows >= min(room.rows, room.maxRows) || bytes >= room.bytes {
			break
		}
	}
	return rows, bytes
}
