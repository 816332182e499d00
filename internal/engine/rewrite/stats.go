package rewrite

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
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
	binding, err := projection.Bind(f)
	if err != nil {
		return table.NewFile{}, err
	}
	totals := make([]columnTotals, len(projection.Leaves))
	for leaf := range totals {
		total := &totals[leaf]
		field := projection.Leaves[leaf].Field
		// No format takes statistics of a variant's parts, which differ between files.
		if slices.ContainsFunc(
			projection.Leaves[leaf].Steps, func(f *schema.Field) bool { return f.Kind == schema.Variant },
		) {
			continue
		}
		if constant, found := file.Constants[field.ID]; found && binding.Stored(leaf) == nil {
			*total = constantTotals(&field.Type, constant, f.Rows)
			continue
		}
		err := eachVector(ctx, f, projection, leaf, func(v *column.Vector) {
			total.bounds.include(&field.Type, v.Values, v.Index)
			total.values += int64(v.Entries)
			total.nulls += int64(v.Entries - v.Present())
		})
		if err != nil {
			return table.NewFile{}, err
		}
	}
	columns := describeColumns(projection.Leaves, totals, calendarOf(f.KeyValues))
	return table.NewFile{Path: file.Path, Size: file.Size, Rows: f.Rows, Columns: columns}, nil
}

// constantTotals describe a partition column that a file lacks and readers fill in. A nil value is null.
func constantTotals(t *schema.Type, value []byte, rows int64) columnTotals {
	total := columnTotals{values: rows}
	if value == nil {
		total.nulls = rows
		return total
	}
	one := column.Values{Width: t.Width()}
	one.Append(value)
	total.bounds.include(t, &one, nil)
	total.bounds.nans *= rows
	return total
}
