package auto

import (
	"time"

	"github.com/desilt/desilt/internal/maintain/rhythm"
)

const (
	// gapPatience is how long a cycle waits for one table's next gap.
	gapPatience = 2 * time.Minute
	// overduePeriods after its last merge, a writer is no longer waited for.
	overduePeriods = 3
)

// quiet is how long after a merge its writer is assumed to be working on the next one.
func (w *watchedTable) quiet() time.Duration {
	if w.config.besideMerges {
		return 0
	}
	return min(rhythm.Quiet, w.settleAfter)
}

// whyHeld returns why replacing files in this cycle could fail another writer, or "".
// Only a compaction can wait for a gap between merges.
func (w *watchedTable) whyHeld(action Action, now time.Time) string {
	r := w.merges.Rhythm(w.info.Properties)
	if !r.Active(now, w.quiet()) {
		return ""
	}
	reason := rhythm.ErrNoGap.Error()
	switch {
	case action != Compact:
	case r.Gap == 0:
		reason += ": " + r.Obstacle
	case gapIsNear(r, now):
		return ""
	default:
		reason += ": no gap between its commits is due in this cycle"
	}
	return reason + "; waiting until " + formatTime(r.Last.Add(w.quiet())) + " at most, unless it goes on; " +
		"set beside-merges if it retries, or call desilt.spark.compact_if_needed from it"
}

// gapIsNear reports whether the writer is in a gap, or should commit soon.
func gapIsNear(r rhythm.Rhythm, now time.Time) bool {
	untilNext := r.Last.Add(r.Period).Sub(now)
	overdue := now.Sub(r.Last) > max(overduePeriods*r.Period, gapPatience)
	return r.InGap(now) || untilNext < gapPatience && !overdue
}

// gateFor returns the gate of a table's commits, or nil. A writer may start while
// a task runs, so a table has one even if no merge has been seen.
func (c *cycle) gateFor(w *watchedTable) *rhythm.Gate {
	if w.isFolder() || w.quiet() <= 0 {
		return nil
	}
	return &rhythm.Gate{
		Table:    w.table,
		Log:      w.merges,
		Seen:     w.info.Version,
		Quiet:    w.quiet(),
		Patience: gapPatience,
		Now:      c.Now,
		Sleep:    rhythm.Sleep,
	}
}
