package iceberg

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/sweep"
)

const (
	defaultOrphanAge = 3 * 24 * time.Hour
	// shortestOrphanAge is the least that gives a running write time to commit.
	shortestOrphanAge = 24 * time.Hour
)

// vacuum tells a sweep what the metadata says of each file.
type vacuum struct {
	*snapshot
	retention retention
	expiry    *metadata.Change
	// kept is what the snapshots that stay refer to.
	kept  reach
	files *sweep.Sweep
}

// PlanVacuum implements table.Table as snapshot expiry plus orphan removal.
func (t *Table) PlanVacuum(ctx context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	r.fromRemoval = true
	orphanAge := max(defaultOrphanAge, r.age())
	if request.Retain != nil {
		if *request.Retain < r.age() && !request.AllowShort {
			return nil, failure.Refusef("%s: a retention of %s is below the table's own, %s (%s), "+
				"and could break running readers and writers; confirm with --allow-short-retention",
				t.name, units.FormatDuration(*request.Retain), units.FormatDuration(r.age()), snapshotAgeProperty)
		}
		r.cutoff = request.Now.Add(-*request.Retain).UnixMilli()
		orphanAge = *request.Retain
		if !request.AllowShort {
			orphanAge = max(defaultOrphanAge, orphanAge)
		}
	}
	change, err := s.expiry(r)
	if err != nil {
		return nil, err
	}
	v := &vacuum{snapshot: s, retention: r, expiry: change}
	options := sweep.Options{Cutoff: request.Now.Add(-orphanAge), UnknownFiles: request.UnknownFiles}
	if err := v.listFiles(ctx, options); err != nil {
		return nil, err
	}
	if _, err := v.identifyVersions(ctx); err != nil {
		return nil, err
	}
	return v.plan()
}

// PlanExpiry implements table.Procedures.
func (t *Table) PlanExpiry(ctx context.Context, request table.ExpiryRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	r.minSnapshots = cmp.Or(request.RetainLast, r.minSnapshots)
	r.named = request.SnapshotIDs
	if !request.OlderThan.IsZero() {
		r.cutoff = request.OlderThan.UnixMilli()
	}
	change, err := s.expiry(r)
	if err != nil {
		return nil, err
	}
	v := &vacuum{snapshot: s, retention: r, expiry: change}
	if err := v.listFiles(ctx, sweep.Options{}); err != nil {
		return nil, err
	}
	if err := v.checkVersions(ctx, v.untrackedVersions()); err != nil {
		return nil, err
	}
	return v.plan()
}

// PlanOrphans implements table.Procedures.
func (t *Table) PlanOrphans(ctx context.Context, request table.OrphanRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	cutoff := cmp.Or(request.OlderThan, request.Now.Add(-defaultOrphanAge))
	dir := cmp.Or(request.Location, s.Location)
	if request.Now.Sub(cutoff) < shortestOrphanAge && !request.AllowShort {
		return nil, failure.Refusef("%s: files under a day old may belong to a write that has yet to commit; "+
			"give an earlier older_than, or confirm with --allow-short-retention", t.name)
	}
	if !within(dir, s.Location) {
		return nil, failure.Refusef("%s: %s is outside the table's location, %s, and may hold other tables' files",
			t.name, dir, s.Location)
	}
	r.cutoff = cutoff.UnixMilli()
	v := &vacuum{snapshot: s, retention: r, expiry: &metadata.Change{}}
	options := sweep.Options{Cutoff: cutoff, Within: dir, UnknownFiles: request.UnknownFiles}
	if err := v.listFiles(ctx, options); err != nil {
		return nil, err
	}
	foreign, err := v.identifyVersions(ctx)
	if err != nil {
		return nil, err
	}
	if foreign != "" {
		return nil, failure.Refusef("%s: untracked files were left alone, because %s belongs to another table; "+
			"move or delete that table's files if nothing uses them", t.name, foreign)
	}
	return v.plan()
}

func (t *Table) beginVacuum(ctx context.Context, now time.Time) (*snapshot, retention, error) {
	s, err := t.permitted(ctx, table.Vacuum)
	if err != nil {
		return nil, retention{}, err
	}
	r, err := s.retention(now)
	return s, r, err
}

func (r retention) age() time.Duration {
	return time.Duration(min(r.now-r.cutoff, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// listFiles lists the table's folder, and tells the sweep which files stay and which go with the expiring snapshots.
func (v *vacuum) listFiles(ctx context.Context, options sweep.Options) (err error) {
	v.kept, err = v.retained(ctx, v.expiry.RemoveSnapshots, nil)
	if err != nil {
		return err
	}
	var expiring []*metadata.Snapshot
	for _, id := range v.expiry.RemoveSnapshots {
		expiring = append(expiring, v.Snapshot(id))
	}
	expired, err := v.gather(ctx, expiring, v.kept, true)
	if err != nil {
		return err
	}
	options.Table = v.owner.name
	options.Store = v.store
	options.Root = store.LocalPath(v.Location)
	options.Places = v.places()
	v.files, err = sweep.List(ctx, options)
	if err != nil {
		return err
	}
	for _, file := range v.kept {
		if file.optional {
			v.files.Keep(file.path)
		} else {
			v.files.Require(file.path)
		}
	}
	for _, file := range expired {
		if err := v.files.Expired(ctx, file.path, file.size, file.metadata); err != nil {
			return err
		}
	}
	return nil
}

func within(path, dir string) bool {
	return strings.HasPrefix(store.Canonical(path)+"/", strings.TrimSuffix(store.Canonical(dir), "/")+"/")
}

func (v *vacuum) plan() (*table.VacuumPlan, error) {
	plan := &table.VacuumPlan{Retention: v.retention.age(), Snapshots: len(v.expiry.RemoveSnapshots)}
	plan.Prepare = v.prepare
	if err := v.files.Decide(plan); err != nil {
		return nil, err
	}
	return plan, nil
}

// prepare commits the expiry, and makes sure that the table then refers to nothing that the plan deletes.
func (v *vacuum) prepare(ctx context.Context) error {
	if err := v.owner.expire(ctx, v.retention, v.expiry); err != nil {
		return err
	}
	s, err := v.owner.permitted(ctx, table.Vacuum)
	if err != nil {
		return err
	}
	since, err := s.retained(ctx, nil, v.kept)
	if err != nil {
		return err
	}
	for _, file := range since {
		v.files.Keep(file.path)
	}
	return v.files.Confirm()
}
