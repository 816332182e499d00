// Package deletes turns a data file's deletion vectors, position deletes and
// equality deletes into the set of its rows that are gone.
package deletes

import (
	"context"
	"fmt"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Resolver reads the deletes of one table. It keeps what inputs share, within
// a bound, and is safe for concurrent use.
type Resolver struct {
	vectors   *vectorFiles
	positions *PositionFiles
	equality  *equalityFiles
}

// NewResolver returns a resolver for files of the given layout.
func NewResolver(s store.Store, layout *table.Layout) *Resolver {
	return &Resolver{newVectorFiles(s), NewPositionFiles(s), newEqualityFiles(s, layout)}
}

// Deleted returns the positions of the deleted rows of input, which is open as
// file. They are all below file.Rows, and the bitmap is the caller's.
func (r *Resolver) Deleted(ctx context.Context, input *table.File, file *parquet.File) (*roaring64.Bitmap, error) {
	deleted, err := r.ByPosition(ctx, input, file.Rows)
	if err != nil {
		return nil, err
	}
	var equalities []*table.Delete
	for i := range input.Deletes {
		if input.Deletes[i].Kind == table.EqualityDeletes {
			equalities = append(equalities, &input.Deletes[i])
		}
	}
	if err := r.equality.match(ctx, equalities, input, file, deleted); err != nil {
		return nil, unresolved(input, err)
	}
	return deleted, nil
}

// ByPosition is Deleted without the equality deletes, so it needs only the file's number of rows.
func (r *Resolver) ByPosition(ctx context.Context, input *table.File, rows int64) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	for i := range input.Deletes {
		var positions *roaring64.Bitmap
		var err error
		switch d := &input.Deletes[i]; d.Kind {
		case table.DeletionVector:
			positions, err = r.vectors.positions(ctx, d, rows)
			if err != nil {
				err = fmt.Errorf("cannot read the deletion vector %s: %w", describeVector(d), err)
			}
		case table.PositionDeletes:
			positions, err = r.positions.Positions(ctx, d)
		case table.EqualityDeletes:
		default:
			err = fmt.Errorf("deletes of kind %q are unknown", d.Kind)
		}
		if err != nil {
			return nil, unresolved(input, err)
		}
		if positions != nil {
			deleted.Or(positions.Clone())
		}
	}
	// Readers ignore position deletes past the end of a file.
	deleted.RemoveRange(uint64(rows), math.MaxUint64)
	return deleted, nil
}

func describeVector(vector *table.Delete) string {
	if vector.Path == "" {
		return "in the log"
	}
	return fmt.Sprintf("at offset %d of %s", vector.Offset, vector.Path)
}

func unresolved(input *table.File, err error) error {
	return fmt.Errorf("%s: %w; the file cannot be rewritten until its deletes can be read", input.Path, err)
}
