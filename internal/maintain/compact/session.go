package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

// A checkpoint costs as much as the table is large. It pays once a run has removed
// at least checkpointFiles files, and at least one in checkpointRatio of the table's.
const (
	checkpointFiles = 1000
	checkpointRatio = 20
)

// session is the state of one compaction of one table, over all its passes.
type session struct {
	table  table.Table
	result Result
	run    table.Run
	// sharedOutput is set when another process may commit the same files, so they are never ours to delete.
	sharedOutput bool
	// toCopy is set when the output goes to a copy, which appears only once the run has finished.
	toCopy bool
	// filtered is set when the user chose the partitions.
	filtered bool
	size     tableSize

	// batch waits for the next commit, and removes batchFiles files.
	batch      []attempt
	batchFiles int
	// holding keeps the batch back, for a commit that must take all the table's files.
	holding bool
	// gate, if set, says when a commit may be sent.
	gate *rhythm.Gate
	// onCommit is told of each attempt that landed.
	onCommit func(attempt)
	// lost attempts were made stale by other writers, and failed ones went wrong by themselves.
	lost   []attempt
	failed []attempt
	// stopped is why no more work may start.
	stopped error
	// incomplete is set when some tasks were never run.
	incomplete error

	// outputs holds the committed files by outputName, and written those of this pass by partition.
	outputs map[string]table.NewFile
	written map[string][]table.File
	// unmergeable marks partitions whose files cannot all be merged.
	unmergeable map[string]bool
	lostVOrder  int
}

func newSession(t table.Table) *session {
	return &session{
		table:       t,
		run:         table.Run{ID: uuid.NewString(), Began: time.Now()},
		onCommit:    func(attempt) {},
		outputs:     map[string]table.NewFile{},
		written:     map[string][]table.File{},
		unmergeable: map[string]bool{},
	}
}

// recover finishes or undoes an interrupted run, in a table that has no log.
func (s *session) recover(ctx context.Context) error {
	folder, ok := s.table.(table.Unlogged)
	if !ok {
		return nil
	}
	notes, err := folder.Recover(ctx)
	s.result.note(notes...)
	return err
}

// describe takes from the first plan what holds for the whole run.
func (s *session) describe(p *Plan) {
	s.result.Table = p.Table
	s.result.Target = p.Target
	s.result.Order = p.Order.String()
	s.result.note(p.Notes...)
	if len(p.Tasks) > 0 {
		s.result.warn(p.MergeWarning)
	}
	s.filtered = p.Where != ""
	s.size = p.size
}

// record adds a committed attempt to the result.
func (s *session) record(p *Plan, a attempt) {
	r := &s.result
	for i := range a.Removed {
		removed := &a.Removed[i]
		if own, ok := s.outputs[p.outputName(removed.Path)]; ok {
			r.FilesAdded--
			r.BytesAdded -= own.Size
			r.Rows -= own.Rows
		} else {
			r.FilesRemoved++
			r.BytesRemoved += removed.Size
		}
	}
	key := a.task.Partition
	for _, file := range a.Added {
		r.FilesAdded++
		r.BytesAdded += file.Size
		r.Rows += file.Rows
		s.outputs[p.outputName(file.Path)] = table.NewFile{Size: file.Size, Rows: file.Rows}
		s.written[key] = append(s.written[key], table.File{Path: file.Path, Size: file.Size})
	}
	s.lostVOrder += a.LostVOrder
	chosen := a.Order.String()
	if r.Order == string(table.Auto) && len(a.Order.Keys) > 0 && !slices.Contains(r.ChosenOrders, chosen) {
		r.ChosenOrders = append(r.ChosenOrders, chosen)
	}
}

// finish does what follows the last commit, and completes the result.
func (s *session) finish(ctx context.Context) (*Result, error) {
	r := &s.result
	r.TasksLost = len(s.lost)
	r.TasksFailed = len(s.failed)
	if s.lostVOrder > 0 {
		files := units.Plural(s.lostVOrder, "rewritten file")
		r.Warnings = append(r.Warnings, files+" had V-Order, and the new files do not. "+vOrderAdvice)
	}
	err := s.problem()
	if folder, ok := s.table.(table.Unlogged); ok && err == nil {
		var notes []string
		notes, err = folder.Finish(ctx, s.filtered)
		r.note(notes...)
	}
	if err := s.checkpoint(ctx); err != nil {
		warning := "the compaction is committed, but condensing the table's metadata failed: " + err.Error()
		r.Warnings = append(r.Warnings, warning)
	}
	if err != nil && r.Commits+r.TasksDoneBefore > 0 && !s.toCopy {
		files := units.Plural(r.FilesRemoved, "file")
		err = failure.Partialf("%s: %s compacted and committed, but not the rest: %w", r.Table, files, err)
	}
	return r, err
}

func (s *session) checkpoint(ctx context.Context) error {
	logged, ok := s.table.(table.Logged)
	if !ok || s.stopped != nil || s.result.FilesRemoved < checkpointFiles {
		return nil
	}
	if s.size.files == 0 {
		snapshot, err := s.table.Snapshot(ctx)
		if err != nil {
			return err
		}
		s.size, err = measure(ctx, snapshot)
		if err != nil {
			return err
		}
	}
	if s.result.FilesRemoved*checkpointRatio < s.size.files {
		return nil
	}
	written, err := logged.Checkpoint(ctx)
	s.result.Checkpointed = written
	return err
}

// problem sums up what went wrong. It is a conflict only if nothing else went wrong.
func (s *session) problem() error {
	if errors.Is(s.stopped, context.Canceled) && len(s.failed) == 0 {
		return fmt.Errorf("interrupted; run again to finish: %w", s.stopped)
	}
	var problems []error
	for _, a := range s.failed {
		problems = append(problems, a.err)
	}
	problems = append(problems, s.stopped, s.incomplete)
	err := errors.Join(problems...)
	if err != nil || len(s.lost) == 0 {
		return err
	}
	return failure.Conflictf("%s: %s lost to other writers (%w); it is safe to run again",
		s.result.Table, units.Plural(len(s.lost), "task"), s.lost[0].err)
}
