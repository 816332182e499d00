package rewrite

import (
	"context"
	"sync/atomic"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet/column"
)

// sortedSource yields the rows of a sort.
type sortedSource struct {
	merge              *sorting.Merge
	leaves, rows, done int64

	batch    *sorting.Batch
	from, to int
	// leavesLeft counts the leaves that have not begun on these rows.
	leavesLeft atomic.Int64
}

func (s *sortedSource) advance(_ context.Context, limit batchLimit) (_ int64, err error) {
	if s.batch == nil || s.to == s.batch.Rows() {
		s.batch, err = s.merge.Next()
		if s.batch == nil {
			return 0, err
		}
		s.to = 0
	}
	limit.bytes *= 2 // A batch's size includes its keys and indexes, which are not written.
	rows := min(int64(s.batch.Rows()-s.to), limit.rowsOf(int64(s.batch.Rows()), int64(s.batch.Bytes())))
	s.from = s.to
	s.to += int(rows)
	s.done += rows
	s.leavesLeft.Store(s.leaves)
	return rows, nil
}

func (s *sortedSource) emit(_ context.Context, leaf int, sink func(*column.Vector) error) error {
	// The cores that have no column left then work on the merge, while the last ones end.
	if s.leavesLeft.Add(-1) == 0 {
		s.merge.PrepareMore()
	}
	return s.batch.Gather(leaf, s.from, s.to, sink)
}

func (s *sortedSource) remaining() float64 { return float64(s.rows-s.done) / float64(s.done+1) }
