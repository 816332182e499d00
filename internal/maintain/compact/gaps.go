package compact

import (
	"context"
	"errors"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

// maxMissedGaps is how many gaps a commit may be too slow for.
const maxMissedGaps = 3

// BetweenMerges returns the gate for a run that commits only between another writer's merges.
// It refuses if that writer leaves no gap. A table without a log needs no gate, and gets nil.
func BetweenMerges(ctx context.Context, t table.Table, request Request) (*rhythm.Gate, error) {
	if request.Arrangement.Stated() {
		return nil, failure.Usagef("a new partitioning or clustering cannot be timed between merges; " +
			"stop the writer, and leave out --between-merges")
	}
	if _, logged := t.(table.Logged); !logged {
		return nil, nil
	}
	// That is long enough to see a writer stop.
	patience := rhythm.Quiet + time.Minute
	gate := &rhythm.Gate{Table: t, Quiet: rhythm.Quiet, Patience: patience, Now: time.Now, Sleep: rhythm.Sleep}
	return gate, gate.Check(ctx)
}

// replace commits under ctx. With a gate it first waits for a gap, until interrupted ends.
func (s *session) replace(
	ctx, interrupted context.Context, base string, replacement table.Replacement,
) (table.Outcome, error) {
	if s.gate == nil {
		return s.table.Replace(ctx, base, replacement)
	}
	for range maxMissedGaps {
		inTime, err := s.gate.Wait(ctx, interrupted)
		if err != nil {
			return table.Outcome{}, err
		}
		replacement.InTime = inTime
		outcome, err := s.table.Replace(ctx, base, replacement)
		if !errors.Is(err, table.ErrTooLate) || errors.Is(err, table.ErrOutcomeUnknown) {
			return outcome, err
		}
	}
	return table.Outcome{}, rhythm.Refusal("its gaps are too short for this commit; give it a longer trigger interval")
}

// mergeWarning tells of the risk to a writer that merges regularly. It is empty if there is none.
// The history is nil unless the caller has read it.
func mergeWarning(ctx context.Context, snapshot table.Snapshot, history []table.Commit) (warning string, err error) {
	info := snapshot.Info()
	now := time.Now()
	if history == nil && now.Sub(info.Modified) < rhythm.Quiet {
		history, err = snapshot.History(ctx, plan.HistoryDepth)
	}
	var log rhythm.Log
	log.Add(history)
	return log.Rhythm(info.Properties).Warning(now), err
}
