package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/units"
)

// PlanVacuum implements table.Vacuumer.
func (t *Table) PlanVacuum(ctx context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	s, err := t.refresh(ctx)
	if err == nil {
		err = s.Permit(ctx, table.Vacuum)
	}
	if err != nil {
		return nil, err
	}
	plan := new(table.VacuumPlan)
	if plan.Retention, err = s.retention(request); err != nil {
		return nil, err
	}
	// The snapshot is older than the listing, so every file that it names is listed.
	w := s.newSweep(request.Now.Add(-plan.Retention))
	if err := w.list(ctx); err != nil {
		return nil, err
	}
	if err := w.keepReferenced(ctx, plan.Retention); err != nil {
		return nil, err
	}
	if _, err := w.keepNewer(ctx); err != nil {
		return nil, err
	}
	if plan.Data, plan.Notes, err = w.garbage(); err != nil {
		return nil, err
	}
	plan.Prepare = func(ctx context.Context) error {
		revived, err := w.keepNewer(ctx)
		if err == nil && revived {
			err = failure.Conflictf("a commit to %s brought back a file that was to be deleted, so nothing was; run vacuum again", t.location)
		}
		return err
	}
	return plan, s.planLogCleanup(ctx, request.Now, plan)
}

func (s *snapshot) retention(request table.VacuumRequest) (time.Duration, error) {
	own, err := s.duration(fileRetentionProperty, defaultFileRetention)
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot vacuum %s: %w", s.table.location, err)
	case request.Retain == nil:
		return own, nil
	case *request.Retain < own && !request.AllowShort:
		return 0, failure.Refusef("%s keeps removed files for %s, and a retention of %s can break running queries, writers and time travel; "+
			"if there are none, add --allow-short-retention", s.table.location, units.FormatDuration(own), units.FormatDuration(*request.Retain))
	}
	return *request.Retain, nil
}

// keepReferenced keeps the live files, and those removed after the cutoff.
func (w *sweep) keepReferenced(ctx context.Context, retention time.Duration) error {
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
func (w *sweep) checkChecksum(ctx context.Context, live int64) error {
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
func (w *sweep) keepForgotten(ctx context.Context, retention time.Duration) error {
	remembered, err := (&definition{metadata: w.checkpoint.metadata}).duration(fileRetentionProperty, defaultFileRetention)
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
			return w.refuse("its log no longer shows what was removed %s ago; use a shorter retention, or wait", units.FormatDuration(retention))
		}
		var h header
		err := w.table.readJSON(ctx, file, false, func(b *block) (err error) {
			h.merge(&b.header)
			for i := 0; i < len(b.files) && err == nil; i++ {
				if b.files[i].remove {
					err = w.keepAction(&b.files[i])
				}
			}
			return err
		})
		if err != nil || commitTime(h.commitInfo, file).Before(w.cutoff) && time.Unix(0, file.modified).Before(w.cutoff) {
			return err
		}
	}
	return nil
}

// keepNewer keeps the files that commits since the last call name, and reports whether one was about to go.
func (w *sweep) keepNewer(ctx context.Context) (revived bool, err error) {
	latest, err := w.table.refresh(ctx)
	if err == nil {
		err = latest.Permit(ctx, table.Vacuum)
	}
	if err != nil {
		return false, err
	}
	if latest.metadata.ID != w.metadata.ID || latest.version < w.checked || latest.property(fileRetentionProperty) != w.property(fileRetentionProperty) {
		return false, failure.Conflictf("%s was replaced or changed its retention, so nothing was deleted; run vacuum again", w.table.location)
	}
	commits, err := w.table.commitsAfter(ctx, w.checked, latest)
	before := w.spared
	for i := 0; i < len(commits) && err == nil; i++ {
		err = w.table.readJSON(ctx, commits[i].file, false, func(b *block) error {
			for k := range b.files {
				names, err := w.table.filesOf(&b.files[k])
				if err != nil {
					return err
				}
				for _, name := range names {
					w.keep(name)
					if b.files[k].remove {
						delete(w.missing, name)
					}
				}
			}
			return nil
		})
	}
	w.checked = latest.version
	return w.spared > before, err
}

func (w *sweep) refuse(format string, args ...any) error {
	return failure.Refusef("nothing was deleted from %s, because %s", w.table.location, fmt.Sprintf(format, args...))
}

// garbage returns what is left, unless a doubt remains about which files the log means.
func (w *sweep) garbage() (entries []store.Entry, notes []string, err error) {
	for name := range w.missing {
		return nil, nil, w.refuse("its log names %s, which is not there; restore the file, or the table to a version without it", w.table.pathOf(name))
	}
	for i, entry := range w.old {
		if w.kept[i] || slices.ContainsFunc(w.nested, func(dir string) bool { return strings.HasPrefix(entry.Path, dir) }) {
			continue
		}
		if other, found := w.elsewhere[baseName(entry.Path)]; found {
			return nil, nil, w.refuse("its log names %s, which may be another name of %s; open the table by the location that its log uses", other, entry.Path)
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	for _, dir := range slices.Sorted(slices.Values(w.nested)) {
		notes = append(notes, dir+" holds another table, and is left alone")
	}
	return entries, notes, nil
}
