package auto

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

// maxPasses is how often a cycle plans one table at most.
const maxPasses = 3

// compact plans every table, and does the best jobs first.
func (c *cycle) compact(ctx context.Context) {
	err := compact.Drive(ctx, bestFirst{c}, c.activeTables(), maxPasses)
	c.reportCycleError(ctx, Compact, err)
}

// bestFirst is the compact.Strategy of a cycle. It plans what pays now, and spends the budget on what pays best.
type bestFirst struct{ *cycle }

func (c bestFirst) Plan(ctx context.Context, w *watchedTable, pass int) *compact.Plan {
	if pass > 0 {
		c.follow(ctx, w)
	}
	w.deferredBytes = 0
	w.missedGap = false
	if !w.active || !c.mayReplace(ctx, w, Compact) {
		return nil
	}
	var p *compact.Plan
	c.catchPanic(ctx, w, Compact, func() { p = c.planTable(ctx, w, pass) })
	return p
}

// planTable returns a plan with tasks, or records why there is none.
func (c *cycle) planTable(ctx context.Context, w *watchedTable, pass int) *compact.Plan {
	p, err := c.planDuePartitions(ctx, w)
	if p != nil && w.isFolder() {
		err = c.dropClaimedTasks(ctx, w, p)
	}
	if err != nil {
		c.record(ctx, w, Decision{Action: Compact}, err)
		return nil
	}
	if p == nil {
		w.state(Compact).succeed(c.Now())
		if pass == 0 {
			c.record(ctx, w, w.whyNoWork(), nil)
		}
	}
	return p
}

// planDuePartitions scans and plans the partitions that may need work. It returns nil if none does.
func (c *cycle) planDuePartitions(ctx context.Context, w *watchedTable) (*compact.Plan, error) {
	now := c.Now()
	request := compact.Request{Where: w.config.where, Policy: w.config.layout}
	if w.config.skips(Cluster) {
		request.Policy.Order = table.Order{}
		request.Unordered = true
	}
	var due map[string]bool
	if w.partitions == nil || !now.Before(w.nextFullScan) {
		w.partitions = nil
		w.nextFullScan = now.Add(units.Day)
	} else {
		due = w.duePartitions(now)
		if len(due) == 0 {
			return nil, nil
		}
		request.Keep = func(p *table.Partition) bool { return due[p.Key] }
		request.Policy.TargetSize = w.target
	}
	w.needsReopen = true
	inventory, err := compact.Scan(ctx, w.table, request)
	if err != nil {
		return nil, err
	}
	moves, err := inventory.TakeMoves(ctx, w.table, c.Budget.fit(inventory.Policy))
	if err != nil {
		return nil, err
	}
	p, states := w.plan(inventory, c.Budget, now)
	p.Add(moves)
	w.remember(p, due, states)
	if len(p.Tasks) == 0 {
		return nil, nil
	}
	return p, nil
}

// whyNoWork is the decision about a table whose plan has no tasks.
func (w *watchedTable) whyNoWork() Decision {
	count, mostFiles, firstQuiet := w.hotPartitions()
	if count == 0 {
		reason := "no rewrite would pay, at a target size of " + units.FormatSize(w.target)
		return Decision{Action: Compact, Outcome: Needless, Reason: reason}
	}
	reason := fmt.Sprintf("%s written lately, with at most %s of the %d allowed; settling from %s",
		units.Plural(count, "partition"), units.Plural(mostFiles, "small file"), w.maxSmall, formatTime(firstQuiet))
	return Decision{Action: Compact, Outcome: Waiting, Reason: reason}
}

// Execute does the jobs that fit in the budget. A table is planned again unless some of its jobs were deferred or held.
func (c bestFirst) Execute(ctx context.Context, plans []compact.Planned[*watchedTable]) []*watchedTable {
	jobs := rankedJobs(plans)
	var tables []*watchedTable
	for _, group := range byTable(jobs) {
		tables = append(tables, group[0].table)
	}
	unaffordable := c.runWithinBudget(ctx, jobs)
	for _, group := range byTable(unaffordable) {
		c.deferJobs(ctx, group)
	}
	if c.DryRun || ctx.Err() != nil {
		return nil
	}
	return slices.DeleteFunc(tables, func(w *watchedTable) bool { return w.deferredBytes > 0 || w.missedGap })
}

