package compact

import (
	"context"
	"errors"
	"fmt"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// commit sends the batch to the table, and removes the output of the attempts that certainly did not land.
// Every compaction commits here, whoever ran its tasks.
func (s *session) commit(ctx context.Context, p *Plan) {
	if s.holding {
		return
	}
	if s.run.Start == "" {
		s.run.Start = p.Base
	}
	interrupted := ctx
	ctx, release := interrupt.WithGrace(ctx)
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
		rewrite := table.Rewrite{Partition: a.task.Partition, Removed: a.Removed, Added: a.Added}
		rewrite.Into = a.into()
		rewrite.Unordered = a.task.Routed
		if p.Order.Curve == "" && !a.task.Moves {
			rewrite.Sources = a.Sources
		}
		replacement.Rewrites = append(replacement.Rewrites, rewrite)
	}
	outcome, err := s.replace(ctx, interrupted, p.Base, replacement)
	if err != nil {
		s.stopped = err
		if errors.Is(err, table.ErrBehind) {
			s.batch = batch
		} else if !errors.Is(err, table.ErrOutcomeUnknown) {
			s.discard(ctx, batch...)
		}
		return
	}
	s.applyOutcome(ctx, p, batch, outcome)
}

// applyOutcome sorts the attempts of a commit into failed, lost and committed.
func (s *session) applyOutcome(ctx context.Context, p *Plan, batch []attempt, outcome table.Outcome) {
	if outcome.Version != "" {
		s.result.Version = outcome.Version
		s.result.Commits++
	}
	if outcome.RowsCarried > 0 {
		s.result.note(fmt.Sprintf("other writers deleted or updated %s meanwhile; version %s carried those deletes forward",
			units.Plural(outcome.RowsCarried, "row"), outcome.Version))
	}
	for i, a := range batch {
		reason, lost := outcome.Lost[i]
		switch {
		case outcome.Failed[i] != nil:
			s.discard(ctx, a)
			s.failed = append(s.failed, attempt{task: a.task, err: outcome.Failed[i]})
		case lost:
			s.discard(ctx, a)
			s.lost = append(s.lost, attempt{task: a.task, err: errors.New(reason)})
		case outcome.Version == "":
			s.result.TasksDoneBefore++
		default:
			s.record(p, a)
			s.onCommit(a)
		}
	}
}

// discard deletes the output of attempts that did not land, unless another process may yet commit it.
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
	if len(paths) == 0 {
		return
	}
	failures := s.table.Store().Delete(ctx, paths)
	if len(failures) > 0 {
		s.result.note("some uncommitted files could not be removed; no reader sees them, and vacuum will delete them")
	}
}
