package auto

import (
	"context"
	"errors"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

const longestBackOff = 30 * time.Minute

// scheduled are the actions that have an actionState. Cluster shares that of Compact.
var scheduled = []Action{Watch, Compact, Analyze, Vacuum, Checkpoint}

// actionState is the schedule of one action on one table.
type actionState struct {
	due time.Time
	// failures counts the attempts that have failed in a row.
	failures int
	// minBackOff is the shortest wait after the next failure.
	minBackOff time.Duration
	// err is what went wrong in the last attempt.
	err  error
	last Decision
}

// fail backs off, except after a conflict: the other writer has moved on by the next attempt.
func (s *actionState) fail(err error, now time.Time, every time.Duration) Outcome {
	s.err = err
	if errors.Is(err, failure.ErrConflict) {
		return Lost
	}
	s.failures++
	wait := every
	for i := 0; i < s.failures && wait < longestBackOff; i++ {
		wait *= 2
	}
	s.due = now.Add(max(min(wait, longestBackOff), s.minBackOff))
	s.minBackOff = 0
	if errors.Is(err, failure.ErrRefused) {
		return Refused
	}
	return Failed
}

// succeed ends any back-off, and sets when the action is next due.
func (s *actionState) succeed(next time.Time) {
	s.due = next
	s.failures = 0
	s.err = nil
}

// may reports whether an action is due and allowed, and records why if it is not allowed.
func (c *cycle) may(ctx context.Context, w *watchedTable, action Action) bool {
	if ctx.Err() != nil || c.Now().Before(w.state(action).due) {
		return false
	}
	reason := w.whyForbidden(action)
	if reason != "" {
		w.state(action).succeed(c.Now())
		c.record(ctx, w, Decision{Action: action, Outcome: Skipped, Reason: reason}, nil)
	}
	return reason == ""
}

// mayReplace is may for an action whose commit touches existing files, and so could fail another writer.
func (c *cycle) mayReplace(ctx context.Context, w *watchedTable, action Action) bool {
	if !c.may(ctx, w, action) {
		return false
	}
	reason := w.whyHeld(action, c.Now())
	if reason != "" {
		c.record(ctx, w, Decision{Action: action, Outcome: Held, Reason: reason}, nil)
	}
	return reason == ""
}

// permits asks the format's gate. A refusal is recorded as a skip, not
// as a failure: a table may have switched off the deletion of files on purpose.
func (c *cycle) permits(ctx context.Context, w *watchedTable, action Action, operation table.Operation) bool {
	snapshot, err := w.table.Snapshot(ctx)
	if err == nil {
		err = snapshot.Permit(ctx, operation)
	}
	if errors.Is(err, failure.ErrRefused) {
		c.recordAndReschedule(ctx, w, Decision{Action: action, Outcome: Skipped, Reason: err.Error()}, nil)
	} else if err != nil {
		c.record(ctx, w, Decision{Action: action}, err)
	}
	w.needsReopen = true
	return err == nil
}

// recordAndReschedule records an analysis or a vacuum and, unless it failed, schedules the next.
func (c *cycle) recordAndReschedule(ctx context.Context, w *watchedTable, d Decision, err error) {
	if err == nil {
		w.state(d.Action).succeed(c.endOfPeriod(w.config.vacuumEvery))
	}
	c.record(ctx, w, d, err)
}

// endOfPeriod returns the end of the current period. Periods count from the service's
// start, so that tables fall due together and share one reading of the lake's claims.
func (c *cycle) endOfPeriod(period time.Duration) time.Time {
	passed := c.Now().Sub(c.started).Truncate(period)
	return c.started.Add(passed + period)
}
