// Package deletes turns a data file's deletion vectors, position deletes and
// equality deletes into the set of its rows that are gone.
package deletes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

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

// LimitKeys bounds the memory for the keys of equality deletes. It must be called before the resolver is used.
func (r *Resolver) LimitKeys(bytes int64) { r.equality.limit = min(bytes, maxKeyMemory) }

// Deleted is Task.Deleted for an input that is a task by itself.
func (r *Resolver) Deleted(ctx context.Context, input *table.File, file *parquet.File) (*roaring64.Bitmap, error) {
	return r.Task([]table.File{*input}).Deleted(ctx, input, file)
}

// Task resolves the deletes of inputs that are rewritten together. It is safe for concurrent use.
type Task struct {
	resolver *Resolver
	inputs   []table.File

	mutex sync.RWMutex
	// matched has what equality deletes remove from each input, once their keys have overflowed the shared index.
	matched map[listing]*roaring64.Bitmap
}

// listing identifies an input. A table may list one file twice, and each listing then has its own deletes.
type listing struct {
	path      string
	sequence  int64
	partition *table.Partition
}

func listingOf(input *table.File) listing {
	return listing{input.Path, input.Sequence, input.Partition}
}

// Task returns the resolver for some inputs.
func (r *Resolver) Task(inputs []table.File) *Task { return &Task{resolver: r, inputs: inputs} }

// Deleted returns the positions of the deleted rows of input, which is open as
// file. They are all below file.Rows, and the bitmap is the caller's.
func (t *Task) Deleted(ctx context.Context, input *table.File, file *parquet.File) (*roaring64.Bitmap, error) {
	deleted, err := t.resolver.ByPosition(ctx, input, file.Rows)
	if err != nil {
		return nil, err
	}
	if err := t.addEqualities(ctx, input, file, deleted); err != nil {
		return nil, unresolved(input, err)
	}
	return deleted, nil
}

func (t *Task) addEqualities(
	ctx context.Context, input *table.File, file *parquet.File, deleted *roaring64.Bitmap,
) error {
	t.mutex.RLock()
	overflowed := t.matched != nil
	t.mutex.RUnlock()
	if !overflowed {
		err := t.resolver.equality.match(ctx, t.inputs, input, file, deleted)
		if !errors.Is(err, errIndexFull) {
			return err
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.matched == nil {
		matched, err := t.resolver.equality.matchInPasses(ctx, t.inputs)
		if err != nil {
			return err
		}
		t.matched = matched
	}
	matched := t.matched[listingOf(input)]
	if matched == nil {
		return errors.New("it is not an input of its task")
	}
	deleted.Or(matched.Clone())
	return nil
}

// ByPosition is Deleted without the equality deletes, so it needs only the file's number of rows.
func (r *Resolver) ByPosition(ctx context.Context, input *table.File, rows int64) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	for _, d := range input.Deletes {
		var positions *roaring64.Bitmap
		var err error
		switch d.Kind {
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
			deleted.Or(positions)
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
