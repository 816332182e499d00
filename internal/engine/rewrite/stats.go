package rewrite

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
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
	isVariant := func(f *schema.Field) bool { return f.Kind == schema.Variant }
	stats := make([]writer.Stats, len(projection.Leaves))
	for leaf := range stats {
		// No format takes statistics of a variant's parts, which differ between files.
		if slices.ContainsFunc(projection.Leaves[leaf].Steps, isVariant) {
			continue
		}
		field := projection.Leaves[leaf].Field
		if constant, found := file.Constants[field.ID]; found && binding.Stored(leaf) == nil {
			stats[leaf] = constantStats(&field.Type, constant, f.Rows)
			continue
		}
		var builder writer.StatsBuilder
		err := eachVector(ctx, f, projection, leaf, func(v *column.Vector) { builder.Add(&field.Type, v) })
		if err != nil {
			return table.NewFile{}, err
		}
		stats[leaf] = builder.Stats()
	}
	readIn := calendarOf(f.KeyValues)
	if layout.IgnoresCalendars {
		readIn = calendar{}
	}
	columns := describeColumns(projection.Leaves, stats, readIn)
	return table.NewFile{Path: file.Path, Size: file.Size, Rows: f.Rows, Columns: columns}, nil
}

// constantStats describe a partition column that a file lacks and readers fill in. A nil value is null.
func constantStats(t *schema.Type, value []byte, rows int64) writer.Stats {
	if value == nil {
		return writer.Stats{Values: rows, Nulls: rows}
	}
	one := column.Values{Width: t.Width()}
	one.Append(value)
	var builder writer.StatsBuilder
	builder.Add(t, &column.Vector{Entries: 1, Values: &one})
	stats := builder.Stats()
	stats.Values = rows
	stats.NaNs *= rows
	return stats
}

func describeColumns(leaves []parquet.Leaf, all []writer.Stats, c calendar) []table.ColumnStats {
	columns := make([]table.ColumnStats, len(leaves))
	for i, stats := range all {
		leaf := &leaves[i]
		// Readers shift the ancient values of a legacy file, so the stored ones bound nothing.
		if stats.Min != nil && c.legacy() && ancient(&leaf.Field.Type, stats.Min) {
			stats.Min = nil
			stats.Max = nil
		}
		columns[i] = table.ColumnStats{
			Path: leaf.Path, ID: leaf.Field.ID, Type: leaf.Field.Type, Repeated: !leaf.Flat(),
			Values: stats.Values, Nulls: stats.Nulls, NaNs: stats.NaNs, Bytes: stats.Bytes,
			Min: stats.Min, Max: stats.Max,
		}
	}
	return columns
}
