package auto

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

const (
	// maxPasses bounds how often a cycle returns to a table, to merge the tails of tasks or redo lost ones.
	maxPasses = 3
	// maxRankedFiles bounds the memory of plans. Past it, they are worked off before more tables are planned.
	maxRankedFiles = 1_000_000
)

// compact plans every table, and does the best jobs first.
func (c *cycle) compact(ctx context.Context) {
	wards := slices.DeleteFunc(slices.Clone(c.watched), func(w *watchedTable) bool { return !w.active })
	for pass := range maxPasses {
		var jobs []job
		var again []*watchedTable
		held := 0
		for group := range slices.Chunk(wards, 4*parallelTables) {
			for _, j := range c.planAll(ctx, group, pass) {
				jobs = append(jobs, j)
				held += len(j.Inputs)
			}
			if held >= maxRankedFiles {
				again = append(again, c.carryOut(ctx, jobs)...)
				jobs = nil
				held = 0
			}
		}
		wards = append(again, c.carryOut(ctx, jobs)...)
		if c.DryRun || ctx.Err() != nil {
			return
		}
	}
}

func (c *cycle) planAll(ctx context.Context, wards []*watchedTable, pass int) []job {
	jobs := make([][]job, len(wards))
	inParallel(wards, func(i int, w *watchedTable) {
		if pass > 0 {
			c.follow(ctx, w)
		}
		w.deferredBytes = 0
		if !w.active || !c.mayReplace(ctx, w, Compact) {
			return
		}
		c.contain(ctx, w, Compact, func() { jobs[i] = c.planOne(ctx, w, pass) })
	})
	return slices.Concat(jobs...)
}

func (c *cycle) planOne(ctx context.Context, w *watchedTable, pass int) []job {
	jobs, err := c.plan(ctx, w)
	if err == nil && w.isFolder() {
		jobs, err = c.unclaimed(ctx, w, jobs)
	}
	if err != nil {
		c.record(ctx, w, Decision{Action: Compact}, err)
		return nil
	}
	if len(jobs) == 0 {
		w.state(Compact).succeed(c.Now())
		if pass == 0 {
			c.record(ctx, w, w.idleness(), nil)
		}
	}
	return jobs
}

// plan judges the partitions that may need work.
func (c *cycle) plan(ctx context.Context, w *watchedTable) ([]job, error) {
	now := c.Now()
	whole := w.partitions == nil || !now.Before(w.review)
	if whole {
		w.partitions = nil
		w.review = now.Add(units.Day)
	}
	request := compact.Request{Policy: w.config.layout}
	if w.config.skips(Cluster) {
		request.Policy.Order = table.Order{}
		request.Unordered = true
	}
	due := w.due(now)
	if !whole && len(due) == 0 {
		return nil, nil
	}
	if !whole {
		request.Keep = func(p *table.Partition) bool { return due[p.Key] }
		request.Policy.TargetSize = w.target
	}
	verdicts := map[string]*partitionState{}
	var tasks []plan.Task
	request.Planner = func(files []table.File, base plan.Policy) []plan.Task {
		key := files[0].Partition.Key
		v := w.judge(files, c.Budget.fit(base), now, w.partitions[key] != nil && w.partitions[key].settling)
		verdicts[key] = new(v.partitionState)
		tasks = append(tasks, v.tasks...)
		return nil // The plan would hold on to all the other files.
	}
	w.scanned = true
	p, err := compact.Prepare(ctx, w.table, request)
	if err != nil {
		return nil, err
	}
	if fitted := c.Budget.fit(plan.Policy{TargetSize: p.Target.Size}).TargetSize; fitted < p.Target.Size {
		p.Notes = append(p.Notes,
			fmt.Sprintf("the budget allows files of %s, not the target of %s",
				units.FormatSize(fitted), units.FormatSize(p.Target.Size)))
		p.Target.Size = fitted
	}
	w.remember(p, due, verdicts)
	return w.jobs(p, tasks), nil
}

