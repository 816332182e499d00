package auto

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

const (
	longestBackOff = 30 * time.Minute
	// mergePause is how long after a merge its writer is taken to be at the next one.
	mergePause = 10 * time.Minute
	// switchProperty turns all maintenance of a table off or, against optOuts, on.
	switchProperty = "desilt.auto"
)

// optOuts are how a table tells other services not to compact it.
var optOuts = []string{"delta.autoOptimize.autoCompact", "self-optimizing.enabled"}

// watchedTable is a table in the service's care. All that it remembers can be lost without harm.
type watchedTable struct {
	name string
	// table is nil if it could not be opened, or is left alone.
	table  table.Table
	config tableConfig
	follower
	// ruledOut is why nothing may be done.
	ruledOut string
	// scanned says that table has read files, and so holds caches.
	scanned bool
	// active says that the table was read in this cycle, and may be maintained.
	active bool
	states map[Action]*actionState

	work          Work
	deferredBytes int64
	// checked is the version that last needed no checkpoint.
	checked string
	measure measure
}

// duty is the schedule of one action on one table.
type actionState struct {
	due      time.Time
	failures int
	// minBackOff lengthens the wait after the next failure.
	minBackOff time.Duration
	// err is what went wrong in the last attempt.
	err  error
	last Decision
}

func newWatchedTable(name string, t tableConfig) *watchedTable {
	w := &watchedTable{name: name, config: t, follower: follower{policy: t.policy}, states: map[Action]*actionState{}}
	for _, action := range scheduled {
		w.states[action] = new(actionState)
	}
	return w
}

// scheduled are the actions that have a duty. Clustering is a way of compacting.
var scheduled = []Action{Watch, Compact, Analyze, Vacuum, Checkpoint}

func (w *watchedTable) state(action Action) *actionState {
	if action == Cluster {
		action = Compact
	}
	return w.states[action]
}

// fail backs off, except from a conflict: the other writer has moved on by then.
func (d *actionState) fail(err error, now time.Time, every time.Duration) Outcome {
	d.err = err
	if errors.Is(err, failure.ErrConflict) {
		return Lost
	}
	d.failures++
	wait := every
	for i := 0; i < d.failures && wait < longestBackOff; i++ {
		wait *= 2
	}
	d.due = now.Add(max(min(wait, longestBackOff), d.minBackOff))
	d.minBackOff = 0
	if errors.Is(err, failure.ErrRefused) {
		return Refused
	}
	return Failed
}

func (d *actionState) succeed(next time.Time) {
	d.due = next
	d.failures = 0
	d.err = nil
}

// isFolder reports whether the table has no log, so that only a listing shows what is new.
func (w *watchedTable) isFolder() bool {
	_, unlogged := w.table.(table.Unlogged)
	return unlogged
}

func (w *watchedTable) catchUp(ctx context.Context, dryRun bool) (err error) {
	if folder, ok := w.table.(table.Unlogged); ok {
		w.info = new(table.Info)
		w.partitions = nil
		if !dryRun {
			_, err = folder.Recover(ctx)
		}
		return err
	}
	snapshot, err := w.table.Snapshot(ctx)
	if err != nil {
		return err
	}
	return w.advance(ctx, snapshot)
}

func (w *watchedTable) property(name string) string {
	for key, value := range w.info.Properties {
		if strings.EqualFold(key, name) {
			return strings.ToLower(strings.TrimSpace(value))
		}
	}
	return ""
}

// forbids returns why the rules or the table's properties rule an action out.
func (w *watchedTable) forbids(action Action) string {
	if w.config.skips(action) {
		return "the configuration skips it"
	}
	for _, name := range optOuts {
		if action == Compact && w.property(name) == "false" && w.property(switchProperty) != "true" {
			return "the table sets " + name + " to false; set " + switchProperty + " to true to compact it all the same"
		}
	}
	return ""
}

// holds returns why replacing files now could fail another writer.
func (w *watchedTable) holds(now time.Time) string {
	pause := min(mergePause, w.settleAfter)
	if until := w.rowsChanged.Add(pause); pause > 0 && now.Before(until) && !w.config.besideMerges {
		return "a writer is changing existing rows, and its next commit could fail on ours; waiting until " + clock(until) +
			", or set beside-merges if it retries"
	}
	return ""
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
