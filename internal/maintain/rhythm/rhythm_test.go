package rhythm

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// writer is a table, a job that merges into it, and the clock of both.
type writer struct {
	table.Table
	now        time.Time
	starts     []time.Time
	commits    []table.Commit
	properties map[string]string
}

// newWriter has merges that take from least to most. After one that ends at some time, the next starts at next.
func newWriter(seed uint64, count int, least, most time.Duration, timed bool, next func(time.Time) time.Time) *writer {
	random := rand.New(rand.NewPCG(seed, 1))
	w := &writer{now: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}
	start := w.now
	for version := range count {
		duration := least + time.Duration(random.Int64N(int64(most-least)+1))
		c := table.Commit{Version: strconv.Itoa(version), Time: start.Add(duration), Kind: table.Merged}
		if timed {
			c.Metrics = map[string]string{"executionTimeMs": strconv.FormatInt(duration.Milliseconds(), 10)}
		}
		w.starts = append(w.starts, start)
		w.commits = append(w.commits, c)
		start = next(c.Time)
	}
	return w
}

func every(period time.Duration) func(time.Time) time.Time {
	return func(end time.Time) time.Time { return end.Truncate(period).Add(period) }
}

func sleeping(pause time.Duration) func(time.Time) time.Time {
	return func(end time.Time) time.Time { return end.Add(pause) }
}

func (w *writer) merging() bool {
	for i, start := range w.starts {
		if !w.now.Before(start) && w.now.Before(w.commits[i].Time) {
			return true
		}
	}
	return false
}

type snapshot struct {
	table.Snapshot
	info    table.Info
	history []table.Commit
}

func (w *writer) Snapshot(context.Context) (table.Snapshot, error) {
	history := slices.DeleteFunc(slices.Clone(w.commits), func(c table.Commit) bool { return c.Time.After(w.now) })
	slices.Reverse(history)
	return &snapshot{info: table.Info{Version: history[0].Version, Properties: w.properties}, history: history}, nil
}

func (s *snapshot) Info() *table.Info { return &s.info }

func (s *snapshot) History(_ context.Context, limit int) ([]table.Commit, error) {
	return s.history[:min(limit, len(s.history))], nil
}

// wait sets the clock to some time after a commit, and waits at a new gate.
func (w *writer) wait(interrupted context.Context, commit int, after time.Duration) (func() bool, error) {
	w.now = w.commits[commit].Time.Add(after)
	gate := &Gate{
		Table:    w,
		Quiet:    Quiet,
		Patience: Quiet + time.Minute,
		Now:      func() time.Time { return w.now },
		Sleep:    func(_ context.Context, span time.Duration) { w.now = w.now.Add(span) },
	}
	return gate.Wait(context.Background(), interrupted)
}

func TestTheGateIsOpenOnlyBetweenMerges(t *testing.T) {
	const second = time.Second
	for seed := range uint64(10) {
		stated := newWriter(seed, 40, 2*second, 9*second, false, every(20*second))
		stated.properties = map[string]string{table.MergeGapProperty: "10s"}
		for name, w := range map[string]*writer{
			"timed, on a timer":   newWriter(seed, 40, 2*second, 9*second, true, every(20*second)),
			"timed, sleeping":     newWriter(seed, 40, 10*second, 90*second, true, sleeping(5*second)),
			"untimed, on a timer": newWriter(seed, 40, 5*second, 20*second, false, every(120*second)),
			"untimed, sleeping":   newWriter(seed, 40, 4*second, 8*second, false, sleeping(70*second)),
			"stated":              stated,
		} {
			for after := time.Duration(0); after < 2*time.Minute; after += 7 * second {
				inTime, err := w.wait(t.Context(), 25, after)
				if err != nil || !inTime() {
					t.Fatalf("%s, seed %d, from %s after a merge: %v", name, seed, after, err)
				}
				for ; inTime(); w.now = w.now.Add(second / 4) {
					if w.merging() {
						t.Fatalf("%s, seed %d: the gate is open during a merge, at %s", name, seed, w.now)
					}
				}
			}
		}
	}
}

func TestAWriterWithoutAProvenGapIsRefusedWithAdvice(t *testing.T) {
	const second = time.Second
	for seed := range uint64(50) {
		for advice, w := range map[string]*writer{
			"longer trigger interval": newWriter(seed, 40, 5*second, 9*second, true, sleeping(second/2)),
			"does not show":           newWriter(seed, 40, 70*second, 130*second, false, sleeping(0)),
			"cache-enabled=false":     newWriter(seed, 40, 2*second, 3*second, false, every(20*second)),
		} {
			_, err := w.wait(t.Context(), 30, 0)
			if !errors.Is(err, ErrNoGap) || !errors.Is(err, failure.ErrRefused) || !strings.Contains(err.Error(), advice) {
				t.Fatalf("seed %d: got %v, want %q", seed, err, advice)
			}
		}
	}
}

func TestAStatedGapThatCannotBeReadIsNamed(t *testing.T) {
	w := newWriter(1, 10, time.Second, time.Second, true, every(time.Minute))
	w.properties = map[string]string{table.MergeGapProperty: "soon"}
	_, err := w.wait(t.Context(), 5, 0)
	if err == nil || !strings.Contains(err.Error(), table.MergeGapProperty+" cannot be read") {
		t.Errorf("got %v", err)
	}
}

func TestAWriterThatHasStoppedIsWaitedOut(t *testing.T) {
	w := newWriter(1, 10, time.Second, time.Second, true, every(20*time.Second))
	_, err := w.wait(t.Context(), 9, 15*time.Second)
	if waited := w.now.Sub(w.commits[9].Time); err != nil || waited < Quiet || waited > Quiet+longestPoll {
		t.Errorf("got %v after %s", err, waited)
	}
}

func TestAnInterruptEndsTheWaitButNotAGap(t *testing.T) {
	w := newWriter(1, 10, time.Second, time.Second, true, every(20*time.Second))
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := w.wait(interrupted, 5, 15*time.Second); !errors.Is(err, context.Canceled) {
		t.Errorf("outside a gap, got %v", err)
	}
	if _, err := w.wait(interrupted, 5, time.Second); err != nil {
		t.Errorf("in a gap, got %v", err)
	}
}
