package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

// vacuum tells a sweep what the log says of each file.
type vacuum struct {
	*snapshot
	files  *sweep.Sweep
	cutoff time.Time
	// checked is the newest version whose files are kept.
	checked int64
}

// PlanVacuum implements table.Table.
func (t *Table) PlanVacuum(ctx context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.Permit(ctx, table.Vacuum); err != nil {
		return nil, err
	}
	retention, err := s.retention(request)
	if err != nil {
		return nil, err
	}
	v := &vacuum{snapshot: s, cutoff: request.Now.Add(-retention), checked: s.version}
	v.files, err = sweep.List(ctx, sweep.Options{
		Table: t.location, Store: t.store, Root: t.location, Log: logFolder, Places: s.places(),
		Cutoff: v.cutoff, UnknownFiles: request.UnknownFiles,
	})
	if err != nil {
		return nil, err
	}
	if err := v.keepReferenced(ctx, retention); err != nil {
		return nil, err
	}
	if err := v.keepNewer(ctx); err != nil {
		return nil, err
	}
	if err := v.recordOlderRemovals(ctx); err != nil {
		return nil, err
	}
	plan := &table.VacuumPlan{Retention: retention, Prepare: v.confirm}
	if s.isShort(retention) {
		v.announce(plan)
	}
	if err := v.files.Decide(plan); err != nil {
		return nil, err
	}
	return plan, s.planLogCleanup(ctx, request.Now, plan)
}

func (v *vacuum) confirm(ctx context.Context) error {
	if err := v.keepNewer(ctx); err != nil {
		return err
	}
	return v.files.Confirm()
}

func (s *snapshot) retention(request table.VacuumRequest) (time.Duration, error) {
	own, err := s.duration(fileRetentionProperty, defaultFileRetention)
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot vacuum %s: %w", s.table.location, err)
	case request.Retain == nil:
		return own, nil
	case *request.Retain < own && !request.AllowShort:
		return 0, failure.Refusef(
			"%s keeps removed files for %s, and a retention of %s can break running queries, writers and time travel; "+
				"if there are none, add --allow-short-retention",
			s.table.location,
			units.FormatDuration(own),
			units.FormatDuration(*request.Retain),
		)
	}
	return *request.Retain, nil
}

// keepReferenced keeps the live files, and those removed after the cutoff.
func (v *vacuum) keepReferenced(ctx context.Context, retention time.Duration) error {
	var live int64
	err := v.replay(ctx, needs{paths: true, tombstones: true}, func(a *fileAction) error {
		if !a.remove {
			live++
		}
		return v.recordAction(a)
	})
	if err == nil {
		err = v.checkChecksum(ctx, live)
	}
	if err == nil && v.checkpoint.metadata != nil {
		err = v.extendRetention(ctx, retention)
	}
	return err
}

