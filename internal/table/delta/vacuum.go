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
	if err == nil {
		err = s.Permit(ctx, table.Vacuum)
	}
	if err != nil {
		return nil, err
	}
	retention, err := s.retention(request)
	if err != nil {
		return nil, err
	}
	w := &vacuum{snapshot: s, cutoff: request.Now.Add(-retention), checked: s.version}
	w.files, err = sweep.List(ctx, sweep.Options{
		Table: t.location, Store: t.store, Root: t.location, Log: logFolder, Places: s.places(),
		Cutoff: w.cutoff, UnknownFiles: request.UnknownFiles,
	})
	if err != nil {
		return nil, err
	}
	if err := w.keepReferenced(ctx, retention); err != nil {
		return nil, err
	}
	if err := w.keepNewer(ctx); err != nil {
		return nil, err
	}
	if err := w.recallRemovals(ctx); err != nil {
		return nil, err
	}
	plan := &table.VacuumPlan{Retention: retention, Prepare: w.confirm}
	if err := w.files.Decide(plan); err != nil {
		return nil, err
	}
	return plan, s.planLogCleanup(ctx, request.Now, plan)
}

func (w *vacuum) confirm(ctx context.Context) error {
	if err := w.keepNewer(ctx); err != nil {
		return err
	}
	return w.files.Confirm()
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
func (w *vacuum) keepReferenced(ctx context.Context, retention time.Duration) error {
	var live int64
	err := w.replay(ctx, needs{paths: true, tombstones: true}, func(a *fileAction) error {
		if !a.remove {
			live++
		}
		return w.keepAction(a)
	})
	if err == nil {
		err = w.checkChecksum(ctx, live)
	}
	if err == nil && w.checkpoint.metadata != nil {
		err = w.keepForgotten(ctx, retention)
	}
	return err
}

// checkChecksum compares with the count that Spark records, which shows a commit cut short at the end of a line.
func (w *vacuum) checkChecksum(ctx context.Context, live int64) error {
	path := w.table.logPath(versionPrefix(w.version) + ".crc")
	data, err := store.ReadAll(ctx, w.table.store, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if recorded := lookupCount(data, "numFiles"); recorded >= 0 && recorded != live {
		return w.refuse("its log lists %d files where %s records %d; restore the damaged log file", live, path, recorded)
	}
	return nil
}

// keepForgotten reads older commits if the checkpoint has dropped removals that the retention covers.
func (w *vacuum) keepForgotten(ctx context.Context, retention time.Duration) error {
	remembered, err := (&definition{metadata: w.checkpoint.metadata}).duration(fileRetentionProperty,
		defaultFileRetention)
	written := time.Unix(0, w.checkpoint.parts[0].modified)
	if err == nil && (retention <= remembered || w.cutoff.After(written.Add(-remembered))) {
		return nil
	}
	l, err := w.table.listLog(ctx, 0)
	if err != nil {
		return err
	}
	for version := w.checkpoint.version; version >= 0; version-- {
		file, found := l.commits[version]
		if !found {
			return w.refuse("its log no longer shows what was removed %s ago; use a shorter retention, or wait",
				units.FormatDuration(retention))
		}
		var h header
		err := w.table.readJSON(ctx, file, false, func(b *block) error {
			h.merge(&b.header)
			return w.keepRemovals(b)
		})
		if err != nil || commitTime(h.commitInfo, file).Before(w.cutoff) && time.Unix(0, file.modified).Before(w.cutoff) {
			return err
		}
	}
	return nil
}

func (w *vacuum) keepAction(a *fileAction) error {
	switch {
	case !a.remove:
		return w.table.eachPath(a, w.files.Require)
	case a.time > w.cutoff.UnixMilli():
		return w.table.eachPath(a, w.files.Keep)
	}
	w.files.Removed(w.table.pathOf(w.table.nameOf(a.path)), a.size)
	// A vector that cannot be located is only left behind.
	if vectorPath, _ := w.table.vectorPath(a); vectorPath != "" {
		w.files.Removed(vectorPath, -1)
	}
	return nil
}

// recallRemovals reads the commits before the checkpoint, which has dropped old removals. It does so only if
// some data file is unexplained, as those of a converted table are: no Delta writer gave them their names.
func (w *vacuum) recallRemovals(ctx context.Context) error {
	if w.checkpoint.metadata == nil || !slices.ContainsFunc(w.files.Unknown(), mayBeData) {
		return nil
	}
	l, err := w.table.listLog(ctx, 0)
	if err != nil {
		return err
	}
	var older []logFile
	for version, file := range l.commits {
		if version <= w.checkpoint.version {
			older = append(older, file)
		}
	}
	var mu sync.Mutex
	return w.table.eachRead(ctx, len(older), func(ctx context.Context, i int) error {
		err := w.table.readJSON(ctx, older[i], false, func(b *block) error {
			mu.Lock()
			defer mu.Unlock()
			return w.keepRemovals(b)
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

func (w *vacuum) keepRemovals(b *block) error {
	for i := range b.files {
		if !b.files[i].remove {
			continue
		}
		if err := w.keepAction(&b.files[i]); err != nil {
			return err
		}
	}
	return nil
}

// keepNewer keeps the files that commits since the last call name.
func (w *vacuum) keepNewer(ctx context.Context) error {
	latest, err := w.table.refresh(ctx)
	if err == nil {
		err = latest.Permit(ctx, table.Vacuum)
	}
	if err != nil {
		return err
	}
	replaced := latest.metadata.ID != w.metadata.ID || latest.version < w.checked
	if replaced || latest.property(fileRetentionProperty) != w.property(fileRetentionProperty) {
		return failure.Conflictf("%s was replaced or changed its retention, so nothing was deleted; run vacuum again",
			w.table.location)
	}
	commits, err := w.table.commitsAfter(ctx, w.checked, latest)
	if err != nil {
		return err
	}
	for _, c := range commits {
		if err := w.table.readJSON(ctx, c.file, false, w.keepAll); err != nil {
			return err
		}
	}
	w.checked = latest.version
	return nil
}

func (w *vacuum) keepAll(b *block) error {
	for i := range b.files {
		err := w.table.eachPath(&b.files[i], func(path string) {
			w.files.Keep(path)
			if b.files[i].remove {
				w.files.Excuse(path)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *vacuum) refuse(format string, args ...any) error {
	return failure.Refusef("nothing was deleted from %s, because %s", w.table.location, fmt.Sprintf(format, args...))
}
