package rewrite

import (
	"context"
	"math"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// source yields rows in batches, one column at a time. Input files, sorted
// rows and a caller's vectors all reach the writer this way.
type source interface {
	// advance moves to the next batch and returns its rows, or 0 at the end and with an error.
	advance(ctx context.Context, limit batchLimit) (int64, error)
	// emit passes one column of the batch to sink. It is called once for each leaf, concurrently.
	emit(ctx context.Context, leaf int, sink func(*column.Vector) error) error
	// remaining returns the work still to come, as a multiple of the work done.
	remaining() float64
}

// batchLimit bounds a batch, which always has at least one row.
type batchLimit struct {
	// rows and bytes may be exceeded a little to keep a small input whole; maxRows may not.
	rows, bytes, maxRows int64
}

func (l batchLimit) exhausted() bool { return l.rows <= 0 || l.bytes <= 0 || l.maxRows <= 0 }

// rowsOf returns how many of some rows of the given total size fit the limit.
func (l batchLimit) rowsOf(rows, bytes int64) int64 {
	fit := int64(min(float64(rows), float64(rows)*float64(l.bytes)/float64(bytes+1)+1))
	return min(fit, l.rows, l.maxRows)
}

// vectorSource is a caller's vectors.
type vectorSource struct {
	leaves      []parquet.Leaf
	rest        []column.Vector
	rows, bytes int64
	// left is how many rows come after the current batch, which has batch rows.
	left, batch int64
}

func newVectorSource(leaves []parquet.Leaf, columns []*column.Vector, rows int) *vectorSource {
	s := &vectorSource{leaves: leaves, rest: make([]column.Vector, len(columns)), rows: int64(rows), left: int64(rows)}
	for i, v := range columns {
		s.rest[i].Set(v)
		s.bytes += int64(v.PlainSize())
	}
	return s
}

func (s *vectorSource) advance(_ context.Context, limit batchLimit) (int64, error) {
	s.batch = min(s.left, limit.rowsOf(s.rows, s.bytes))
	s.left -= s.batch
	return s.batch, nil
}

func (s *vectorSource) emit(_ context.Context, leaf int, sink func(*column.Vector) error) error {
	var batch column.Vector
	rest := &s.rest[leaf]
	entries := rest.Entries
	if s.left > 0 {
		entries = rest.EntriesOf(int(s.batch))
	}
	rest.Take(&batch, entries, s.leaves[leaf].MaxDef)
	return sink(&batch)
}

// remaining is unbounded, because the caller may write again.
func (s *vectorSource) remaining() float64 { return math.MaxFloat32 }
