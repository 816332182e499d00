package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// Collect commits one attempt at each task of a plan. Tasks that are already in
// the table are passed over, so it may be called again with more reports, or the same.
func Collect(ctx context.Context, t table.Table, f *PlanFile, reports []Report, dryRun bool) (*Result, error) {
	attempts, err := f.attempts(reports)
	if err != nil {
		return nil, err
	}
	s := newSession(t)
	s.sharedOutput = true
	s.toCopy = f.Out != ""
	s.run = table.Run{ID: f.ID}
	s.describe(&f.Plan)
	if !dryRun {
		if err := s.recover(ctx); err != nil {
			return nil, err
		}
	}
	live, err := f.inspect(ctx, t)
	if err != nil {
		return nil, err
	}
	s.onCommit = func(winner attempt) { s.deleteOutput(ctx, rivals(winner, attempts[winner.task])) }
	var missing []int
	for i := 0; i < len(f.Tasks) && s.stopped == nil; i++ {
		candidates := attempts[&f.Tasks[i]]
		switch {
		case candidates == nil:
			missing = append(missing, f.indexes[i])
		case slices.ContainsFunc(candidates, func(a attempt) bool { return f.landed(a, live) }):
			s.result.TasksDoneBefore++
		case f.Tasks[i].Moves && f.Tasks[i].Into == nil:
			s.lost = append(s.lost, attempt{task: &f.Tasks[i], err: errCannotMove})
		case dryRun:
			s.record(&f.Plan, candidates[0])
		default:
			s.accept(ctx, &f.Plan, firstIntact(ctx, t, candidates))
		}
	}
	if missing != nil {
		s.result.TasksMissing = missing
		s.incomplete = fmt.Errorf("there is no result for %s, such as task %d; run them and commit again",
			units.Plural(len(missing), "task"), missing[0])
	}
	if dryRun {
		return &s.result, s.incomplete
	}
	s.commit(ctx, &f.Plan)
	return s.finish(ctx)
}

// attempts sorts the reports by task.
func (f *PlanFile) attempts(reports []Report) (map[*plan.Task][]attempt, error) {
	if len(f.Tasks) != f.TaskCount {
		return nil, failure.Usagef("the plan holds %d of its %d tasks; commit with the whole plan",
			len(f.Tasks), f.TaskCount)
	}
	attempts := map[*plan.Task][]attempt{}
	for _, report := range reports {
		if report.Plan != f.ID {
			return nil, failure.Usagef("a result belongs to the plan %q, not to %q; give each plan its own folder of results",
				report.Plan, f.ID)
		}
		for _, r := range report.Tasks {
			if r.Task < 0 || r.Task >= len(f.Tasks) {
				return nil, failure.Usagef("there is a result for task %d, which the plan does not have", r.Task)
			}
			a, err := r.attempt(&f.Tasks[r.Task])
			if err != nil {
				return nil, failure.Refusef("the result of task %d is wrong, so nothing was committed: %w; run the task again",
					r.Task, err)
			}
			attempts[a.task] = append(attempts[a.task], a)
		}
	}
	return attempts, nil
}

// inspect checks that t is still the planned table, resolves the moves, and returns its liveNames.
func (f *PlanFile) inspect(ctx context.Context, t table.Table) (map[string]bool, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if snapshot.Info().ID != f.TableID {
		return nil, failure.Refusef("%s is not the table that was planned: another has taken its place; plan again",
			f.Table)
	}
	if err := snapshot.Permit(ctx, table.Compact); err != nil {
		return nil, err
	}
	if err := f.checkDefaults(ctx, snapshot); err != nil {
		return nil, err
	}
	if err := f.resolveMoves(ctx, t, snapshot); err != nil {
		return nil, err
	}
	return f.liveNames(ctx, snapshot)
}

// landed reports whether the table already shows the attempt.
func (p *Plan) landed(a attempt, live map[string]bool) bool {
	if len(a.Added) > 0 {
		return live[p.outputName(a.Added[0].Path)]
	}
	return len(a.Removed) > 0 && !slices.ContainsFunc(a.Removed, func(f table.File) bool { return live[f.Path] })
}

// firstIntact picks an attempt whose files are all there. The last is not checked here, since the commit does that.
func firstIntact(ctx context.Context, t table.Table, candidates []attempt) attempt {
	last := len(candidates) - 1
	for _, a := range candidates[:last] {
		if table.CheckOutputs(ctx, t.Store(), a.Added) == nil {
			return a
		}
	}
	return candidates[last]
}

// rivals returns the other attempts at a task that has just been committed, whose output can be deleted.
// They replace a file that the winner removed, so they never landed and never can.
func rivals(winner attempt, all []attempt) []attempt {
	return slices.DeleteFunc(slices.Clone(all), func(other attempt) bool {
		sharesOutput := slices.ContainsFunc(other.Added, func(file table.NewFile) bool {
			return slices.ContainsFunc(winner.Added, func(own table.NewFile) bool { return own.Path == file.Path })
		})
		return sharesOutput || len(other.Removed) == 0 || other.Removed[0].Path != winner.Removed[0].Path
	})
}
