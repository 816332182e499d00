package rewrite

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
)

// crew does one piece of work for each column, on several cores.
type crew struct {
	workers int
	// order has the slowest columns first, so that the workers finish together.
	order []int
	spent []time.Duration
}

func newCrew(columns, workers int) crew {
	c := crew{workers: min(workers, columns), spent: make([]time.Duration, columns)}
	for i := range columns {
		c.order = append(c.order, i)
	}
	return c
}

// each returns the error of the first column that has one.
func (c *crew) each(work func(column int) error) error {
	var next atomic.Int64
	var running sync.WaitGroup
	problems := make([]error, len(c.order))
	loop := func() {
		for i := next.Add(1) - 1; int(i) < len(c.order); i = next.Add(1) - 1 {
			column := c.order[i]
			start := time.Now()
			problems[column] = failure.Catch(func() error { return work(column) })
			c.spent[column] += time.Since(start)
		}
	}
	for range c.workers - 1 {
		running.Go(loop)
	}
	loop()
	running.Wait()
	slices.SortFunc(c.order, func(a, b int) int { return cmp.Compare(c.spent[b], c.spent[a]) })
	return cmp.Or(problems...)
}
