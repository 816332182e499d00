package compact

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/table"
)

const (
	// maxBatchFiles keeps a commit small enough for every reader to parse.
	maxBatchFiles = 100_000
	// graceTime is how long a commit or a clean-up may go on after an interrupt.
	graceTime = time.Minute
)

// session commits the attempts of one command and keeps its accounts.
type session struct {
	table  table.Table
	result Result
	run    table.Run
	// sharedOutput is set when another process may commit the same files, so they are never ours to delete.
	sharedOutput bool
	// unpublished is set when commits show only once the run has finished.
	unpublished bool

	batch      []attempt
	batchFiles int
	// committed is told of each attempt that landed.
	committed    func(attempt)
	lost, failed []attempt
	// stopped is why no more work may start.
	stopped error
	// incomplete is set when some tasks were never run.
	incomplete error

	// ours holds the committed files by ownName, and written those of this pass by partition.
	ours    map[string]table.NewFile
	written map[string][]table.File
	// apart marks partitions whose files cannot all be merged.
	apart      map[string]bool
	size       tableSize
	where      string
	lostVOrder int
}

func newSession(t table.Table) *session {
	return &session{
		table: t, run: table.Run{ID: uuid.NewString()}, committed: func(attempt) {},
		ours: map[string]table.NewFile{}, written: map[string][]table.File{}, apart: map[string]bool{},
	}
}

// accept queues a finished attempt for the next commit.
func (s *session) accept(ctx context.Context, p *Plan, a attempt) {
	if a.err != nil {
		s.failed = append(s.failed, a)
		return
	}
	if len(a.Notes) > 0 {
		s.apart[a.task.Partition] = true
		s.result.note(a.Notes...)
	}
	if len(a.Removed) == 0 {
		return
	}
	s.batch = append(s.batch, a)
	s.batchFiles += len(a.Removed)
	if s.batchFiles >= maxBatchFiles {
		s.commit(ctx, p)
	}
}

// commit lands the queued attempts, and removes the output of those that certainly did not land.
func (s *session) commit(ctx context.Context, p *Plan) {
	if s.run.Start == "" {
		s.run.Start = p.Base
	}
	ctx, release := withGrace(ctx)
	defer release()
	batch := s.batch
	s.batch = nil
	s.batchFiles = 0
	if s.stopped != nil || len(batch) == 0 {
		s.discard(ctx, batch...)
		return
	}
	replacement := table.Replacement{Order: p.Order, Where: p.Where, Run: s.run}
	for _, a := range batch {
		replacement.Rewrites = append(replacement.Rewrites,
			table.Rewrite{Partition: a.task.Partition, Removed: a.Removed, Added: a.Added})
	}
	outcome, err := s.table.Replace(ctx, p.Base, replacement)
	s.stopped = err
	if err != nil {
		if !errors.Is(err, table.ErrOutcomeUnknown) {
			s.discard(ctx, batch...)
		}
		return
	}
	if outcome.Version != "" {
		s.result.Version = outcome.Version
		s.result.Commits++
	}
	for i, a := range batch {
		if cause := outcome.Failed[i]; cause != nil {
			s.discard(ctx, a)
			s.failed = append(s.failed, attempt{task: a.task, err: cause})
		} else if reason, lost := outcome.Lost[i]; lost {
			s.discard(ctx, a)
			s.lost = append(s.lost, attempt{task: a.task, err: errors.New(reason)})
		} else if outcome.Version == "" {
			s.result.TasksDoneBefore++
		} else {
			s.record(p, a)
			s.committed(a)
		}
	}
}

func (s *session) discard(ctx context.Context, attempts ...attempt) {
	if !s.sharedOutput {
		s.deleteOutput(ctx, attempts)
	}
}

func (s *session) deleteOutput(ctx context.Context, attempts []attempt) {
	var paths []string
	for _, a := range attempts {
		for _, file := range a.Added {
			paths = append(paths, file.Path)
		}
	}
	if len(paths) > 0 && len(s.table.Store().Delete(ctx, paths)) > 0 {
		s.result.note("some uncommitted files could not be removed; no reader sees them, and vacuum will delete them")
	}
}

// withGrace returns a context that ends graceTime after its parent.
func withGrace(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	unwatch := context.AfterFunc(parent, func() { time.AfterFunc(graceTime, cancel) })
	return ctx, func() {
		unwatch()
		cancel()
	}
}
