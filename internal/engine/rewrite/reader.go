package rewrite

import (
	"context"
	"math"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// eachVector reads one column of a whole file, across its row groups.
func eachVector(
	ctx context.Context, f *parquet.File, p *parquet.Projection, leaf int, visit func(*column.Vector),
) error {
	var cursor parquet.Cursor
	defer cursor.Close()
	for group := range f.RowGroups {
		binding, err := p.Bind(f)
		if err != nil {
			return err
		}
		cursor.Reset(p, binding, f, group, leaf)
		for left := f.RowGroups[group].Rows; left > 0; {
			v, rows, err := cursor.Next(ctx, math.MaxInt32)
			if err != nil {
				return err
			}
			visit(v)
			left -= int64(rows)
		}
	}
	return nil
}