// runWithinBudget runs ranked jobs in rounds, and returns those that it did not start.
func (c *cycle) runWithinBudget(ctx context.Context, jobs []job) []job {
	var tooLate []job
	for ctx.Err() == nil {
		round, rest := c.remaining.nextRound(jobs)
		jobs = rest
		if len(round) == 0 {
			break
		}
		for _, group := range byTable(round) {
			if c.remaining.outOfTime() || ctx.Err() != nil {
				tooLate = append(tooLate, group...)
			} else {
				c.runJobs(ctx, group)
			}
		}
	}
	return append(tooLate, jobs...)
}

// runJobs rewrites and commits jobs of one table.
func (c *cycle) runJobs(ctx context.Context, jobs []job) {
	w := jobs[0].table
	started := c.Now()
	if started.Before(w.state(Compact).due) || w.missedGap { // An earlier round failed, or was held.
		w.markStale(jobs)
		return
	}
	p := *jobs[0].plan
	d := estimate(jobs)
	d.Outcome = Done
	d.Notes = p.Notes
	if c.DryRun {
		c.record(ctx, w, d, nil)
		return
	}

	p.Tasks = make([]plan.Task, len(jobs))
	for i, j := range jobs {
		p.Tasks[i] = j.Task
		c.remaining.effortDone += j.effort()
	}
	options := c.engineOptions()
	options.Gate = c.gateFor(w)
	var result *compact.Result
	err := failure.Catch(func() (err error) {
		result, err = c.Rewrite(ctx, w.table, &p, options)
		return err
	})
	c.remaining.effortTime += c.Now().Sub(started)

	d.Work = workOf(result)
	if result != nil {
		d.Notes = slices.Concat(result.Warnings, result.Notes)
	}
	if errors.Is(err, rhythm.ErrNoGap) && (result == nil || result.TasksFailed == 0) {
		w.markStale(jobs)
		w.missedGap = true
		d.Outcome = Held
		d.Reason = err.Error()
		c.record(ctx, w, d, nil)
		return
	}
	if err != nil {
		w.markStale(jobs)
		c.record(ctx, w, d, err)
		return
	}
	w.state(Compact).succeed(started)
	if d.FilesRemoved == 0 {
		d.Outcome = Needless
		d.Reason = "the files cannot be merged with one another"
	}
	c.record(ctx, w, d, nil)
}

func workOf(result *compact.Result) Work {
	if result == nil {
		return Work{}
	}
	work := Work{
		FilesRemoved: result.FilesRemoved,
		FilesAdded:   result.FilesAdded,
		BytesRemoved: result.BytesRemoved,
		BytesAdded:   result.BytesAdded,
	}
	if result.Checkpointed {
		work.Checkpoints = 1
	}
	return work
}

// deferJobs leaves jobs of one table to a later cycle.
func (c *cycle) deferJobs(ctx context.Context, jobs []job) {
	w := jobs[0].table
	w.markStale(jobs)
	d := estimate(jobs)
	w.deferredBytes = d.BytesRemoved
	d.Outcome = Deferred
	d.Reason = "the budget of " + c.Budget.String() + " went to work that pays better"
	if !slices.ContainsFunc(jobs, func(j job) bool { return c.Budget.couldAfford(j.Bytes) }) {
		d.Reason = "each task is larger than the whole budget of " + c.Budget.String() + "; raise it"
	}
	if ctx.Err() == nil {
		c.record(ctx, w, d, nil)
	}
}

// markStale has the partitions of jobs that were not done planned again.
func (w *watchedTable) markStale(jobs []job) {
	for _, j := range jobs {
		w.partition(j.Partition).stale = true
		if j.Moves { // Its inputs are in other partitions.
			w.nextFullScan = time.Time{}
		}
	}
}
