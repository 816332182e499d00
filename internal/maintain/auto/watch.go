package auto

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// searchPeriods is the time between searches of the roots, as a multiple of the time between cycles.
const searchPeriods = 10

const folderReason = "it is a plain folder, whose files cannot be swapped atomically; " +
	"name it under in-place if nothing reads it meanwhile"

// watch finds new tables when that is due, and reads the new commits of all.
func (c *cycle) watch(ctx context.Context) {
	now := c.Now()
	due := func(w *watchedTable) bool { return !now.Before(w.state(Watch).due) }
	retriesOpen := func(w *watchedTable) bool { return w.table == nil && w.skipReason == "" && due(w) }
	if !now.Before(c.nextSearch) || slices.ContainsFunc(c.watched, retriesOpen) {
		c.search(ctx)
	}
	c.forEachTable(ctx, func(w *watchedTable) {
		w.active = false
		switch {
		case w.skipReason != "":
			c.record(ctx, w, Decision{Action: Watch, Outcome: Skipped, Reason: w.skipReason}, nil)
		case w.isFolder() && !c.searched:
			// Listing a folder is costly, so it is done only as often as the search.
		case w.table != nil && due(w):
			c.follow(ctx, w)
		}
	})
}

// follow reads a table's new commits, and makes it active if it may be maintained.
func (c *cycle) follow(ctx context.Context, w *watchedTable) {
	w.active = false
	err := failure.Catch(func() error { return w.catchUp(ctx, c.DryRun) })
	if err != nil {
		w.needsReopen = true
		c.record(ctx, w, Decision{Action: Watch}, err)
		return
	}
	c.beat()
	w.state(Watch).succeed(c.Now())
	if w.property(table.AutoProperty) == "false" {
		reason := "the table sets " + table.AutoProperty + " to false"
		c.record(ctx, w, Decision{Action: Watch, Outcome: Skipped, Reason: reason}, nil)
		return
	}
	w.active = true
	w.state(Watch).last = Decision{}
}

// foundTable is a table that a search opened, or the reason why it could not.
type foundTable struct {
	table table.Table
	err   error
}

// aliases has the folder of a table that was found by its name, since settings may speak of either.
func (f foundTable) aliases() []string {
	if f.table == nil || f.table.Folder() == "" || f.table.Folder() == f.table.Name() {
		return nil
	}
	return []string{f.table.Folder()}
}

// movedFrom reports whether the name now leads to another folder, as after a table was dropped and created again.
func (f foundTable) movedFrom(before table.Table) bool {
	return f.table != nil && before != nil && f.table.Folder() != before.Folder()
}

// namesByFolder groups the names that lead to one folder, by its true name.
func namesByFolder(found map[string]foundTable) map[string][]string {
	names := map[string][]string{}
	for name, f := range found {
		for _, folder := range f.aliases() {
			names[trueName(folder)] = append(names[trueName(folder)], name)
		}
	}
	return names
}

// admit is the scope's, but what is excluded or ruled under one name of a folder is so under all.
func (c *cycle) admit(name string, f foundTable, byFolder map[string][]string) (tableConfig, string) {
	aliases := f.aliases()
	config, skipReason := c.scope.admit(name, aliases...)
	if skipReason != "" || len(aliases) == 0 {
		return config, skipReason
	}
	return c.scope.admit(name, slices.Concat(aliases, byFolder[trueName(aliases[0])])...)
}

// search replaces the list of watched tables with those now under the roots.
func (c *cycle) search(ctx context.Context) {
	found, err := c.findAll(ctx)
	if err != nil { // Only an interrupt or a panic ends a search.
		c.reportCycleError(ctx, Watch, err)
		return
	}
	c.cycleErr = nil
	c.searched = true
	c.nextSearch = c.Now().Add(searchPeriods * c.every)

	known := map[string]*watchedTable{}
	for _, w := range c.watched {
		known[w.name] = w
	}
	c.watched = nil
	names := slices.Sorted(maps.Keys(found))
	spellings := slices.Clone(names)
	for _, name := range names {
		spellings = append(spellings, found[name].aliases()...)
	}
	byFolder := namesByFolder(found)
	for _, name := range names {
		config, skipReason := c.admit(name, found[name], byFolder)
		if skipped, ok := errors.AsType[*lake.Skipped](found[name].err); ok {
			skipReason = skipped.Reason
		}
		w := known[name]
		if w == nil || found[name].movedFrom(w.table) {
			w = newWatchedTable(name, config)
		}
		w.skipReason = skipReason
		c.watched = append(c.watched, w)
		if skipReason == "" {
			c.catchPanic(ctx, w, Watch, func() { c.takeHandle(ctx, w, found[name], spellings) })
		}
	}
	if c.cycles == 0 {
		c.reportUnmatched(spellings)
	}
}

func (c *cycle) findAll(ctx context.Context) (map[string]foundTable, error) {
	var mu sync.Mutex
	found := map[string]foundTable{}
	err := c.Find(ctx, func(name string, t table.Table, err error) error {
		c.beat()
		mu.Lock()
		defer mu.Unlock()
		found[name] = foundTable{table: t, err: err}
		return nil
	})
	return found, err
}

// takeHandle gives a watched table the handle that a search opened, unless its own has cached
// little. Starting afresh now and then keeps old metadata from piling up in caches.
func (c *cycle) takeHandle(ctx context.Context, w *watchedTable, found foundTable, names []string) {
	t := found.table
	err := found.err
	if _, folder := t.(table.Unlogged); folder {
		if !c.scope.isInPlace(w.name) && !slices.ContainsFunc(found.aliases(), c.scope.isInPlace) {
			w.skipReason = folderReason
			w.table = nil
			if c.Survey != nil { // Its health is measured all the same.
				w.table = t
			}
			return
		}
		t, err = c.openInPlace(ctx, w.name, cmp.Or(t.Folder(), w.name), names)
	}
	if err != nil {
		w.table = nil
		if !c.Now().Before(w.state(Watch).due) {
			c.record(ctx, w, Decision{Action: Watch}, err)
		}
		return
	}
	if w.table == nil || w.needsReopen || w.isFolder() {
		w.table = t
		w.needsReopen = false
	}
}

func (c *cycle) openInPlace(ctx context.Context, name, folder string, others []string) (table.Table, error) {
	for _, other := range others {
		if strings.HasPrefix(other, folder+"/") {
			return nil, failure.Refusef(
				"%s holds another table, %s, whose files would be swapped too; move one of them", name, other)
		}
	}
	return c.OpenInPlace(ctx, name)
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
