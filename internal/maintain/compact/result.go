package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const (
	// A checkpoint costs as much as the table is large. It pays after checkpointFiles
	// removals, if they are one in checkpointRatio of the files.
	checkpointFiles, checkpointRatio = 1000, 20
	maxNotes                         = 50
)

// Result is what a compaction did. A file that it both wrote and merged again counts in no figure.
type Result struct {
	Table string `json:"table"`
	// Version is that of the last commit, or empty if there was none.
	Version      string      `json:"version,omitempty"`
	Commits      int         `json:"commits"`
	FilesRemoved int64       `json:"files_removed"`
	FilesAdded   int64       `json:"files_added"`
	BytesRemoved int64       `json:"bytes_removed"`
	BytesAdded   int64       `json:"bytes_added"`
	Rows         int64       `json:"rows"`
	Target       plan.Target `json:"target"`
	// Order is how rows were arranged, as in "zorder(a, b)".
	Order string `json:"order,omitempty"`
	// ChosenOrders are the orders that automatic sorting picked.
	ChosenOrders []string `json:"chosen_orders,omitempty"`
	Checkpointed bool     `json:"checkpointed,omitempty"`
	TasksLost    int      `json:"tasks_lost,omitempty"`
	TasksFailed  int      `json:"tasks_failed,omitempty"`
	// TasksDoneBefore and TasksMissing are the tasks of a plan file that were already in the table, and that had no result.
	TasksDoneBefore int      `json:"tasks_done_before,omitempty"`
	TasksMissing    []int    `json:"tasks_missing,omitempty"`
	Notes           []string `json:"notes,omitempty"`
	Warnings        []string `json:"warnings,omitempty"`
}

func (r *Result) note(notes ...string) {
	for _, note := range notes {
		if len(r.Notes) >= maxNotes {
			note = "further notes are left out"
		}
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func (s *session) describe(p *Plan) {
	s.result.Table = p.Table
	s.result.Target = p.Target
	s.result.Order = p.Order.String()
	s.where = p.Where
	s.size = p.size
	s.result.note(p.Notes...)
}

// record adds a committed attempt to the accounts.
func (s *session) record(p *Plan, a attempt) {
	r := &s.result
	for i := range a.Removed {
		if own, ok := s.ours[p.ownName(a.Removed[i].Path)]; ok {
			r.FilesAdded--
			r.BytesAdded -= own.Size
			r.Rows -= own.Rows
		} else {
			r.FilesRemoved++
			r.BytesRemoved += a.Removed[i].Size
		}
	}
	for _, file := range a.Added {
		r.FilesAdded++
		r.BytesAdded += file.Size
		r.Rows += file.Rows
		s.ours[p.ownName(file.Path)] = table.NewFile{Size: file.Size, Rows: file.Rows}
		s.written[a.task.Partition] = append(s.written[a.task.Partition], table.File{Path: file.Path, Size: file.Size})
	}
	s.lostVOrder += a.LostVOrder
	if chosen := a.Order.String(); r.Order == string(table.Auto) && len(a.Order.Keys) > 0 &&
		!slices.Contains(r.ChosenOrders, chosen) {
		r.ChosenOrders = append(r.ChosenOrders, chosen)
	}
}

func (s *session) recover(ctx context.Context) error {
	folder, ok := s.table.(table.Unlogged)
	if !ok {
		return nil
	}
	notes, err := folder.Recover(ctx)
	s.result.note(notes...)
	return err
}

func (s *session) finish(ctx context.Context) (*Result, error) {
	r := &s.result
	r.TasksLost = len(s.lost)
	r.TasksFailed = len(s.failed)
	if s.lostVOrder > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s had V-Order, and the new files do not. %s",
			units.Plural(s.lostVOrder, "rewritten file"), vOrderAdvice))
	}
	err := s.problem()
	if folder, ok := s.table.(table.Unlogged); ok && err == nil {
		var notes []string
		notes, err = folder.Finish(ctx, s.where != "")
		r.note(notes...)
	}
	if err := s.checkpoint(ctx); err != nil {
		r.Warnings = append(r.Warnings,
			"the compaction is committed, but condensing the table's metadata failed: "+err.Error())
	}
	if err != nil && r.Commits+r.TasksDoneBefore > 0 && !s.unpublished {
		err = failure.Partialf("%s: %s compacted and committed, but not the rest: %w",
			r.Table, units.Plural(r.FilesRemoved, "file"), err)
	}
	return r, err
}

func (s *session) checkpoint(ctx context.Context) (err error) {
	log, ok := s.table.(table.Logged)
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
	if s.result.FilesRemoved*checkpointRatio >= s.size.files {
		s.result.Checkpointed, err = log.Checkpoint(ctx)
	}
	return err
}

// problem sums up what went wrong. It is a conflict only if nothing else did.
func (s *session) problem() error {
	var problems []error
	for _, a := range s.failed {
		problems = append(problems, a.err)
	}
	if errors.Is(s.stopped, context.Canceled) && len(problems) == 0 {
		return fmt.Errorf("interrupted; run again to finish: %w", s.stopped)
	}
	if err := errors.Join(append(problems, s.stopped, s.incomplete)...); err != nil || len(s.lost) == 0 {
		return err
	}
	return failure.Conflictf("%s: %s lost to other writers (%w); it is safe to run again",
		s.result.Table, units.Plural(len(s.lost), "task"), s.lost[0].err)
}
