package auto

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/maintain/analyze"
	"github.com/desilt/desilt/internal/table"
)

// chores follow compaction, which gives many files their statistics anyway.
func (c *cycle) chores(ctx context.Context) {
	wards := slices.DeleteFunc(slices.Clone(c.watched), func(w *watchedTable) bool { return !w.active })
	slices.SortStableFunc(wards, func(a, b *watchedTable) int { return a.state(Vacuum).due.Compare(b.state(Vacuum).due) })
	for i, w := range wards {
		// One table has its turn however late it is, so that compaction cannot starve the rest.
		// Nor can the reading of the lake's claims, whose time is given back.
		late := i > 0 && c.allowance.timeLeft() <= -c.claimsTime
		if !w.isFolder() && c.mayReplace(ctx, w, Analyze) && c.inTime(ctx, w, Analyze, late) {
			c.contain(ctx, w, Analyze, func() { c.analyze(ctx, w) })
		}
		if c.may(ctx, w, Vacuum) && c.inTime(ctx, w, Vacuum, late) {
			c.contain(ctx, w, Vacuum, func() { c.vacuum(ctx, w) })
		}
		if !w.isFolder() && c.may(ctx, w, Checkpoint) && w.checked != w.info.Version {
			c.contain(ctx, w, Checkpoint, func() { c.checkpoint(ctx, w) })
		}
	}
}

// may reports whether an action is due and allowed.
func (c *cycle) may(ctx context.Context, w *watchedTable, action Action) bool {
	if ctx.Err() != nil || c.Now().Before(w.state(action).due) {
		return false
	}
	reason := w.forbids(action)
	if reason != "" {
		w.state(action).succeed(c.Now())
		c.record(ctx, w, Decision{Action: action, Outcome: Skipped, Reason: reason}, nil)
	}
	return reason == ""
}

// mayReplace is may for an action whose commit touches existing files.
func (c *cycle) mayReplace(ctx context.Context, w *watchedTable, action Action) bool {
	if !c.may(ctx, w, action) {
		return false
	}
	reason := w.holds(c.Now())
	if reason != "" {
		c.record(ctx, w, Decision{Action: action, Outcome: Held, Reason: reason}, nil)
	}
	return reason == ""
}

func (c *cycle) inTime(ctx context.Context, w *watchedTable, action Action, late bool) bool {
	if late {
		c.record(ctx, w,
			Decision{Action: action, Outcome: Deferred, Reason: "the budget of " + c.Budget.String() + " is spent"}, nil)
	}
	return !late
}

// permits asks the format's gate. A table that has, say, switched off the deletion of files is not at fault.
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
	w.scanned = true
	return err == nil
}

// conclude records a chore, and schedules the next.
func (c *cycle) recordAndReschedule(ctx context.Context, w *watchedTable, d Decision, err error) {
	if err == nil {
		w.state(d.Action).succeed(c.nextRound(w.config.vacuumEvery))
	}
	c.record(ctx, w, d, err)
}

// nextRound returns the end of the current period, counted from the service's start.
// Tables so fall due together, and share one reading of the lake's claims.
func (c *cycle) nextRound(period time.Duration) time.Time {
	return c.started.Add(c.Now().Sub(c.started).Truncate(period) + period)
}

func (c *cycle) analyze(ctx context.Context, w *watchedTable) {
	analyzer, ok := w.table.(table.Logged)
	if !ok || !c.permits(ctx, w, Analyze, table.Analyze) {
		return
	}
	part := &rationed{Logged: analyzer, ward: w, allowance: c.allowance}
	r, err := analyze.Run(ctx, part, analyze.Options{DryRun: c.DryRun, Progress: c.progress})
	d := Decision{
		Action:  Analyze,
		Outcome: Done,
		Reason:  "without statistics, readers cannot skip them",
		Work:    Work{FilesAnalyzed: r.FilesAnalyzed},
	}
	switch {
	case r.FilesAnalyzed > 0:
	case part.overBudget:
		d.Outcome = Deferred
		d.Reason = "the budget of " + c.Budget.String() + " is spent"
	default:
		d.Outcome = Needless
		d.Reason = "no file that is there to stay lacks statistics"
	}
	if part.overBudget {
		c.record(ctx, w, d, err)
	} else {
		c.recordAndReschedule(ctx, w, d, err)
	}
}

// rationed is a table that offers for analysis only the files that are worth it, within the budget.
type rationed struct {
	table.Logged
	ward       *watchedTable
	allowance  *allowance
	overBudget bool
}

func (r *rationed) MissingStats(ctx context.Context) ([]table.File, string, error) {
	files, base, err := r.Logged.MissingStats(ctx)
	return slices.DeleteFunc(files, func(f table.File) bool {
		if r.ward.willMerge(&f) || r.allowance.Bytes > 0 && f.Size > r.allowance.Bytes {
			return true
		}
		if f.Size > r.allowance.bytes {
			r.overBudget = true
			return true
		}
		r.allowance.bytes -= f.Size
		return false
	}), base, err
}

// willMerge reports whether a file is small and in a partition that has yet to settle.
func (f *follower) willMerge(file *table.File) bool {
	o := f.partitions[file.Partition.Key]
	return o != nil && file.Size < f.target/2 && o.smallFiles > 1 && (o.stale || o.settling || !o.quiet.IsZero())
}

func (c *cycle) checkpoint(ctx context.Context, w *watchedTable) {
	log, ok := w.table.(table.Logged)
	if !ok {
		return
	}
	reason, err := log.CheckpointDue(ctx)
	written := reason != ""
	if written && !c.DryRun {
		written, err = log.Checkpoint(ctx)
	}
	d := Decision{Action: Checkpoint, Outcome: Needless, Reason: "the metadata is quick to read"}
	if written {
		d.Outcome = Done
		d.Reason = reason
		d.Checkpoints = 1
	}
	if err == nil {
		w.checked = w.info.Version
		w.state(Checkpoint).succeed(c.Now())
	}
	c.record(ctx, w, d, err)
}
