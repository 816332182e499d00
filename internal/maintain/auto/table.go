package auto

import (
	"context"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/table"
)

// optOuts are the properties by which a table tells other services not to compact it.
var optOuts = []string{"delta.autoOptimize.autoCompact", "self-optimizing.enabled"}

// watchedTable is a table that the service has found. All that it remembers can be lost without harm.
type watchedTable struct {
	name string
	// table is nil if it could not be opened, or is left alone.
	table  table.Table
	config tableConfig
	follower
	// skipReason, if set, is why nothing may be done.
	skipReason string
	// needsReopen has the next search replace table, which has filled its caches or has failed.
	needsReopen bool
	// active says that the table was read in this cycle, and may be maintained.
	active bool
	states map[Action]*actionState

	work          Work
	deferredBytes int64
	// missedGap says that a commit of this cycle found no gap between merges.
	missedGap bool
	// checkedVersion is the version that was last checked for a checkpoint.
	checkedVersion string
	health         measurement
}

func newWatchedTable(name string, config tableConfig) *watchedTable {
	w := &watchedTable{
		name:     name,
		config:   config,
		follower: follower{policy: config.policy},
		states:   map[Action]*actionState{},
	}
	for _, action := range scheduled {
		w.states[action] = new(actionState)
	}
	return w
}

func (w *watchedTable) state(action Action) *actionState {
	if action == Cluster {
		action = Compact
	}
	return w.states[action]
}

// isFolder reports whether the table has no log, so that only a listing shows what is new.
func (w *watchedTable) isFolder() bool {
	_, unlogged := w.table.(table.Unlogged)
	return unlogged
}

// catchUp reads the new commits. A folder has none, so it is scanned afresh.
func (w *watchedTable) catchUp(ctx context.Context, dryRun bool) error {
	if folder, ok := w.table.(table.Unlogged); ok {
		w.info = new(table.Info)
		w.partitions = nil
		if dryRun {
			return nil
		}
		_, err := folder.Recover(ctx)
		return err
	}
	snapshot, err := w.table.Snapshot(ctx)
	if err != nil {
		return err
	}
	return w.advance(ctx, snapshot)
}

// property returns a value in lower case, whatever the case of its name.
func (w *watchedTable) property(name string) string {
	return strings.ToLower(strings.TrimSpace(identifier.Lookup(w.info.Properties, name)))
}

// whyForbidden returns why the rules or the table's properties rule an action out, or "".
func (w *watchedTable) whyForbidden(action Action) string {
	if w.config.skips(action) {
		return "the configuration skips it"
	}
	if action != Compact || w.property(table.AutoProperty) == "true" {
		return ""
	}
	for _, name := range optOuts {
		if w.property(name) == "false" {
			return "the table sets " + name + " to false; set " + table.AutoProperty +
				" to true to compact it all the same"
		}
	}
	return ""
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