func (w *watchedTable) jobs(p *compact.Plan, tasks []plan.Task) (jobs []job) {
	for _, task := range tasks {
		if benefit := benefitOf(&task, p.Order); benefit > 0 {
			task.Inputs = slices.Clone(task.Inputs)
			jobs = append(jobs, job{task, w, p, benefit})
		}
	}
	return jobs
}

func (w *watchedTable) idleness() Decision {
	count, mostFiles, quiet := w.hot()
	if count == 0 {
		return Decision{
			Action:  Compact,
			Outcome: Needless,
			Reason:  "no rewrite would pay, at a target size of " + units.FormatSize(w.target),
		}
	}
	return Decision{
		Action:  Compact,
		Outcome: Waiting,
		Reason: fmt.Sprintf("%s written lately, with at most %s of the %d allowed; settling from %s",
			units.Plural(count, "partition"), units.Plural(mostFiles, "small file"), w.maxSmall, clock(quiet)),
	}
}

// carryOut does the jobs that fit in the budget, and returns the tables that had all theirs tried.
func (c *cycle) carryOut(ctx context.Context, jobs []job) (tried []*watchedTable) {
	rank(jobs)
	for _, group := range byTable(jobs) {
		tried = append(tried, group[0].ward)
	}
	var late []job
	for ctx.Err() == nil {
		var round []job
		round, jobs = c.allowance.take(jobs)
		if len(round) == 0 {
			break
		}
		for _, group := range byTable(round) {
			if c.allowance.spent() || ctx.Err() != nil {
				late = append(late, group...)
			} else {
				c.rewrite(ctx, group)
			}
		}
	}
	for _, group := range byTable(append(late, jobs...)) {
		c.putOff(ctx, group)
	}
	return slices.DeleteFunc(tried, func(w *watchedTable) bool { return w.deferredBytes > 0 })
}

// rewrite runs jobs of one table.
func (c *cycle) rewrite(ctx context.Context, jobs []job) {
	w := jobs[0].ward
	p := *jobs[0].plan
	started := c.Now()
	if started.Before(w.state(Compact).due) { // An earlier round failed.
		w.leaveUndone(jobs)
		return
	}
	d := estimate(jobs)
	d.Outcome = Done
	d.Notes = p.Notes
	if c.DryRun {
		c.record(ctx, w, d, nil)
		return
	}
	for _, j := range jobs {
		c.allowance.effort += j.effort()
		p.Tasks = append(p.Tasks, j.Task)
	}
	var r *compact.Result
	err := failure.Catch(func() (err error) {
		r, err = c.Rewrite(ctx, w.table, &p, c.engine())
		return err
	})
	c.allowance.busy += c.Now().Sub(started)
	d.Work = (Work{})
	if r != nil {
		d.Work = Work{
			FilesRemoved: r.FilesRemoved,
			FilesAdded:   r.FilesAdded,
			BytesRemoved: r.BytesRemoved,
			BytesAdded:   r.BytesAdded,
		}
		d.Notes = slices.Concat(r.Warnings, r.Notes)
		if r.Checkpointed {
			d.Checkpoints = 1
		}
	}
	if err != nil {
		w.leaveUndone(jobs)
	} else {
		w.state(Compact).succeed(started)
		if d.FilesRemoved == 0 {
			d.Outcome = Needless
			d.Reason = "the files cannot be merged with one another"
		}
	}
	c.record(ctx, w, d, err)
}

func (c *cycle) putOff(ctx context.Context, jobs []job) {
	w := jobs[0].ward
	d := estimate(jobs)
	w.leaveUndone(jobs)
	w.deferredBytes = d.BytesRemoved
	d.Outcome = Deferred
	d.Reason = "the budget of " + c.Budget.String() + " went to work that pays better"
	if c.Budget.Bytes > 0 &&
		!slices.ContainsFunc(jobs, func(j job) bool { return j.Bytes <= c.Budget.Bytes }) {
		d.Reason = "each task is larger than the whole budget of " + c.Budget.String() + "; raise it"
	}
	if ctx.Err() == nil {
		c.record(ctx, w, d, nil)
	}
}

func (w *watchedTable) leaveUndone(jobs []job) {
	for _, j := range jobs {
		w.partition(j.Partition).stale = true
	}
}
