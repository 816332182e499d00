package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/column"
)

// sortProgress is what sorted rows, held or merged, tell a writer about what is to come.
type sortProgress struct {
	curve *curve
	// bytes is the size of all rows in memory, and storedBytes their size in the inputs.
	rows, done, bytes int64
	storedBytes       float64
}

func (p *sortProgress) remaining() float64 { return float64(p.rows-p.done) / float64(p.done+1) }

func (p *sortProgress) storedBytesPerRow() float64 { return p.storedBytes / float64(p.rows+1) }

func (p *sortProgress) nextBreak(limit int64) int64 {
	if p.curve == nil {
		return rowGroupRows
	}
	return p.curve.nextBreak(p.done, limit)
}

// take returns the number of rows in the next batch.
func (p *sortProgress) take(limit batchLimit) int64 {
	rows := min(p.rows-p.done, limit.rowsOf(p.rows, p.bytes))
	p.done += rows
	return rows
}

// sortedRows yields held rows in order. One leaf past the last has their keys.
type sortedRows struct {
	sortProgress
	columns     []heldColumn
	keys        rowKeys
	gatherers   []gatherer
	batch, rest []int32
}

func (s *sortedRows) advance(_ context.Context, limit batchLimit) (int64, error) {
	rows := s.take(limit)
	s.batch, s.rest = s.rest[:rows], s.rest[rows:]
	return rows, nil
}

func (s *sortedRows) emit(_ context.Context, leaf int, sink func(*column.Vector) error) error {
	g := &s.gatherers[leaf]
	if leaf < len(s.columns) {
		return g.gather(&s.columns[leaf], s.batch, sink)
	}
	g.values.Reset(0)
	for _, row := range s.batch {
		g.values.Append(s.keys.of(row))
	}
	return sink(&column.Vector{Entries: len(s.batch), Values: &g.values})
}
