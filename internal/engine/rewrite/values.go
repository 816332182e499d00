package rewrite

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// RowSample is evenly spaced rows of one row group, by column.
type RowSample struct {
	Columns [][]schema.Value
	// FileRows counts the rows of the whole file.
	FileRows int64
}

// SampleRows reads up to limit rows of some flat columns, given by their stored paths. Position, from 0 to 1,
// chooses the row group. Deleted rows count too, and a column that the layout lacks is null.
func (e *Engine) SampleRows(
	ctx context.Context, layout *table.Layout, file table.File, columns [][]string, position float64, limit int,
) (RowSample, error) {
	f, err := parquet.OpenFooter(ctx, e.store, file.Path, file.Size)
	if err != nil {
		return RowSample{}, err
	}
	defer f.Close()
	sample := RowSample{Columns: make([][]schema.Value, len(columns)), FileRows: f.Rows}
	groups := len(f.RowGroups)
	if groups == 0 {
		return sample, nil
	}
	group := min(int(position*float64(groups)), groups-1)
	count := int(min(int64(limit), f.RowGroups[group].Rows))
	projection := e.projection(layout)
	for i, path := range columns {
		sample.Columns[i] = make([]schema.Value, count)
		leaf := slices.IndexFunc(projection.Leaves, func(l parquet.Leaf) bool { return slices.Equal(l.Path, path) })
		if leaf < 0 {
			continue
		}
		if err := sampleColumn(ctx, f, projection, group, leaf, sample.Columns[i]); err != nil {
			return RowSample{}, err
		}
	}
	return sample, nil
}

// sampleColumn fills values from evenly spaced rows, the first and the last among them.
func sampleColumn(
	ctx context.Context, f *parquet.File, p *parquet.Projection, group, leaf int, values []schema.Value,
) error {
	cursor, err := p.Cursor(f, group, leaf)
	if err != nil {
		return err
	}
	defer cursor.Close()
	rows := f.RowGroups[group].Rows
	column := &p.Leaves[leaf]
	var row int64
	for taken := 0; taken < len(values); {
		v, _, err := cursor.Next(ctx, int(min(rows-row, 1<<20)))
		if err != nil {
			return err
		}
		present := 0
		for entry := range v.Entries {
			isNull := v.Def != nil && v.Def[entry] < column.MaxDef
			if taken < len(values) && row*int64(max(1, len(values)-1)) >= int64(taken)*(rows-1) {
				if !isNull {
					// A value that has no order, such as an INT96, counts as null.
					values[taken], _ = column.Field.Decode(v.Value(present))
				}
				taken++
			}
			if !isNull {
				present++
			}
			row++
		}
	}
	return nil
}

// RowGroupsOf estimates how many row groups an ordered rewrite makes of one partition.
func RowGroupsOf(order table.Order, rows, bytes, files int64) int64 {
	groupRows := int64(rowGroupRows)
	groupBytes := int64(writer.IdealRowGroupBytes)
	if order.Curve == table.ZOrder || order.Curve == table.Hilbert {
		groupBytes = rowGroupBytes
		groupRows = min(groupRows, max(minCellRows, rows>>(slicesPerKeyBits*len(order.Keys))))
	}
	return max(1, files, rows/groupRows, bytes/groupBytes)
}
