package rhythm

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// ErrNoGap starts each refusal to commit beside a writer that merges.
var ErrNoGap = errors.New("a writer is changing existing rows, and its next statement could fail on our commit")

const (
	// The log is polled pollsPerGap times in a gap, within these limits.
	pollsPerGap  = 20
	shortestPoll = 100 * time.Millisecond
	longestPoll  = 5 * time.Second
)

// historyDepths are the numbers of commits that are read, in turn, until one is known or there are enough merges.
var historyDepths = []int{4, 40, 200}

// Gate lets a compaction commit when no merge is running.
type Gate struct {
	Table table.Table
	// Log is what is known of the table up to the version Seen, which may be empty.
	Log  Log
	Seen string
	// Quiet is how long after its last merge a writer counts as stopped. Patience bounds one Wait.
	Quiet, Patience time.Duration
	// Now and Sleep are the clock.
	Now   func() time.Time
	Sleep func(context.Context, time.Duration)
}

// Sleep is the real clock's Gate.Sleep. It returns early if ctx ends.
func Sleep(ctx context.Context, span time.Duration) {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
}

// Check refuses if waiting would not help, so that no work is done in vain.
func (g *Gate) Check(ctx context.Context) error {
	_, err := g.look(ctx)
	return err
}

// Wait returns once the writer has just committed, or has stopped. Then inTime tells whether that still holds.
// It reads the table under ctx, and gives up waiting when interrupted ends.
func (g *Gate) Wait(ctx, interrupted context.Context) (inTime func() bool, err error) {
	giveUp := g.Now().Add(g.Patience)
	for {
		r, err := g.look(ctx)
		switch {
		case err != nil:
			return nil, err
		case !r.Active(g.Now(), g.Quiet):
			return func() bool { return true }, nil
		case r.InGap(g.Now()):
			return func() bool { return r.InGap(g.Now()) }, nil
		case interrupted.Err() != nil:
			return nil, interrupted.Err()
		case !g.Now().Before(giveUp):
			return nil, Refusal("no gap came within " + spell(g.Patience))
		}
		g.Sleep(interrupted, min(max(r.Gap/pollsPerGap, shortestPoll), longestPoll))
	}
}

// Refusal returns an ErrNoGap with its reason.
func Refusal(reason string) error { return failure.Refusef("%w: %s", ErrNoGap, reason) }

// look reads the new commits. It refuses if a writer is at work and leaves no gap.
func (g *Gate) look(ctx context.Context) (Rhythm, error) {
	snapshot, err := g.Table.Snapshot(ctx)
	if err != nil {
		return Rhythm{}, err
	}
	info := snapshot.Info()
	if info.Version != g.Seen {
		history, err := g.unseen(ctx, snapshot)
		if err != nil {
			return Rhythm{}, err
		}
		g.Log.Add(history)
		g.Seen = info.Version
	}
	r := g.Log.Rhythm(info.Properties)
	if r.Gap == 0 && r.Active(g.Now(), g.Quiet) {
		until := r.Last.Add(g.Quiet).UTC().Format(time.RFC3339)
		return r, Refusal(r.Obstacle + "; without another, it counts as stopped from " + until)
	}
	return r, nil
}

func (g *Gate) unseen(ctx context.Context, snapshot table.Snapshot) (history []table.Commit, err error) {
	for _, depth := range historyDepths {
		history, err = snapshot.History(ctx, depth)
		if err != nil || len(history) < depth {
			return history, err
		}
		var found Log
		found.Add(history)
		known := slices.ContainsFunc(history, func(c table.Commit) bool { return c.Version == g.Seen })
		longQuiet := len(found.merges) == 0 && g.Now().Sub(history[depth-1].Time) > g.Quiet
		if known || longQuiet || len(found.merges) == remembered {
			break
		}
	}
	return history, nil
}
