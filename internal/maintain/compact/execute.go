package compact

import (
	"context"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

const (
	// maxFailures stops a run whose tasks all fail, as on a full disk.
	maxFailures = 10
	// commitInterval bounds the work that a crash loses.
	commitInterval = 30 * time.Second
	// maxBatchFiles keeps a commit small enough for every reader to parse.
	maxBatchFiles = 100_000
)

// Execute runs and commits the tasks of a plan once.
func Execute(ctx context.Context, t table.Table, p *Plan, options Options) (*Result, error) {
	if err := p.checkRunnable(); err != nil {
		return nil, err
	}
	s := newSession(t)
	s.gate = options.Gate
	s.describe(p)
	s.execute(ctx, p, options)
	return s.finish(ctx)
}

// execute runs the tasks and decides when to commit: at each commitInterval, when the batch is full, and at the end.
// After an interrupt it still commits the tasks that finished.
func (s *session) execute(ctx context.Context, p *Plan, options Options) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	attempts := runTasks(running, s.table.Store(), p, options)
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for {
		select {
		case a, open := <-attempts:
			if !open {
				s.commit(ctx, p)
				if s.stopped == nil {
					s.stopped = ctx.Err()
				}
				return
			}
			cutShort := a.err != nil && running.Err() != nil
			if !cutShort {
				s.accept(ctx, p, a)
			}
		case <-ticker.C:
			s.commit(ctx, p)
		}
		if s.stopped != nil || len(s.failed) >= maxFailures {
			stop()
		}
	}
}

// accept adds a finished attempt to the batch, and commits the batch if it is full.
func (s *session) accept(ctx context.Context, p *Plan, a attempt) {
	if a.err != nil {
		s.failed = append(s.failed, a)
		return
	}
	if s.holding && len(a.Removed) < len(a.task.Inputs) {
		s.discard(ctx, a)
		s.stopped = failure.Refusef("cannot repartition %s without all its files: %s", p.Table, strings.Join(a.Notes, "; "))
		return
	}
	if len(a.Notes) > 0 {
		s.unmergeable[a.task.Partition] = true
	}
	// After a pass that only widens codes, the next says what stays apart.
	if !p.onlyWidens() {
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
