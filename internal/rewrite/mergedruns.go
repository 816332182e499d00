package rewrite

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// mergedRuns yields the rows of sorted runs in one order. Only the keys are
// merged row by row; that gives a permutation, which each column then follows.
type mergedRuns struct {
	sortProgress
	projection *parquet.Projection
	runs       []*spilledRun
	waiting    runHeap
	columns    []heldColumn
	gatherers  []gatherer
	order      []int32
}

// spilledRun reads one run from first row to last.
type spilledRun struct {
	number  int32
	file    *parquet.File
	readers []columnReader
	// keyReader runs ahead of the others. key is the one at position next of keys.
	keyReader columnReader
	keys      *column.Vector
	next      int
	key       []byte
	head      uint64
	// taken counts the run's rows in the current batch.
	taken int32
}

func (m *mergedRuns) open(ctx context.Context, run table.NewFile, window int64) error {
	f, err := parquet.OpenFooter(ctx, local.New(), run.Path, run.Size)
	if err != nil {
		return err
	}
	f.Window = window
	r := &spilledRun{number: int32(len(m.runs)), file: f}
	m.runs, m.rows = append(m.runs, r), m.rows+f.Rows
	if m.projection == nil {
		fields, err := f.Schema()
		if err != nil {
			return err
		}
		m.projection = parquet.NewProjection(fields, false)
		for i := range m.projection.Leaves {
			m.columns, m.gatherers = append(m.columns, heldColumn{leaf: &m.projection.Leaves[i]}), append(m.gatherers, gatherer{})
		}
	}
	for leaf := range m.columns {
		r.readers = append(r.readers, columnReader{file: f, projection: m.projection, leaf: leaf})
	}
	r.keyReader = columnReader{file: f, projection: m.projection, leaf: len(m.columns) - 1}
	_, err = r.step(ctx)
	heap.Push(&m.waiting, r)
	return err
}

func (m *mergedRuns) close() {
	for _, r := range m.runs {
		for i := range r.readers {
			r.readers[i].cursor.Close()
		}
		r.keyReader.cursor.Close()
		r.file.Close()
	}
}

// step moves to the run's next key, and reports whether there is one.
func (r *spilledRun) step(ctx context.Context) (more bool, err error) {
	if r.next++; r.keys == nil || r.next == r.keys.Entries {
		if r.keys, _, err = r.keyReader.next(ctx, gatherRows); r.keys == nil {
			return false, err
		}
		r.next = 0
	}
	r.key = r.keys.Value(r.next)
	r.head = head(r.key)
	return true, nil
}

func (m *mergedRuns) advance(ctx context.Context, limit batchLimit) (int64, error) {
	rows := m.take(limit)
	m.order = column.Resize(m.order, int(rows))
	for _, r := range m.runs {
		r.taken = 0
	}
	for i := range m.order {
		r := m.waiting[0]
		m.order[i] = r.number
		r.taken++
		if more, err := r.step(ctx); err != nil {
			return 0, err
		} else if more {
			heap.Fix(&m.waiting, 0)
		} else {
			heap.Pop(&m.waiting)
		}
	}
	// Columns read the runs' shares end to end, so a row's place is its run's start plus its turn.
	places := make([]int32, len(m.runs))
	for i, r := range m.runs[:len(m.runs)-1] {
		places[i+1] = places[i] + r.taken
	}
	for i, run := range m.order {
		m.order[i] = places[run]
		places[run]++
	}
	return rows, nil
}

func (m *mergedRuns) emit(ctx context.Context, leaf int, sink func(*column.Vector) error) error {
	h := &m.columns[leaf]
	h.reset()
	for _, r := range m.runs {
		for wanted := int(r.taken); wanted > 0; {
			v, rows, err := r.readers[leaf].next(ctx, wanted)
			if err != nil {
				return err
			}
			h.add(v)
			wanted -= rows
		}
	}
	h.index()
	return m.gatherers[leaf].gather(h, m.order, sink)
}

// runHeap has the run with the least key first. Earlier runs win ties, which keeps the sort stable.
type runHeap []*spilledRun

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(run any) { *h = append(*h, run.(*spilledRun)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h runHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.head != b.head {
		return a.head < b.head
	}
	return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.number, b.number)) < 0
}
