package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/units"
)

const (
	defaultOrphanAge = 3 * 24 * time.Hour
	// shortestOrphanAge is the least that gives a running write time to commit.
	shortestOrphanAge = 24 * time.Hour
)

// sweep is a vacuum being planned.
type sweep struct {
	*snapshot
	plan   *table.VacuumPlan
	expiry *metadata.Change
	// kept is what stays, and doomed what the plan deletes.
	kept, doomed reach
}

// PlanVacuum implements table.Vacuumer as snapshot expiry plus orphan removal.
func (t *Table) PlanVacuum(ctx context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	r.fromRemoval = true
	orphanAge := max(defaultOrphanAge, r.age())
	if request.Retain != nil {
		if *request.Retain < r.age() && !request.AllowShort {
			return nil, failure.Refusef("%s: a retention of %s is below the table's own, %s (%s), and could break running readers and writers; confirm with --allow-short-retention",
				t.name, units.FormatDuration(*request.Retain), units.FormatDuration(r.age()), snapshotAgeProperty)
		}
		r.cutoff = request.Now.Add(-*request.Retain).UnixMilli()
		if orphanAge = *request.Retain; !request.AllowShort {
			orphanAge = max(defaultOrphanAge, orphanAge)
		}
	}
	w, err := s.planExpiry(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := w.addOrphans(ctx, s.Location, request.Now.Add(-orphanAge)); errors.Is(err, errShared) {
		w.plan.Notes = append(w.plan.Notes, err.Error())
	} else if err != nil {
		return nil, err
	}
	return w.finish(r), nil
}

// PlanExpiry implements table.Expirer.
func (t *Table) PlanExpiry(ctx context.Context, request table.ExpiryRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	r.minSnapshots, r.named = cmp.Or(request.RetainLast, r.minSnapshots), request.SnapshotIDs
	if !request.OlderThan.IsZero() {
		r.cutoff = request.OlderThan.UnixMilli()
	}
	w, err := s.planExpiry(ctx, r)
	if err != nil {
		return nil, err
	}
	return w.finish(r), nil
}

// PlanOrphans implements table.Expirer.
func (t *Table) PlanOrphans(ctx context.Context, request table.OrphanRequest) (*table.VacuumPlan, error) {
	s, r, err := t.beginVacuum(ctx, request.Now)
	if err != nil {
		return nil, err
	}
	cutoff, dir := cmp.Or(request.OlderThan, request.Now.Add(-defaultOrphanAge)), cmp.Or(request.Location, s.Location)
	if request.Now.Sub(cutoff) < shortestOrphanAge && !request.AllowShort {
		return nil, failure.Refusef("%s: files under a day old may belong to a write that has yet to commit; give an earlier older_than, or confirm with --allow-short-retention", t.name)
	} else if !within(dir, s.Location) {
		return nil, failure.Refusef("%s: %s is outside the table's location, %s, and may hold other tables' files", t.name, dir, s.Location)
	}
	r.cutoff = cutoff.UnixMilli()
	w, err := s.newSweep(ctx, &metadata.Change{})
	if err == nil {
		err = w.addOrphans(ctx, dir, cutoff)
	}
	if err != nil {
		return nil, err
	}
	return w.finish(r), nil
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

func (s *snapshot) newSweep(ctx context.Context, expiry *metadata.Change) (*sweep, error) {
	kept, err := s.retained(ctx, expiry.RemoveSnapshots, nil)
	return &sweep{s, &table.VacuumPlan{Snapshots: len(expiry.RemoveSnapshots)}, expiry, kept, reach{}}, err
}

func (s *snapshot) planExpiry(ctx context.Context, r retention) (*sweep, error) {
	change, err := s.expiry(r)
	if err != nil {
		return nil, err
	}
	w, err := s.newSweep(ctx, change)
	if err != nil {
		return nil, err
	}
	var expired []*metadata.Snapshot
	for _, id := range change.RemoveSnapshots {
		expired = append(expired, s.Snapshot(id))
	}
	if w.doomed, err = s.gather(ctx, expired, w.kept, true); err != nil {
		return nil, err
	}
	return w, w.vetExpired(ctx)
}

// vetExpired spares imported files, and those that a retained snapshot may know by another path. It fills in sizes.
func (w *sweep) vetExpired(ctx context.Context) error {
	outside := 0
	for key, file := range w.doomed {
		if !within(key, w.Location) && !within(key, w.Dir("data")) && !within(key, w.Dir("metadata")) {
			outside++
			delete(w.doomed, key)
		} else if file.size < 0 {
			entry, err := w.store.Stat(ctx, file.path)
			if file.size = entry.Size; errors.Is(err, fs.ErrNotExist) {
				delete(w.doomed, key)
			} else if w.doomed[key] = file; err != nil {
				return err
			}
		}
	}
	if outside > 0 {
		w.plan.Notes = append(w.plan.Notes, fmt.Sprintf("left %s outside the table's folders that only expired snapshots used", units.Plural(outside, "file")))
	}
	return w.checkSpellings(w.doomed)
}

func within(path, dir string) bool {
	return strings.HasPrefix(store.Canonical(path)+"/", strings.TrimSuffix(store.Canonical(dir), "/")+"/")
}

func (w *sweep) finish(r retention) *table.VacuumPlan {
	for _, file := range w.doomed {
		if entry := (store.Entry{Path: file.path, Size: file.size}); file.metadata {
			w.plan.Log = append(w.plan.Log, entry)
		} else {
			w.plan.Data = append(w.plan.Data, entry)
		}
	}
	for _, entries := range [][]store.Entry{w.plan.Data, w.plan.Log} {
		slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	w.plan.Retention = r.age()
	w.plan.Prepare = func(ctx context.Context) error {
		if err := w.owner.expire(ctx, r, w.expiry); err != nil {
			return err
		}
		return w.recheck(ctx)
	}
	return w.plan
}

// recheck makes sure that the table as it is now refers to nothing that the plan deletes.
func (w *sweep) recheck(ctx context.Context) error {
	s, err := w.owner.permitted(ctx, table.Vacuum)
	if err != nil {
		return err
	}
	since, err := s.retained(ctx, nil, w.kept)
	for key, file := range since {
		if _, doomed := w.doomed[key]; doomed {
			return failure.Conflictf("%s: another writer has put %s to use; nothing was deleted, so run again", w.owner.name, file.path)
		}
	}
	return err
}