// checkChecksum compares with the count that Spark records, which shows a commit cut short at the end of a line.
func (v *vacuum) checkChecksum(ctx context.Context, live int64) error {
	path := v.table.logPath(versionPrefix(v.version) + ".crc")
	data, err := store.ReadAll(ctx, v.table.store, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if recorded := lookupCount(data, "numFiles"); recorded >= 0 && recorded != live {
		return v.refuse("its log lists %d files where %s records %d; restore the damaged log file", live, path, recorded)
	}
	return nil
}

// extendRetention reads older commits if the checkpoint has dropped removals that the retention covers.
func (v *vacuum) extendRetention(ctx context.Context, retention time.Duration) error {
	atCheckpoint := &definition{metadata: v.checkpoint.metadata}
	remembered, err := atCheckpoint.duration(fileRetentionProperty, defaultFileRetention)
	written := time.Unix(0, v.checkpoint.parts[0].modified)
	remembersEnough := retention <= remembered || v.cutoff.After(written.Add(-remembered))
	if err == nil && remembersEnough {
		return nil
	}
	l, err := v.table.listLog(ctx, 0)
	if err != nil {
		return err
	}
	for version := v.checkpoint.version; version >= 0; version-- {
		file, found := l.commits[version]
		if !found {
			return v.refuse("its log no longer shows what was removed %s ago; use a shorter retention, or wait",
				units.FormatDuration(retention))
		}
		var h header
		err := v.table.readJSON(ctx, file, false, func(b *block) error {
			h.merge(&b.header)
			return v.recordRemovals(b)
		})
		if err != nil {
			return err
		}
		// The writer's clock and the store's must both place the commit before the cutoff.
		if commitTime(h.commitInfo, file).Before(v.cutoff) && time.Unix(0, file.modified).Before(v.cutoff) {
			return nil
		}
	}
	return nil
}

// recordAction tells the sweep whether a file is live, was removed after the cutoff, or was removed before it.
func (v *vacuum) recordAction(a *fileAction) error {
	switch {
	case !a.remove:
		return v.table.eachPath(a, v.files.Require)
	case a.time > v.cutoff.UnixMilli():
		return v.table.eachPath(a, v.files.Keep)
	}
	v.files.Removed(v.table.pathOf(v.table.nameOf(a.path)), a.size)
	// A vector that cannot be located is only left behind.
	if vectorPath, _ := v.table.vectorPath(a); vectorPath != "" {
		v.files.Removed(vectorPath, -1)
	}
	return nil
}

// recordOlderRemovals reads the commits before the checkpoint, which has dropped old removals. It does so only
// if some data file is not recognised by its name, as those of a table that was converted to Delta are not.
func (v *vacuum) recordOlderRemovals(ctx context.Context) error {
	if v.checkpoint.metadata == nil || !slices.ContainsFunc(v.files.Unknown(), mayBeData) {
		return nil
	}
	l, err := v.table.listLog(ctx, 0)
	if err != nil {
		return err
	}
	var older []logFile
	for version, file := range l.commits {
		if version <= v.checkpoint.version {
			older = append(older, file)
		}
	}
	var mu sync.Mutex
	return v.table.eachRead(ctx, len(older), func(ctx context.Context, i int) error {
		err := v.table.readJSON(ctx, older[i], false, func(b *block) error {
			mu.Lock()
			defer mu.Unlock()
			return v.recordRemovals(b)
		})
		if errors.Is(err, fs.ErrNotExist) { // A writer has cleaned up the log.
			return nil
		}
		return err
	})
}

// mayBeData allows for Hive's names, such as 000000_0, which have no extension.
func mayBeData(entry store.Entry) bool {
	_, name := store.Split(entry.Path)
	return strings.Contains(name, ".parq") || strings.Contains(name, "_") && !strings.Contains(name, ".")
}

func (v *vacuum) recordRemovals(b *block) error {
	for i := range b.files {
		if !b.files[i].remove {
			continue
		}
		if err := v.recordAction(&b.files[i]); err != nil {
			return err
		}
	}
	return nil
}

// keepNewer keeps the files that commits since the last call name.
func (v *vacuum) keepNewer(ctx context.Context) error {
	latest, err := v.table.refresh(ctx)
	if err == nil {
		err = latest.Permit(ctx, table.Vacuum)
	}
	if err != nil {
		return err
	}
	replaced := latest.metadata.ID != v.metadata.ID || latest.version < v.checked
	if replaced || latest.property(fileRetentionProperty) != v.property(fileRetentionProperty) {
		return failure.Conflictf("%s was replaced or changed its retention, so nothing was deleted; run vacuum again",
			v.table.location)
	}
	commits, err := v.table.commitsAfter(ctx, v.checked, latest)
	if err != nil {
		return err
	}
	for _, c := range commits {
		if err := v.table.readJSON(ctx, c.file, false, v.keepAll); err != nil {
			return err
		}
	}
	v.checked = latest.version
	return nil
}

func (v *vacuum) keepAll(b *block) error {
	for i := range b.files {
		err := v.table.eachPath(&b.files[i], func(path string) {
			v.files.Keep(path)
			if b.files[i].remove {
				v.files.Excuse(path)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *vacuum) refuse(format string, args ...any) error {
	return failure.Refusef("nothing was deleted from %s, because %s", v.table.location, fmt.Sprintf(format, args...))
}
