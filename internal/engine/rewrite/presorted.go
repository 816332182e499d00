package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Rows often arrive in the order that is wanted, as by their time or their id. They are then merged
// as if there were no order, while their keys are checked. The first row out of place starts a sort.

// usualKeyBytes is what a row is expected to take in one key, to size the batches that are checked.
const usualKeyBytes = 64

// seemPresorted reports whether the files' ranges of the first key move only the way that it sorts.
// They may overlap, since some formats round them outwards.
func seemPresorted(files []table.File, order table.Order) bool {
	if order.Curve != table.Linear || len(order.Keys) == 0 {
		return false
	}
	direction := 1
	if order.Keys[0].Descending {
		direction = -1
	}
	var last table.Range
	for i := range files {
		bounds := files[i].Bounds
		if len(bounds) == 0 || bounds[0].Min == nil || bounds[0].Max == nil {
			return false
		}
		next := bounds[0]
		if i > 0 && min(direction*schema.Compare(next.Min, last.Min), direction*schema.Compare(next.Max, last.Max)) < 0 {
			return false
		}
		last = next
	}
	return true
}

// drainPresorted fails with sorting.ErrUnordered unless the rows come in the job's order.
func (r *run) drainPresorted(w *Writer, src *inputSource) error {
	leaves := src.projection.Leaves
	keys, err := findKeys(r.orderFor(w.spec.Fields), w.spec.Fields, leaves)
	if err != nil {
		return err
	}
	// Each key is copied three times, and the writer needs most of the memory.
	maxKeyBytes := int(r.memory) / 16 / max(1, len(keys))
	checker := sorting.NewChecker(leaves, keys, maxKeyBytes)
	return w.drain(&checkedSource{source: src, checker: checker, maxRows: 1 + int64(maxKeyBytes/usualKeyBytes)})
}

// checkedSource shows each batch to a checker.
type checkedSource struct {
	source
	checker *sorting.Checker
	// rows is the size of the current batch.
	rows, maxRows int64
}

func (s *checkedSource) advance(ctx context.Context, limit batchLimit) (_ int64, err error) {
	if err := s.checker.EndBatch(int(s.rows)); err != nil {
		return 0, err
	}
	limit.rows = min(limit.rows, s.maxRows)
	s.rows, err = s.source.advance(ctx, limit)
	return s.rows, err
}

func (s *checkedSource) emit(ctx context.Context, leaf int, sink func(*column.Vector) error) error {
	return s.source.emit(ctx, leaf, func(v *column.Vector) error {
		if err := s.checker.Add(leaf, v); err != nil {
			return err
		}
		return sink(v)
	})
}
