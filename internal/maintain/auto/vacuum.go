package auto

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/vacuum"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// unreadableRetries is how often in a period a vacuum is tried while some table cannot be read.
// It is low because each try lists the whole lake.
const unreadableRetries = 4

func (c *cycle) vacuum(ctx context.Context, w *watchedTable) {
	// A folder's gate only decides on swaps, and would list the folder to do so.
	if !w.isFolder() && !c.permits(ctx, w, Vacuum, table.Vacuum) {
		return
	}
	decision := Decision{Action: Vacuum}
	plan, err := w.planVacuum(ctx, c.Now())
	if err != nil {
		c.record(ctx, w, decision, err)
		return
	}
	retention := "the retention of " + units.FormatDuration(plan.Retention)
	if vacuum.Preview(plan) == (vacuum.Result{}) {
		decision.Outcome = Needless
		decision.Reason = "nothing is past " + retention
		decision.Notes = notesOf(plan)
		c.recordAndReschedule(ctx, w, decision, nil)
		return
	}
	claims, err := c.claims(ctx)
	if err != nil {
		w.state(Vacuum).minBackOff = w.config.vacuumEvery / unreadableRetries
		c.record(ctx, w, decision, refuseToDelete(w, err))
		return
	}
	withheld := claims.Withhold(w.holder(), plan)
	decision.Notes = notesOf(plan)
	if withheld > 0 && len(plan.Data)+len(plan.Log) == 0 {
		// Snapshots stay too, since they record which files to delete once the other tables no longer need them.
		decision.Outcome = Held
		decision.Reason = "others need all that is past " + retention
		c.recordAndReschedule(ctx, w, decision, nil)
		return
	}
	result := vacuum.Preview(plan)
	if !c.DryRun {
		result, err = vacuum.Execute(ctx, w.table, plan, c.progress)
	}
	decision.Outcome = Done
	decision.Reason = "past " + retention
	decision.FilesDeleted = result.FilesDeleted
	decision.BytesDeleted = result.BytesDeleted
	decision.SnapshotsExpired = int64(result.SnapshotsExpired)
	c.recordAndReschedule(ctx, w, decision, err)
}

// notesOf says what a plan leaves alone.
func notesOf(plan *table.VacuumPlan) []string {
	if plan.Unknown.Files == 0 {
		return plan.Notes
	}
	return append(plan.Notes, "left "+plan.Unknown.String()+", because what is not recognised may not be the table's")
}

// planVacuum spares new files whatever the retention is, since a running write may be about to commit them.
func (w *watchedTable) planVacuum(ctx context.Context, now time.Time) (*table.VacuumPlan, error) {
	plan, err := planWithLongerRetention(ctx, w.table, now, w.config.retain)
	if err != nil {
		return nil, err
	}
	newest := now.Add(-w.config.minFileAge)
	plan.Data = slices.DeleteFunc(plan.Data, func(file store.Entry) bool { return file.Modified.After(newest) })
	return plan, nil
}

// planWithLongerRetention uses the longer of the rule's retention and the table's own. It tries the
// rule's first: a table refuses one that is too short before it lists anything, so it is listed only once.
func planWithLongerRetention(
	ctx context.Context, t table.Table, now time.Time, retain time.Duration,
) (*table.VacuumPlan, error) {
	if retain == 0 {
		return t.PlanVacuum(ctx, table.VacuumRequest{Now: now})
	}
	plan, refusal := t.PlanVacuum(ctx, table.VacuumRequest{Now: now, Retain: &retain})
	if !errors.Is(refusal, failure.ErrRefused) {
		return plan, refusal
	}
	plan, err := t.PlanVacuum(ctx, table.VacuumRequest{Now: now})
	if err == nil && plan.Retention < retain {
		// The refusal had another cause.
		return nil, refusal
	}
	return plan, err
}
