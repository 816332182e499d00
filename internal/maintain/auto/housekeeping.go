package auto

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/maintain/analyze"
	"github.com/desilt/desilt/internal/table"
)

// housekeep analyzes, vacuums and checkpoints. It follows compaction, which gives many files their statistics anyway.
func (c *cycle) housekeep(ctx context.Context) {
	tables := c.activeTables()
	slices.SortStableFunc(tables, func(a, b *watchedTable) int {
		return a.state(Vacuum).due.Compare(b.state(Vacuum).due)
	})
	for i, w := range tables {
		// The first table has its turn even if time is up, so that compaction cannot starve housekeeping.
		// For the same reason, the time spent on reading the lake's claims does not count.
		late := i > 0 && c.remaining.timeLeft() <= -c.claimsTime
		run := func(action Action, work func(context.Context, *watchedTable)) {
			if late {
				c.record(ctx, w, c.budgetSpent(action), nil)
			} else {
				c.catchPanic(ctx, w, action, func() { work(ctx, w) })
			}
		}
		if !w.isFolder() && c.mayReplace(ctx, w, Analyze) {
			run(Analyze, c.analyze)
		}
		if c.may(ctx, w, Vacuum) {
			run(Vacuum, c.vacuum)
		}
		if !w.isFolder() && c.may(ctx, w, Checkpoint) && w.checkedVersion != w.info.Version {
			c.catchPanic(ctx, w, Checkpoint, func() { c.checkpoint(ctx, w) })
		}
	}
}

func (c *cycle) budgetSpent(action Action) Decision {
	return Decision{Action: action, Outcome: Deferred, Reason: "the budget of " + c.Budget.String() + " is spent"}
}

// analyze gives statistics to the files that will stay, as far as the budget goes.
func (c *cycle) analyze(ctx context.Context, w *watchedTable) {
	_, logged := w.table.(table.Logged)
	if !logged || !c.permits(ctx, w, Analyze, table.Analyze) {
		return
	}
	overBudget := false
	keep := func(file *table.File) bool {
		if w.willMerge(file) || !c.Budget.couldAfford(file.Size) {
			return false
		}
		if file.Size > c.remaining.bytes {
			overBudget = true
			return false
		}
		c.remaining.bytes -= file.Size
		return true
	}
	result, err := analyze.Run(ctx, w.table, analyze.Options{DryRun: c.DryRun, Keep: keep, Progress: c.progress})

	d := Decision{Action: Analyze, Outcome: Needless, Reason: "no file that is there to stay lacks statistics"}
	if result.FilesAnalyzed > 0 {
		d.Outcome = Done
		d.Reason = "without statistics, readers cannot skip them"
		d.FilesAnalyzed = result.FilesAnalyzed
	} else if overBudget {
		d = c.budgetSpent(Analyze)
	}
	if overBudget {
		c.record(ctx, w, d, err) // It stays due, so the next cycle goes on.
	} else {
		c.recordAndReschedule(ctx, w, d, err)
	}
}

func (c *cycle) checkpoint(ctx context.Context, w *watchedTable) {
	logged, ok := w.table.(table.Logged)
	if !ok {
		return
	}
	reason, err := logged.CheckpointDue(ctx)
	written := reason != ""
	if written && !c.DryRun {
		written, err = logged.Checkpoint(ctx)
	}
	d := Decision{Action: Checkpoint, Outcome: Needless, Reason: "the metadata is quick to read"}
	if written {
		d.Outcome = Done
		d.Reason = reason
		d.Checkpoints = 1
	}
	if err == nil {
		w.checkedVersion = w.info.Version
		w.state(Checkpoint).succeed(c.Now())
	}
	c.record(ctx, w, d, err)
}
