package auto

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

func outcomes(decisions []Decision) (spelt []string) {
	for _, d := range decisions {
		spelt = append(spelt, d.Table+" "+string(d.Outcome))
	}
	slices.Sort(spelt)
	return spelt
}

func expect(t *testing.T, decisions []Decision, want ...string) {
	t.Helper()
	got := outcomes(
		slices.DeleteFunc(decisions, func(d Decision) bool { return d.Action != Compact && d.Action != Cluster }))
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q: %+v", got, want, decisions)
	}
}

func TestAPartitionSettlesOnceWritesMoveOn(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("old", 40, units.MB)
	expect(t, w.cycle(0), "t waiting")
	scans := f.scans
	for range 59 {
		f.write("new", 1, units.KB)
		expect(t, w.cycle(time.Minute))
	}
	if f.scans != scans {
		t.Errorf("the list of files was read %d times for commits that called for no work", f.scans-scans)
	}
	expect(t, w.cycle(time.Minute), "t done")
	if f.small("old") != 1 || f.small("new") != 59 {
		t.Errorf("left %d and %d files", f.small("old"), f.small("new"))
	}
}

func TestSlowWritersDoNotMakeItSettleAgainAndAgain(t *testing.T) {
	for _, pause := range []time.Duration{2 * time.Hour, units.Day, 7 * units.Day} {
		for _, files := range []int{1, 20, 200} {
			w := newWorld(t, Settings{})
			f := w.newTable("t")
			for range 60 {
				f.write("", files, 100*units.KB)
				for range 6 {
					w.cycle(pause / 6)
				}
			}
			if f.amplification() > 3 {
				t.Errorf("%d files every %s: %.1f bytes written per byte", files, pause, f.amplification())
			}
		}
	}
}

// Whatever is written, the limit holds after each cycle, and a new process finds nothing more to do.
func TestTheLimitHoldsAndTheTableIsTheOnlyState(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		settings := Settings{Rule: Rule{MaxSmallFiles: new(rapid.IntRange(10, 40).Draw(r, "limit"))}}
		w := newWorld(t, settings)
		f := w.newTable("t")
		if rapid.Bool().Draw(r, "clustered") {
			f.info.Order = table.Order{Curve: table.Hilbert, Keys: []table.SortKey{{Path: []string{"id"}}}}
		}
		for range 12 {
			for range rapid.IntRange(0, 3).Draw(r, "commits") {
				size := rapid.Int64Range(512, 1023).Draw(r, "size") << rapid.IntRange(0, 19).Draw(r, "scale")
				f.write(strconv.Itoa(rapid.IntRange(0, 1).Draw(r, "partition")), rapid.IntRange(1, 30).Draw(r, "files"), size)
			}
			w.cycle(rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 2 * time.Hour}).Draw(r, "pause"))
			if most := max(f.small("0"), f.small("1")); most > *settings.MaxSmallFiles {
				r.Fatalf("%d small files after %+v", most, w.decisions)
			}
		}
		for range 6 {
			w.cycle(10 * units.Day)
		}
		fresh := newWorld(t, settings)
		written := f.written
		f.world = fresh
		fresh.now = w.now
		fresh.tables = w.tables
		fresh.cycle(0)
		if f.written != written {
			r.Fatalf("a new process did more: %+v", fresh.decisions)
		}
	})
}

func TestAClusteredTableThatNeverRestsGetsLargeRuns(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.info.Order = table.Order{Curve: table.Hilbert, Keys: []table.SortKey{{Path: []string{"id"}}}}
	for range 1000 {
		f.write("", 6, 3*units.MB)
		w.cycle(time.Minute)
	}
	runs, _ := plan.Runs(f.partitions[""], plan.Policy{TargetSize: target, Order: f.info.Order})
	if len(runs) > maxRuns+1 || f.amplification() > 3 {
		t.Errorf("%d runs, and %.1f bytes written per byte", len(runs), f.amplification())
	}
}

func TestTheBudgetGoesToTheBestWorkOfAnyTable(t *testing.T) {
	w := newWorld(t, Settings{Budget: Budget{Bytes: 100 * units.MB}})
	w.newTable("a").write("", 10, 6*units.MB)
	w.newTable("b").write("", 1000, 60*units.KB)
	c := w.newTable("c")
	c.write("", 1, target)
	c.partitions[""][0].DeletedRows = 90
	expect(t, w.cycle(2*time.Hour), "a deferred", "b done", "c deferred")
	expect(t, w.cycle(time.Minute), "a done", "b needless", "c deferred")
	last := w.Status().Tables[2].Decisions[0]
	if last.Reason != "each task is larger than the whole budget of 100 MB; raise it" {
		t.Error(last.Reason)
	}
}

