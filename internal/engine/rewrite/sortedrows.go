package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet/column"
)

// sortedRows yields the rows of a sort.
type sortedRows struct {
	merge      *sorting.Merge
	rows, done int64

	batch    *sorting.Batch
	from, to int
}

func (s *sortedRows) advance(ctx context.Context, limit batchLimit) (_ int64, err error) {
	if s.batch == nil || s.to == s.batch.Rows() {
		s.batch, err = s.merge.Next(ctx)
		if s.batch == nil {
			return 0, err
		}
		s.to = 0
	}
	limit.bytes *= 2 // a batch's bytes count more than its values
	rows := min(int64(s.batch.Rows()-s.to), limit.rowsOf(int64(s.batch.Rows()), int64(s.batch.Bytes())))
	s.from = s.to
	s.to += int(rows)
	s.done += rows
	return rows, nil
}

func (s *sortedRows) emit(_ context.Context, leaf int, sink func(*column.Vector) error) error {
	return s.batch.Gather(leaf, s.from, s.to, sink)
}

func (s *sortedRows) remaining() float64 { return float64(s.rows-s.done) / float64(s.done+1) }
