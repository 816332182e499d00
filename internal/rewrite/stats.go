package rewrite

import (
	"context"
	"unsafe"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Stats computes the exact statistics of an existing file from its values, deleted rows included.
func (e *Engine) Stats(ctx context.Context, layout *table.Layout, file table.File) (table.NewFile, error) {
	f, err := parquet.Open(ctx, e.store, file.Path, file.Size)
	if err != nil {
		return table.NewFile{}, err
	}
	defer f.Close()
	projection := e.projection(layout)
	totals := make([]columnTotals, len(projection.Leaves))
	for leaf := range totals {
		total, kind := &totals[leaf], &projection.Leaves[leaf].Field.Type
		err := eachVector(ctx, f, projection, leaf, func(v *column.Vector) {
			total.bounds.include(kind, v.Values, v.Index)
			total.values, total.nulls = total.values+int64(v.Entries), total.nulls+int64(v.Entries-v.Present())
		})
		if err != nil {
			return table.NewFile{}, err
		}
	}
	columns := describeColumns(projection.Leaves, totals, calendarOf(f.KeyValues))
	return table.NewFile{Path: file.Path, Size: file.Size, Rows: f.Rows, Columns: columns}, nil
}

// projection is shared by all layouts that share their fields, as the jobs of one plan do.
func (e *Engine) projection(layout *table.Layout) *parquet.Projection {
	return shared(&e.projections, unsafe.SliceData(layout.Fields), func() *parquet.Projection { return newProjection(layout, layout.Fields) })
}

func newProjection(layout *table.Layout, fields []schema.Field) *parquet.Projection {
	p := parquet.NewProjection(fields, layout.ByID)
	p.Mapped = layout.Mapped
	return p
}
