package iceberg

import (
	"context"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// Undo implements table.Table. The old files return as copies under new names: when Iceberg's
// own library expires the compaction's snapshot, it may delete every file that the snapshot
// removed, without looking whether one is live again. For the same reason no vacuum can race it.
func (t *Table) Undo(ctx context.Context, request table.UndoRequest) (table.UndoOutcome, error) {
	files := &undo.Files{Table: t.name, Progress: request.Progress}
	var r *reversal
	build := func(s *snapshot, d *draft) (*metadata.Change, table.UndoOutcome, error) {
		files.Store = s.store
		outcome, err := s.undoHistory(ctx).Find(request.Compaction)
		if err != nil || len(outcome.Undone) == 0 {
			return nil, outcome, err
		}
		// After a lost race it must still be this compaction, even if another has landed.
		request.Compaction = outcome.Undone[0]
		if r == nil || !slices.Equal(r.versions, outcome.Undone) {
			r, err = s.readReversal(ctx, outcome.Undone, files)
			if err != nil {
				return nil, outcome, err
			}
		}
		change, err := s.restoredDefaults(r.versions)
		if err != nil {
			return nil, outcome, err
		}
		change.Snapshot, err = d.undo(ctx, s, r, request.DryRun, &outcome)
		if change.Snapshot == nil || err != nil {
			return nil, outcome, err
		}
		outcome.Version = version(d.snapshotID)
		return change, outcome, files.CheckNew(ctx)
	}
	outcome, err := commit(ctx, t.refresh, table.Undo, build)
	files.Finish(ctx, outcome.Version != "", err)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	return outcome, nil
}

// undo checks the reversal against the snapshot, counts it in the outcome and, unless in a dry run, builds it.
func (d *draft) undo(
	ctx context.Context, s *snapshot, r *reversal, dryRun bool, outcome *table.UndoOutcome,
) (*metadata.Snapshot, error) {
	outputs, err := r.liveOutputs(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := r.checkMappedColumns(ctx, s); err != nil {
		return nil, err
	}
	equalities, err := r.droppedEqualities(s)
	if err != nil {
		return nil, err
	}
	var entries []manifest.Entry
	var files []undo.File
	for _, old := range slices.Concat(r.inputs, equalities) {
		entries = append(entries, old.asCopy(s))
		files = append(files, undo.File{Path: store.LocalPath(old.Path), Size: old.Size, Copy: old.copy})
	}
	if err := r.files.CheckOld(ctx, files); err != nil {
		return nil, err
	}
	changes := edits{}
	tally := newTally()
	for _, output := range outputs {
		changes.set(output, edit{})
		tally.remove(&output.Entry)
		outcome.FilesRemoved++
		outcome.BytesRemoved += output.Size
	}
	for _, carried := range r.census.deletesOf(outputs) {
		changes.set(carried, edit{})
		tally.remove(&carried.Entry)
	}
	for _, input := range r.inputs {
		outcome.FilesRestored++
		outcome.BytesRestored += input.Size
	}
	if dryRun {
		return nil, nil
	}
	if err := r.files.Copy(ctx, files); err != nil {
		return nil, err
	}
	positions, err := r.positionalDeletes(ctx, s)
	if err != nil {
		return nil, err
	}
	entries = append(entries, positions...)
	for i := range entries {
		tally.add(&entries[i])
	}
	fresh, err := d.addFiles(ctx, s, entries)
	if err != nil {
		return nil, err
	}
	rewritten, kept, err := d.apply(ctx, s, r.census.manifests, changes)
	if err != nil {
		return nil, err
	}
	summary := tally.summary(s.current(), "replace", undo.Mark(r.versions))
	return d.snapshot(ctx, s, slices.Concat(fresh, rewritten, kept), summary)
}

func (s *snapshot) undoHistory(ctx context.Context) undo.History {
	commits := func(yield func(undo.Commit, error) bool) {
		for ancestor := range s.Ancestors(s.Head()) {
			c := undo.Commit{Version: version(ancestor.ID), Time: time.UnixMilli(ancestor.Time)}
			if ancestor.Parent != nil {
				c.Parent = version(*ancestor.Parent)
			}
			if summary := ancestor.Summary; summary["engine-name"] == engineName {
				c.Compaction = kindOf(ancestor) == table.Compacted
				c.Details = summary
				c.Settings = summary[orderKey] + "\n" + summary[whereKey]
			}
			if !yield(c, nil) {
				return
			}
		}
	}
	builds := func(compaction string, others []string) (bool, error) { return s.builds(ctx, compaction, others) }
	return undo.History{Table: s.owner.name, Commits: commits, Builds: builds}
}

// snapshotsOf returns the retained snapshots with these versions, oldest first.
func (s *snapshot) snapshotsOf(versions []string) []*metadata.Snapshot {
	var found []*metadata.Snapshot
	for ancestor := range s.Ancestors(s.Head()) {
		if slices.Contains(versions, version(ancestor.ID)) {
			found = append(found, ancestor)
		}
	}
	slices.Reverse(found)
	return found
}

// builds implements undo.History.Builds.
func (s *snapshot) builds(ctx context.Context, compaction string, others []string) (bool, error) {
	if len(others) == 0 {
		return false, nil
	}
	step, err := s.readStep(ctx, s.snapshotsOf([]string{compaction})[0])
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(step.removed, func(e manifest.Entry) bool {
		return slices.Contains(others, version(e.SnapshotID))
	}), nil
}
