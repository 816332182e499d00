package writer

import (
	"cmp"
	"context"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
)

// ColumnWorkers do one piece of work for each column, again and again, on several cores.
// They start with the columns that have taken longest, so that they finish together.
type ColumnWorkers struct {
	workers int
	order   []int
	spent   []time.Duration
}

// NewColumnWorkers returns workers for the columns from 0 up to the given number.
func NewColumnWorkers(columns, workers int) *ColumnWorkers {
	w := &ColumnWorkers{workers: workers, spent: make([]time.Duration, columns)}
	for i := range columns {
		w.order = append(w.order, i)
	}
	return w
}

// Each calls work for every column, and stops at the first error.
func (w *ColumnWorkers) Each(work func(column int) error) error {
	err := parallel.ForEach(context.Background(), len(w.order), w.workers, func(ctx context.Context, i int) error {
		column := w.order[i]
		start := time.Now()
		var err error
		// The label lets a profile show each column's share.
		pprof.Do(ctx, pprof.Labels("column", strconv.Itoa(column)), func(context.Context) { err = work(column) })
		w.spent[column] += time.Since(start)
		return err
	})
	slices.SortFunc(w.order, func(a, b int) int { return cmp.Compare(w.spent[b], w.spent[a]) })
	return err
}
