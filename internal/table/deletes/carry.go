package deletes

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Change is the state of an input whose rows another writer has deleted since it was planned.
type Change struct {
	// Deletes are all the vectors and position deletes that it has now.
	Deletes []*table.Delete
	// Gone means that all its rows are deleted, and the table no longer lists it.
	Gone bool
}

// Carried is what the changes to a rewrite's inputs mean for its outputs.
type Carried struct {
	// Deleted has the deleted positions of each output. Some bitmaps may be empty.
	Deleted []*roaring64.Bitmap
	// Lost, if set, is why the rewrite cannot be committed.
	Lost error

	changes map[int]Change
}

// Rows counts the deleted rows of all outputs.
func (c *Carried) Rows() (rows int64) {
	for _, deleted := range c.Deleted {
		rows += int64(deleted.GetCardinality())
	}
	return rows
}

// Carrier moves deletes from the inputs of rewrites to their outputs, for the attempts at one commit.
type Carrier struct {
	store    store.Store
	resolver *Resolver
	carried  map[*table.Rewrite]*Carried
}

// NewCarrier returns a carrier that knows of no changes.
func NewCarrier(s store.Store) *Carrier {
	return &Carrier{store: s, resolver: NewResolver(s, nil), carried: map[*table.Rewrite]*Carried{}}
}

// Carry translates the changes of each rewrite, which are by position in Removed. A rewrite whose changes are as in
// the last call keeps its *Carried, so that a retry is quick and can reuse the files that were written for it.
func (c *Carrier) Carry(
	ctx context.Context, changes map[*table.Rewrite]map[int]Change,
) (map[*table.Rewrite]*Carried, error) {
	carried := map[*table.Rewrite]*Carried{}
	var stale []*table.Rewrite
	for rewrite, changed := range changes {
		carried[rewrite] = c.carried[rewrite]
		if carried[rewrite] == nil || !reflect.DeepEqual(carried[rewrite].changes, changed) {
			carried[rewrite] = &Carried{changes: changed}
			stale = append(stale, rewrite)
		}
	}
	workers := c.store.Concurrency()
	workersEach := max(1, workers/max(1, len(stale)))
	err := parallel.ForEach(ctx, len(stale), workers, func(ctx context.Context, i int) error {
		result := carried[stale[i]]
		result.Deleted, result.Lost = c.translate(ctx, stale[i], result.changes, workersEach)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	c.carried = carried
	return carried, nil
}

// translate numbers the kept rows of all inputs in one sequence, which the outputs divide among them.
func (c *Carrier) translate(
	ctx context.Context, rewrite *table.Rewrite, changes map[int]Change, workers int,
) ([]*roaring64.Bitmap, error) {
	starts, err := startsOf(rewrite)
	if err != nil {
		return nil, err
	}
	var changed []int
	var goneFiles int
	var goneRows uint64
	deleted := roaring64.New()
	for i, change := range changes {
		if !change.Gone {
			changed = append(changed, i)
			continue
		}
		goneFiles++
		goneRows += starts[i+1] - starts[i]
		deleted.AddRange(starts[i], starts[i+1])
	}
	if goneFiles == len(rewrite.Removed) || goneRows > starts[len(rewrite.Removed)]/2 {
		return nil, errors.New("most of its rows have left the table")
	}
	parts, err := parallel.Map(ctx, changed, workers, func(ctx context.Context, i int) (*roaring64.Bitmap, error) {
		return c.newlyDeleted(ctx, &rewrite.Removed[i], &rewrite.Sources[i], changes[i], starts[i])
	})
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		deleted.Or(part)
	}
	return divide(deleted, rewrite.Added), nil
}

// startsOf returns the number of each input's first kept row, and lastly the count of all kept rows.
func startsOf(rewrite *table.Rewrite) ([]uint64, error) {
	if !rewrite.KeepsOrder() {
		return nil, errors.New("it is not known where its rows went")
	}
	starts := []uint64{0}
	var kept, written int64
	for i, source := range rewrite.Sources {
		input := &rewrite.Removed[i]
		if source.DroppedRows < 0 || source.DroppedRows > source.Rows || input.Rows >= 0 && input.Rows != source.Rows {
			return nil, fmt.Errorf("the task and the table disagree on the number of rows in %s", input.Path)
		}
		kept += source.Rows - source.DroppedRows
		starts = append(starts, uint64(kept))
	}
	for i := range rewrite.Added {
		written += rewrite.Added[i].Rows
	}
	if written != kept {
		return nil, fmt.Errorf("its new files hold %d rows, but it kept %d", written, kept)
	}
	return starts, nil
}

// newlyDeleted returns the numbers of the input's kept rows that are now deleted. Its first kept row is start.
func (c *Carrier) newlyDeleted(
	ctx context.Context, input *table.File, source *table.Source, change Change, start uint64,
) (*roaring64.Bitmap, error) {
	before, err := c.resolver.ByPosition(ctx, input, source.Rows)
	if err != nil {
		return nil, err
	}
	now, err := c.resolver.ByPosition(ctx, &table.File{Path: input.Path, Deletes: change.Deletes}, source.Rows)
	if err != nil {
		return nil, err
	}
	// Equality deletes may have dropped further rows.
	dropped, err := droppedRows(source)
	if err != nil {
		return nil, fmt.Errorf("the task's record of the rows that it dropped from %s is damaged: %w", input.Path, err)
	}
	if !roaring64.AndNot(before, now).IsEmpty() {
		return nil, fmt.Errorf("deleted rows of %s have been restored", input.Path)
	}
	now.AndNot(dropped)

	numbers := roaring64.New()
	gaps := dropped.Iterator()
	var droppedBefore uint64
	for positions := now.Iterator(); positions.HasNext(); {
		position := positions.Next()
		for gaps.HasNext() && gaps.PeekNext() < position {
			gaps.Next()
			droppedBefore++
		}
		numbers.Add(start + position - droppedBefore)
	}
	return numbers, nil
}

func droppedRows(source *table.Source) (*roaring64.Bitmap, error) {
	if source.DroppedRows == 0 {
		return roaring64.New(), nil
	}
	body, err := unframe(source.Dropped)
	if err != nil {
		return nil, err
	}
	return decodeVector(body, source.DroppedRows, source.Rows)
}

// divide turns row numbers into positions in the outputs.
func divide(numbers *roaring64.Bitmap, outputs []table.NewFile) []*roaring64.Bitmap {
	deleted := make([]*roaring64.Bitmap, len(outputs))
	remaining := numbers.Iterator()
	var start uint64
	for i := range outputs {
		deleted[i] = roaring64.New()
		end := start + uint64(outputs[i].Rows)
		for remaining.HasNext() && remaining.PeekNext() < end {
			deleted[i].Add(remaining.Next() - start)
		}
		start = end
	}
	return deleted
}
