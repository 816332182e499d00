package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/maintain/undo"
	"github.com/desilt/desilt/internal/table"
)

const (
	undoOperation = "UNDO OPTIMIZE"
	// historyBatch is how many commits are looked at together in the search for a compaction.
	historyBatch = 32
	// undoCheckTimeout bounds the check after an undo's commit, which an interrupt does not cut short.
	undoCheckTimeout = 30 * time.Minute
)

// Undo implements table.Table. The old add actions return as they were, with dataChange off.
func (t *Table) Undo(ctx context.Context, request table.UndoRequest) (table.UndoOutcome, error) {
	files := &undo.Files{Table: t.location, Store: t.store, Progress: request.Progress}
	var outcome table.UndoOutcome
	var r *reversal
	version, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		if err := s.Permit(ctx, table.Undo); err != nil {
			return nil, err
		}
		var err error
		outcome, err = s.undoHistory(ctx).Find(request.Compaction)
		if err != nil || len(outcome.Undone) == 0 {
			return nil, err
		}
		// After a lost race it must still be this compaction, even if another has landed.
		request.Compaction = outcome.Undone[0]
		if r == nil || !slices.Equal(r.versions, outcome.Undone) {
			r, err = s.readReversal(ctx, outcome.Undone)
			if err != nil {
				return nil, err
			}
		}
		return s.draftUndo(ctx, r, files, request.DryRun, &outcome)
	})
	files.Finish(ctx, err)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	if version < 0 {
		return outcome, nil
	}
	outcome.Version = strconv.FormatInt(version, 10)
	// A vacuum with a short retention may have been deleting the old files meanwhile.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoCheckTimeout)
	defer cancel()
	err = files.Check(ctx, r.committedFiles())
	if errors.Is(err, failure.ErrRefused) {
		return table.UndoOutcome{}, t.retract(ctx, r, outcome.Version, err)
	}
	if err != nil {
		outcome.Notes = append(outcome.Notes, "the files could not be checked again after the commit: "+err.Error())
	}
	return outcome, nil
}

