package auto

import (
	"context"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/vacuum"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// blindRetries is how often in a period a vacuum is tried while some table cannot be read. Each try lists the lake.
const blindRetries = 4

func (c *cycle) vacuum(ctx context.Context, w *watchedTable) {
	// A folder's gate would list it, and is about swapping files.
	if !w.isFolder() && !c.permits(ctx, w, Vacuum, table.Vacuum) {
		return
	}
	p, err := w.planVacuum(ctx, c.Now())
	if err != nil {
		c.record(ctx, w, Decision{Action: Vacuum}, err)
		return
	}
	retention := "the retention of " + units.FormatDuration(p.Retention)
	if vacuum.Preview(p) == (vacuum.Result{}) {
		d := Decision{Action: Vacuum, Outcome: Needless, Reason: "nothing is past " + retention, Notes: notesOf(p)}
		c.recordAndReschedule(ctx, w, d, nil)
		return
	}
	claims, err := c.claims(ctx)
	if err != nil {
		w.state(Vacuum).minBackOff = w.config.vacuumEvery / blindRetries
		c.record(ctx, w, Decision{Action: Vacuum}, blind(w, err))
		return
	}
	withheld := claims.Withhold(w.holder(), p)
	if withheld > 0 && len(p.Data)+len(p.Log) == 0 {
		// Snapshots stay too, since they are the record of which files to delete once the others let go.
		reason := "others need all that is past " + retention
		c.recordAndReschedule(ctx, w, Decision{Action: Vacuum, Outcome: Held, Reason: reason, Notes: notesOf(p)}, nil)
		return
	}
	r := vacuum.Preview(p)
	if !c.DryRun {
		r, err = vacuum.Execute(ctx, w.table, p, c.progress)
	}
	work := Work{FilesDeleted: r.FilesDeleted, BytesDeleted: r.BytesDeleted}
	work.SnapshotsExpired = int64(r.SnapshotsExpired)
	d := Decision{Action: Vacuum, Outcome: Done, Reason: "past " + retention, Work: work, Notes: notesOf(p)}
	c.recordAndReschedule(ctx, w, d, err)
}

// notesOf says what a plan leaves alone.
func notesOf(p *table.VacuumPlan) []string {
	if p.Unknown.Files == 0 {
		return p.Notes
	}
	return append(p.Notes, "left "+p.Unknown.String()+", because what is not recognised may not be the table's")
}

// planVacuum keeps the longer of the table's retention and the rule's. Whatever
// they say it spares new files, which a running write may be about to commit.
func (w *watchedTable) planVacuum(ctx context.Context, now time.Time) (*table.VacuumPlan, error) {
	p, err := w.table.PlanVacuum(ctx, table.VacuumRequest{Now: now})
	if err == nil && p.Retention < w.config.retain {
		p, err = w.table.PlanVacuum(ctx, table.VacuumRequest{Now: now, Retain: &w.config.retain})
	}
	if err != nil {
		return nil, err
	}
	newest := now.Add(-w.config.minFileAge)
	p.Data = slices.DeleteFunc(p.Data, func(file store.Entry) bool { return file.Modified.After(newest) })
	return p, nil
}