func TestASmallBudgetWorksOffALargeBacklog(t *testing.T) {
	const budget = 50 * units.MB
	w := newWorld(t, Settings{Budget: Budget{Bytes: budget}})
	f := w.newTable("t")
	f.write("", 4000, 100*units.KB)
	for range 20 {
		before := f.written
		w.cycle(time.Minute)
		if f.written-before > budget {
			t.Fatalf("a cycle wrote %d bytes", f.written-before)
		}
	}
	if f.small("") > 20 {
		t.Errorf("%d files are left", f.small(""))
	}
}

func TestABudgetOfTimeEndsTheCycle(t *testing.T) {
	for _, rate := range []int64{units.MB, 100 * units.MB} {
		w := newWorld(t, Settings{Budget: Budget{Time: time.Minute}})
		for name := range 700 {
			w.newTable(strconv.Itoa(name)).write("", 10, units.MB)
		}
		w.rate = rate
		w.cycle(2 * time.Hour)
		if w.Status().CycleSeconds < 60 || w.Status().CycleSeconds > 70 {
			t.Errorf("at %d bytes a second the cycle took %.0f s", rate, w.Status().CycleSeconds)
		}
	}
}

func TestAFailingTableBacksOffAndRecovers(t *testing.T) {
	w := newWorld(t, Settings{})
	bad := w.newTable("bad")
	good := w.newTable("good")
	bad.write("", 200, units.KB)
	bad.broken = errors.New("disk on fire")
	var tried []int
	for minute := range 100 {
		good.write("", 200, units.KB)
		before := bad.attempts
		w.cycle(time.Minute)
		if bad.attempts > before {
			tried = append(tried, minute)
		}
	}
	if !slices.Equal(tried, []int{0, 2, 6, 14, 30, 60, 90}) || good.small("") > 100 {
		t.Errorf("tried at minutes %v, and the other table has %d files", tried, good.small(""))
	}
	if err := w.Err(); !errors.Is(err, failure.ErrPartial) || !errors.Is(err, bad.broken) {
		t.Error(err)
	}
	bad.broken = nil
	w.cycle(longestBackOff)
	if w.Err() != nil || bad.small("") != 1 {
		t.Errorf("%d files, %v", bad.small(""), w.Err())
	}
}

func TestLosingToAnotherWriterIsRetriedAtOnce(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.broken = failure.Conflictf("lost")
	expect(t, w.cycle(0), "t lost", "t lost", "t lost")
	if !errors.Is(w.Err(), failure.ErrConflict) {
		t.Error(w.Err())
	}
	f.broken = nil
	expect(t, w.cycle(time.Second), "t done")
}

func TestItKeepsClearOfAWriterThatMerges(t *testing.T) {
	w := newWorld(t, Settings{Rules: []TableRule{{"retries", Rule{BesideMerges: new(true)}}}})
	for _, name := range []string{"fragile", "retries"} {
		f := w.newTable(name)
		f.write("", 200, units.KB)
		f.commit(table.Commit{Kind: table.Merged})
	}
	expect(t, w.cycle(time.Minute), "fragile held", "retries done")
	expect(t, w.cycle(rhythm.Quiet), "fragile done", "retries needless")
}

func TestAChangeOfPropertiesIsSeenWithoutACommit(t *testing.T) {
	w := newWorld(t, Settings{})
	f := w.newTable("t")
	f.write("", 200, units.KB)
	f.info.Properties = map[string]string{"delta.autoOptimize.autoCompact": "FALSE"}
	expect(t, w.cycle(0), "t skipped")
	f.info.Properties = map[string]string{"delta.autoOptimize.autoCompact": "false", "desilt.auto": "true"}
	expect(t, w.cycle(0), "t done")
}

func TestAServiceIsStalledAfterAnHourWithoutACycle(t *testing.T) {
	w := newWorld(t, Settings{})
	w.cycle(time.Hour)
	if w.Stalled() != nil {
		t.Error(w.Stalled())
	}
	w.now = w.now.Add(time.Hour)
	if w.Stalled() == nil {
		t.Error("an hour without a cycle is healthy")
	}
}
