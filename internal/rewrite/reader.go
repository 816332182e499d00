package rewrite

import (
	"context"
	"math"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/parquet"
)

// columnReader reads one column of a whole file, across its row groups.
type columnReader struct {
	file       *parquet.File
	projection *parquet.Projection
	leaf       int
	// begun counts the row groups that the cursor has been in.
	begun  int
	cursor parquet.Cursor
}

// next returns up to maxRows rows, or a nil vector at the end.
func (r *columnReader) next(ctx context.Context, maxRows int) (*column.Vector, int, error) {
	for {
		if v, rows, err := r.cursor.Next(ctx, maxRows); rows > 0 || err != nil || r.begun == len(r.file.RowGroups) {
			return v, rows, err
		}
		binding, err := r.projection.Bind(r.file)
		if err != nil {
			return nil, 0, err
		}
		r.cursor.Reset(r.projection, binding, r.file, r.begun, r.leaf)
		r.begun++
	}
}

func eachVector(ctx context.Context, f *parquet.File, p *parquet.Projection, leaf int, visit func(*column.Vector)) error {
	r := columnReader{file: f, projection: p, leaf: leaf}
	defer r.cursor.Close()
	for {
		v, _, err := r.next(ctx, math.MaxInt32)
		if v == nil {
			return err
		}
		visit(v)
	}
}
