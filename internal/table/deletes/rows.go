package deletes

import (
	"context"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

const batchRows = 8192

// scanRows reads flat columns in step. For each batch it calls visit with the
// position of its first row and, column by column, each row's value or nil for
// null. The values are only valid during the call.
func scanRows(
	ctx context.Context, projection *parquet.Projection, file *parquet.File,
	visit func(first int64, columns [][][]byte) error,
) error {
	buffers := make([]column.Buffer, len(projection.Leaves))
	columns := make([][][]byte, len(buffers))
	var first int64
	scanGroup := func(group int) error {
		cursors := make([]*parquet.Cursor, len(buffers))
		for leaf := range cursors {
			cursor, err := projection.Cursor(file, group, leaf)
			if err != nil {
				return err
			}
			defer cursor.Close()
			cursors[leaf] = cursor
		}
		for end := first + file.RowGroups[group].Rows; first < end; {
			rows := int(min(batchRows, end-first))
			for i, leaf := range projection.Leaves {
				buffers[i].Reset(leaf.Field.Width(), leaf.MaxDef, leaf.MaxRep)
				if err := cursors[i].Read(ctx, rows, &buffers[i]); err != nil {
					return err
				}
				columns[i] = spread(columns[i][:0], &buffers[i], leaf.MaxDef)
			}
			if err := visit(first, columns); err != nil {
				return err
			}
			first += int64(rows)
		}
		return nil
	}
	for group := range file.RowGroups {
		if err := scanGroup(group); err != nil {
			return err
		}
	}
	return nil
}

func spread(rows [][]byte, buffer *column.Buffer, maxDef uint8) [][]byte {
	present := 0
	for _, def := range buffer.Def {
		if def < maxDef {
			rows = append(rows, nil)
			continue
		}
		// Slicing stored bytes gives a non-nil value even for an empty string.
		rows = append(rows, buffer.Values.At(present))
		present++
	}
	return rows
}
