package auto

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const (
	simulatedTime = 30 * units.Day
	trigger       = 10 * time.Second
)

// stream commits one file every trigger. Sizes vary evenly from half the mean to one and a half times it.
type stream struct {
	name string
	size int64
	// span is how long a partition is written.
	span time.Duration
	// late is the share of commits that add a tenth of a file to one of the three partitions before.
	late float64
}

var streams = []stream{
	{"2 KB, by day", 2 * units.KB, units.Day, 0},
	{"100 KB, by day", 100 * units.KB, units.Day, 0},
	{"100 KB, by day, late rows", 100 * units.KB, units.Day, 0.01},
	{"100 KB, by hour", 100 * units.KB, time.Hour, 0},
	{"2 KB, by week", 2 * units.KB, 7 * units.Day, 0},
	{"5 MB, by day", 5 * units.MB, units.Day, 0},
	{"2 KB, unpartitioned", 2 * units.KB, simulatedTime, 0},
	{"20 KB, unpartitioned", 20 * units.KB, simulatedTime, 0},
	{"100 KB, unpartitioned", 100 * units.KB, simulatedTime, 0},
	{"1 MB, unpartitioned", units.MB, simulatedTime, 0},
}

// upkeep is called after each commit, and reports whether it had a turn.
type upkeep func(f *fakeTable, elapsed time.Duration, written []string) bool

func autoUpkeep(f *fakeTable, elapsed time.Duration, _ []string) bool {
	if elapsed%DefaultEvery == 0 {
		f.world.cycle(0)
	}
	return elapsed%DefaultEvery == 0
}

func nightlyOptimize(f *fakeTable, elapsed time.Duration, _ []string) bool {
	if elapsed%units.Day == 0 {
		for partition := range f.partitions {
			f.mergeAllSmall(partition, 2)
		}
	}
	// It is judged just before its turn, since readers live with that all evening.
	return (elapsed+trigger)%units.Day == 0
}

func afterFiftyFiles(f *fakeTable, _ time.Duration, written []string) bool {
	for _, partition := range written {
		f.mergeAllSmall(partition, 50)
	}
	return true
}

func (f *fakeTable) mergeAllSmall(partition string, least int) {
	if f.small(partition) >= least {
		small := slices.DeleteFunc(slices.Clone(f.partitions[partition]),
			func(file table.File) bool { return file.Size >= plan.SmallLimit(target) })
		_, _ = f.rewrite([]plan.Task{{Partition: partition, Inputs: small}}, table.Order{})
	}
}

// simulate returns the table, and the most small files that a partition had after a turn of upkeep.
func (s stream) simulate(t *testing.T, maintain upkeep) (f *fakeTable, worst int) {
	w := newWorld(t, Settings{})
	random := rand.New(rand.NewPCG(7, 7))
	f = w.newTable("t")
	touched := map[string]bool{}
	for elapsed := trigger; elapsed <= simulatedTime; elapsed += trigger {
		w.now = w.now.Add(trigger)
		current := int((elapsed - 1) / s.span)
		size := s.size/2 + random.Int64N(s.size)
		written := []string{strconv.Itoa(current)}
		f.write(written[0], 1, size)
		if random.Float64() < s.late && current > 0 {
			written = append(written, strconv.Itoa(max(0, current-1-random.IntN(3))))
			f.write(written[1], 1, size/10)
		}
		for _, partition := range written {
			touched[partition] = true
		}
		if maintain(f, elapsed, written) {
			for partition := range touched {
				worst = max(worst, f.small(partition))
			}
			clear(touched)
		}
	}
	return f, worst
}

func (f *fakeTable) amplification() float64 { return float64(f.written) / float64(f.ingested) }

var compare = flag.Bool("compare", false, "with -v, also simulate the other ways of upkeep")

func TestThirtyDaysOfTenSecondCommits(t *testing.T) {
	for _, s := range streams {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			f, worst := s.simulate(t, autoUpkeep)
			if worst > 100 || f.amplification() > 3 {
				t.Errorf("a partition had %d small files after a cycle, and %.2f bytes were written per byte",
					worst, f.amplification())
			}
			if cycles := int(simulatedTime / DefaultEvery); f.scans > cycles/3 {
				t.Errorf("the list of files was read %d times in %d cycles", f.scans, cycles)
			}
			for partition := range f.partitions {
				if old, _ := strconv.Atoi(partition); time.Duration(old+10)*s.span < simulatedTime && f.small(partition) > 3 {
					t.Errorf("partition %s has not settled: it has %d small files", partition, f.small(partition))
				}
			}
			if !*compare {
				return
			}
			row := fmt.Sprintf("| %s | %.2f | %d |", s.name, f.amplification(), worst)
			for _, other := range []upkeep{nightlyOptimize, afterFiftyFiles} {
				f, worst := s.simulate(t, other)
				row += fmt.Sprintf(" %.2f | %s |", f.amplification(), units.FormatCount(worst))
			}
			t.Log(row)
		})
	}
}