// draftUndo checks the reversal against the snapshot, and counts it in the outcome.
func (s *snapshot) draftUndo(
	ctx context.Context, r *reversal, files *undo.Files, dryRun bool, outcome *table.UndoOutcome,
) (*draft, error) {
	if err := r.checkDefinition(ctx, s, files); err != nil {
		return nil, err
	}
	outputs, err := r.liveOutputs(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := files.Check(ctx, r.files); err != nil {
		return nil, err
	}
	d := exchange(r.versions, s.restorable(r.adds), outputs)
	outcome.FilesRestored, outcome.BytesRestored = sumFiles(r.adds)
	outcome.FilesRemoved, outcome.BytesRemoved = sumFiles(outputs)
	if r.copied {
		outcome.Notes = append(outcome.Notes,
			"the old files are at the end of their retention, where a vacuum may take them, so they return as copies")
	}
	if dryRun {
		return nil, nil
	}
	r.removed = outputs
	if err := files.Copy(ctx, r.files); err != nil {
		return nil, err
	}
	return d, files.CheckNew(ctx)
}

// restorable returns the add actions without the row ids that the table no longer keeps.
func (s *snapshot) restorable(adds []fileAction) []fileAction {
	adds = slices.Clone(adds)
	if s.supports("rowTracking") {
		return adds
	}
	for i := range adds {
		rare := adds[i].extras()
		rare.baseRowID = nil
		rare.rowCommit = nil
		adds[i].setExtras(rare)
	}
	return adds
}

// exchange drafts the commit that takes back some versions by swapping files that hold the same rows.
func exchange(versions []string, adds, removes []fileAction) *draft {
	addedFiles, addedBytes := sumFiles(adds)
	removedFiles, removedBytes := sumFiles(removes)
	for i := range adds {
		adds[i].dataChange = false
	}
	return &draft{
		info: commitInfo{
			Operation:      undoOperation,
			Parameters:     undo.Mark(versions),
			IsolationLevel: "SnapshotIsolation",
			Metrics: metrics(map[string]int64{
				"numAddedFiles": addedFiles, "numAddedBytes": addedBytes,
				"numRemovedFiles": removedFiles, "numRemovedBytes": removedBytes,
			}),
		},
		adds: adds,
		removes: func(visit func(*fileAction) error) error {
			for _, a := range removes {
				a.dataChange = false
				a.stats = ""
				if err := visit(&a); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func sumFiles(actions []fileAction) (count, bytes int64) {
	for i := range actions {
		bytes += actions[i].size
	}
	return int64(len(actions)), bytes
}

// retract takes back an undo whose files were deleted as it committed, so that the table reads again.
func (t *Table) retract(ctx context.Context, r *reversal, version string, cause error) error {
	back := &reversal{table: t, outputs: map[fileKey]fileAction{}, inputs: r.removed}
	for _, a := range r.adds {
		back.outputs[t.keyOf(&a)] = a
	}
	_, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		restored, err := back.liveOutputs(ctx, s)
		if err != nil {
			return nil, err
		}
		return exchange([]string{version}, slices.Clone(r.removed), restored), nil
	})
	if err != nil {
		return fmt.Errorf("a vacuum deleted files of %s as version %s put them back, and that version could not be "+
			"taken back (%s); restore the table to the version before it", t.location, version, err.Error())
	}
	return failure.Conflictf("%s; it went as version %s put it back, so that version was taken back too",
		cause.Error(), version)
}

// undoHistory reads only the first line of each commit, where Desilt puts its commitInfo.
func (s *snapshot) undoHistory(ctx context.Context) undo.History {
	commits := func(yield func(undo.Commit, error) bool) {
		for newest := s.version; newest >= 0; newest -= historyBatch {
			batch := make([]undo.Commit, min(historyBatch, newest+1))
			err := s.table.eachRead(ctx, len(batch), func(ctx context.Context, i int) error {
				return s.readUndoCommit(ctx, newest-int64(i), &batch[i])
			})
			if err != nil {
				yield(undo.Commit{}, err)
				return
			}
			for _, c := range batch {
				if c.Version == "" || !yield(c, nil) {
					return
				}
			}
		}
	}
	builds := func(compaction string, others []string) (bool, error) { return s.builds(ctx, compaction, others) }
	return undo.History{Table: s.table.location, Commits: commits, Builds: builds}
}

// readUndoCommit leaves c empty if the commit was cleaned up.
func (s *snapshot) readUndoCommit(ctx context.Context, version int64, c *undo.Commit) error {
	var info []byte
	if known := s.tailCommit(version); known != nil {
		info = known.commitInfo
	} else {
		line, err := s.table.firstLine(ctx, version)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		info = lookup(line, "commitInfo")
	}
	c.Version = strconv.FormatInt(version, 10)
	if version > 0 {
		c.Parent = strconv.FormatInt(version-1, 10)
	}
	c.Time = commitTime(info, logFile{})
	if lookupText(info, "engineInfo") == engineName {
		c.Compaction = lookupText(info, "operation") == "OPTIMIZE"
		c.Settings = string(lookup(info, "operationParameters"))
		c.Details = textMap([]byte(c.Settings))
	}
	return nil
}

// builds implements undo.History.Builds. The others are the versions just before the compaction's.
func (s *snapshot) builds(ctx context.Context, compaction string, others []string) (bool, error) {
	last, err := parseVersion(compaction)
	if err != nil || len(others) == 0 {
		return false, err
	}
	commits, err := s.table.commitsBetween(ctx, last-int64(len(others)), last)
	if err != nil {
		return false, err
	}
	written := map[uint64]bool{}
	for _, c := range commits[:len(others)] {
		for _, key := range c.keys {
			written[key.path] = true
		}
	}
	return slices.ContainsFunc(commits[len(others)].keys, func(key fileKey) bool { return written[key.path] }), nil
}

func (t *Table) commitsBetween(ctx context.Context, first, last int64) ([]*commit, error) {
	l, err := t.listLog(ctx, first)
	if err != nil {
		return nil, err
	}
	files, err := t.commitRange(l, first, last)
	if err != nil {
		return nil, err
	}
	return t.readCommits(ctx, first, files, nil)
}
