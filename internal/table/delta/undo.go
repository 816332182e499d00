package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

const (
	undoOperation = "UNDO OPTIMIZE"
	// historyBatch is how many commits are looked at together in the search for a compaction.
	historyBatch = 32
)

// Undo implements table.Table. The old add actions return as they were, with dataChange off.
func (t *Table) Undo(ctx context.Context, request table.UndoRequest) (table.UndoOutcome, error) {
	u := &undoer{request: request, files: &undo.Files{Table: t.location, Store: t.store, Progress: request.Progress}}
	version, err := u.commit(ctx, t)
	if errors.Is(err, table.ErrBehind) {
		err = request.Move(ctx, u.back, request.DryRun)
		version = u.back.version
	}
	u.files.Finish(ctx, version >= 0, err)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	outcome := u.outcome
	if len(outcome.Undone) > 0 && u.reversal.copied {
		outcome.Notes = append(outcome.Notes, "a vacuum may be about to take the old files, so they return as copies")
	}
	if version < 0 {
		return outcome, nil
	}
	outcome.Version = strconv.FormatInt(version, 10)
	// A vacuum with a short retention may have been deleting the old files meanwhile.
	ctx = interrupt.Ignore(ctx)
	err = u.reversal.checkReturned(ctx, u.files, version)
	if errors.Is(err, failure.ErrRefused) {
		return table.UndoOutcome{}, t.retract(ctx, u.reversal, u.drafted, outcome.Version, err)
	}
	if err != nil {
		outcome.Notes = append(outcome.Notes, "the files could not be checked again after the commit: "+err.Error())
	}
	return outcome, nil
}

// undoer is one undo, across its attempts to commit.
type undoer struct {
	request  table.UndoRequest
	files    *undo.Files
	reversal *reversal
	outcome  table.UndoOutcome
	// actions restore the partition and clustering columns.
	actions header
	// claims follows the commits since the plan. Planning reads the whole log, so an
	// undo that planned again after each lost race would never get ahead of a stream.
	claims *claims
	// back is set if the compaction was a repartitioning.
	back *moveBack
	// drafted is the last attempt to commit.
	drafted *draft
}

// commit returns ErrBehind if newer files have yet to move back.
func (u *undoer) commit(ctx context.Context, t *Table) (int64, error) {
	return t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) { return u.draft(ctx, s) })
}

// draft returns nil if there is nothing to commit.
func (u *undoer) draft(ctx context.Context, s *snapshot) (*draft, error) {
	if err := s.Permit(ctx, table.Undo); err != nil {
		return nil, err
	}
	if u.claims != nil {
		if err := u.claims.advance(ctx, s); err != nil {
			return nil, err
		}
	}
	// Any file that arrives in the partitions of a repartitioning must move back, and claims do not see those.
	if u.claims == nil || !u.claims.open(0) || u.reversal.partitioned != nil {
		if err := u.plan(ctx, s); err != nil || len(u.outcome.Undone) == 0 {
			return nil, err
		}
	}
	r := u.reversal
	if err := r.avoidShortVacuums(ctx, s); err != nil {
		return nil, err
	}
	if err := u.files.CheckOld(ctx, r.files); err != nil {
		return nil, err
	}
	if u.request.DryRun {
		if u.back != nil && len(r.newer) > 0 {
			return nil, table.ErrBehind
		}
		return nil, nil
	}
	adds := s.restorable(r.adds)
	if u.back != nil {
		moved, err := u.back.movedFiles(ctx, s)
		if err != nil {
			return nil, err
		}
		adds = append(adds, moved...)
	}
	if err := u.files.Copy(ctx, r.files); err != nil {
		return nil, err
	}
	u.drafted = exchange(r.versions, adds, slices.Concat(r.removed, r.newer))
	u.drafted.header = u.actions
	return u.drafted, u.files.CheckNew(ctx)
}

// plan finds the compaction, checks it against the snapshot, and counts it in the outcome.
func (u *undoer) plan(ctx context.Context, s *snapshot) (err error) {
	u.outcome, err = s.undoHistory(ctx).Find(u.request.Compaction)
	if err != nil || len(u.outcome.Undone) == 0 {
		return err
	}
	// After a lost race it must still be this compaction, even if another has landed.
	u.request.Compaction = u.outcome.Undone[0]
	if u.reversal == nil || !slices.Equal(u.reversal.versions, u.outcome.Undone) {
		u.reversal, err = s.readReversal(ctx, u.outcome.Undone)
		if err != nil {
			return err
		}
	}
	r := u.reversal
	restored, actions, err := r.restoredArrangement(s)
	if err != nil {
		return err
	}
	u.actions = actions
	r.replaced = s.replacedActions(actions)
	if err := r.checkDefinition(ctx, restored, u.files); err != nil {
		return err
	}
	r.removed, err = r.liveOutputs(ctx, s)
	if err != nil {
		return err
	}
	if r.partitioned != nil {
		if err := u.planMoveBack(ctx, s, restored); err != nil {
			return err
		}
	}
	u.claims = s.claimFiles(slices.Concat(r.inputs, r.removed))
	u.outcome.FilesRestored, u.outcome.BytesRestored = sumFiles(r.adds)
	u.outcome.FilesRemoved, u.outcome.BytesRemoved = sumFiles(r.removed)
	return nil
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
func (t *Table) retract(ctx context.Context, r *reversal, undone *draft, version string, cause error) error {
	removed := slices.Concat(r.removed, r.newer)
	back := &reversal{table: t, outputs: map[fileKey]fileAction{}, inputs: removed}
	back.partitioned = r.partitioned
	for _, a := range undone.adds {
		back.outputs[t.keyOf(&a)] = a
	}
	_, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		restored, err := back.liveOutputs(ctx, s)
		if err != nil {
			return nil, err
		}
		if len(back.newer) > 0 {
			return nil, back.refuseNewerFiles()
		}
		d := exchange([]string{version}, slices.Clone(removed), restored)
		d.header = r.replaced
		return d, nil
	})
	if err != nil {
		return fmt.Errorf("a vacuum was deleting files of %s as version %s put them back, and that version could "+
			"not be taken back (%s); restore the table to the version before it", t.location, version, err.Error())
	}
	return failure.Conflictf("%s; the undo had just committed version %s, which was taken back",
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
		operation := lookupText(info, "operation")
		c.Settings = string(lookup(info, "operationParameters"))
		c.Details = textMap([]byte(c.Settings))
		c.Compaction = operation == "OPTIMIZE" || operation == clusterOperation && undo.InRun(c.Details)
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
