package auto

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

const (
	// searchPeriods is how many times the time between cycles passes between searches of the roots.
	searchPeriods  = 10
	parallelTables = 8
)

// watch finds new tables when that is due, and reads the new commits of all.
func (c *cycle) watch(ctx context.Context) {
	now := c.Now()
	reopen := func(w *watchedTable) bool {
		return w.table == nil && w.ruledOut == "" && !now.Before(w.state(Watch).due)
	}
	if !now.Before(c.nextSearch) || slices.ContainsFunc(c.watched, reopen) {
		c.search(ctx)
	}
	inParallel(c.watched, func(_ int, w *watchedTable) {
		w.active = false
		if w.ruledOut != "" {
			c.record(ctx, w, Decision{Action: Watch, Outcome: Skipped, Reason: w.ruledOut}, nil)
		} else if w.table != nil && !now.Before(w.state(Watch).due) && (c.searched || !w.isFolder()) {
			c.follow(ctx, w)
		}
	})
}

func (c *cycle) follow(ctx context.Context, w *watchedTable) {
	w.active = false
	if err := failure.Catch(func() error { return w.catchUp(ctx, c.DryRun) }); err != nil {
		w.scanned = true // The next search replaces the handle.
		c.record(ctx, w, Decision{Action: Watch}, err)
		return
	}
	c.beat()
	w.state(Watch).succeed(c.Now())
	w.active = w.property(switchProperty) != "false"
	if w.active {
		w.state(Watch).last = Decision{}
	} else {
		c.record(ctx, w,
			Decision{Action: Watch, Outcome: Skipped, Reason: "the table sets " + switchProperty + " to false"}, nil)
	}
}

type found struct {
	table table.Table
	err   error
}

func (c *cycle) search(ctx context.Context) {
	var mu sync.Mutex
	tables := map[string]found{}
	err := c.Find(ctx, func(name string, t table.Table, err error) error {
		c.beat()
		mu.Lock()
		defer mu.Unlock()
		tables[name] = found{t, err}
		return nil
	})
	if err != nil { // Only an interrupt or a panic ends a search.
		if ctx.Err() == nil {
			c.searchErr = err
			c.Decided(Decision{Time: c.Now().UTC(), Table: "the roots", Action: Watch, Outcome: Failed, Reason: err.Error()})
		}
		return
	}
	c.searchErr = nil
	known := map[string]*watchedTable{}
	for _, w := range c.watched {
		known[w.name] = w
	}
	names := slices.Sorted(maps.Keys(tables))
	c.nextSearch = c.Now().Add(searchPeriods * c.every)
	c.watched = nil
	c.searched = true
	for _, name := range names {
		w := known[name]
		t, ruledOut := c.scope.admit(name)
		if w == nil {
			w = newWatchedTable(name, t)
		}
		c.watched = append(c.watched, w)
		w.ruledOut = ruledOut
		c.contain(ctx, w, Watch, func() { c.adopt(ctx, w, tables[name], names) })
	}
	if c.cycles == 0 {
		c.reportUnmatched(names)
	}
}

// adopt gives a ward the handle that a search opened, unless it has one that
// holds little. Starting afresh now and then keeps old metadata from piling up in caches.
func (c *cycle) adopt(ctx context.Context, w *watchedTable, f found, names []string) {
	if w.ruledOut != "" {
		return
	}
	if _, folder := f.table.(table.Unlogged); folder && c.scope.swaps(w.name) {
		f.table, f.err = c.openInPlace(ctx, w.name, names)
	} else if folder {
		w.ruledOut = "it is a plain folder, whose files cannot be swapped atomically; name it under in-place if nothing reads it meanwhile"
		w.table = nil
		if c.Survey != nil {
			w.table = f.table
		}
		return
	}
	if f.err != nil {
		w.table = nil
		if !c.Now().Before(w.state(Watch).due) {
			c.record(ctx, w, Decision{Action: Watch}, f.err)
		}
	} else if w.table == nil || w.scanned || w.isFolder() {
		w.table = f.table
		w.scanned = false
	}
}

func (c *cycle) openInPlace(ctx context.Context, folder string, names []string) (table.Table, error) {
	for _, name := range names {
		if strings.HasPrefix(name, folder+"/") {
			return nil, failure.Refusef("%s holds another table, %s, whose files would be swapped too; move one of them",
				folder, name)
		}
	}
	return c.OpenInPlace(ctx, folder)
}

// reportUnmatched shows a misspelt pattern, which leaves a table unprotected.
func (c *cycle) reportUnmatched(names []string) {
	report := func(text, reason string) {
		c.Decided(Decision{Time: c.Now().UTC(), Table: text, Action: Watch, Outcome: Skipped, Reason: reason})
	}
	for _, p := range c.scope.patterns() {
		if !p.used {
			report(p.text, "this pattern matches no table under the roots")
		}
	}
	for _, folder := range c.scope.inPlace {
		if !slices.ContainsFunc(names, func(name string) bool { return trueName(name) == folder }) {
			report(connect.Redact(folder), "this in-place folder is no table under the roots")
		}
	}
}

func inParallel(wards []*watchedTable, do func(i int, w *watchedTable)) {
	var group parallel.Group
	group.SetLimit(parallelTables)
	for i, w := range wards {
		group.Go(func() error {
			do(i, w)
			return nil
		})
	}
	_ = group.Wait() // No call fails.
}
