package auto

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

// merge commits merges that each take 5 seconds, with a pause before each.
func (f *fakeTable) merge(count int, pause time.Duration) {
	for range count {
		f.world.now = f.world.now.Add(pause + 5*time.Second)
		f.commit(table.Commit{Kind: table.Merged, Metrics: map[string]string{"executionTimeMs": "5000"}})
	}
}

func TestATableUnderMergeIsRewrittenAtAnyTimeAndCommittedThroughAGate(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.merge(3, 15*time.Second)
	rewrite := w.Rewrite
	w.Rewrite = func(ctx context.Context, _ table.Table, p *compact.Plan, o compact.Options) (*compact.Result, error) {
		merged := false
		o.Gate.Sleep = func(context.Context, time.Duration) {
			f.merge(1, 0)
			merged = true
		}
		if _, err := o.Gate.Wait(ctx, ctx); err != nil || !merged {
			t.Errorf("the gate gave %v, and waited for a merge: %t", err, merged)
		}
		return rewrite(ctx, f, p, o)
	}
	expect(t, w.cycle(15*time.Second), "t done")
}

func TestAWriterWithoutAGapHoldsCompactionBackWithAdvice(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.merge(10, 0)
	decisions := w.cycle(time.Second)
	if !strings.Contains(decisions[0].Reason, "longer trigger interval") || f.attempts != 0 {
		t.Errorf("got %+v after %d rewrites", decisions[0], f.attempts)
	}
	expect(t, decisions, "t held")
}

func TestAServiceTellsOfAHoldAgainOnlyWhenItsAdviceChanges(t *testing.T) {
	w := newWorld(t, Settings{})
	var told []string
	w.Decided = func(d Decision) {
		if d.Action == Compact {
			told = append(told, d.Reason)
		}
	}
	f := w.newTable("t")
	f.write("", 200, units.KB)
	for range 10 {
		f.commit(table.Commit{Kind: table.Merged})
		w.cycle(20 * time.Second)
	}
	if len(told) != 2 || !strings.Contains(told[0], "too few") || !strings.Contains(told[1], "cache-enabled=false") {
		t.Errorf("got %q", told)
	}
}

func TestACycleDoesNotWaitForADistantGap(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.merge(3, 8*time.Minute)
	expect(t, w.cycle(5*time.Minute), "t held")
	expect(t, w.cycle(2*time.Minute), "t done")
}

func TestAMissedGapIsNoFailure(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.broken = rhythm.Refusal("no gap came")
	expect(t, w.cycle(0), "t held")
	if w.Err() != nil || f.attempts != 1 {
		t.Errorf("got %v after %d rewrites", w.Err(), f.attempts)
	}
	f.broken = nil
	expect(t, w.cycle(time.Second), "t done")
}
