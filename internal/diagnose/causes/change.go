package causes

import (
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
)

const (
	// A writer has improved if its writes have fewerFiles times fewer files, or are longerPause times further apart.
	fewerFiles  = 2
	longerPause = 5
	// leastSince is how many writes it takes to show that a change holds.
	leastSince = 2
	// shortestFixedPause is the pause from which a writer that has slowed down is slow enough.
	shortestFixedPause = 4 * time.Minute
)

// improvement is a lasting change for the better in a writer.
type improvement struct {
	// since is the position of the first write after the change, or 0 if there was none.
	since int
	// narrower says that a write has fewer files, and slower that writes are further apart.
	narrower, slower bool
	text             string
}

// findImprovement takes writes in order of time.
func findImprovement(writes []*write) improvement {
	files := make([]float64, len(writes))
	var rates []float64
	for i, w := range writes {
		files[i] = float64(w.files)
		if i > 0 {
			rates = append(rates, 1/max(time.Minute/longerPause, w.time.Sub(writes[i-1].time)).Seconds())
		}
	}
	if at := findDrop(files, fewerFiles); at > 0 && keepsItsRows(writes[:at], writes[at:]) {
		text := fmt.Sprintf("%s a write until %s, %s since", amount(mean(files[:at]), "file"),
			writes[at-1].moment(), units.FormatAmount(mean(files[at:])))
		return improvement{since: at, narrower: true, text: text}
	}
	if at := findDrop(rates, longerPause); at > 0 {
		text := fmt.Sprintf("a write every %s until %s, every %s since", units.FormatDuration(medianGap(writes[:at+1])),
			writes[at].moment(), units.FormatDuration(medianGap(writes[at:])))
		return improvement{since: at + 1, slower: true, text: text}
	}
	return improvement{}
}

// findDrop returns the position from which every value is a factor below the few before it, and below
// most of all before it. It returns 0 if there is none. A job that alternates, or had one large run, has no drop.
func findDrop(values []float64, factor float64) int {
	var highest float64
	for at := len(values) - 1; at >= leastWrites; at-- {
		highest = max(highest, values[at])
		if len(values)-at < leastSince || slices.Min(values[at-leastWrites:at]) < factor*highest {
			continue
		}
		if slices.Sorted(slices.Values(values[:at]))[at/2] >= factor*highest {
			return at
		}
	}
	return 0
}

// keepsItsRows tells a writer that packs its rows better from one that has fewer to write.
func keepsItsRows(before, after []*write) bool {
	old := before[len(before)-1]
	now := after[0]
	if old.rows < 0 || now.rows < 0 {
		return ratio(now.bytes, now.files) > ratio(old.bytes, old.files)
	}
	return ratio(now.rows, now.files) > ratio(old.rows, old.files)
}

func mean(values []float64) float64 {
	var total float64
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
}

// moment names a write by its version, or else by its time.
func (w *write) moment() string {
	if w.version != "" {
		return "version " + w.version
	}
	return w.time.UTC().Format(time.DateTime) + " UTC"
}

// hasFixed reports whether the writer no longer has a fault that its older writes had.
func (w *Writer) hasFixed(kind Kind) bool {
	switch kind {
	case ShuffleFanout, Skew:
		return w.change.narrower && (w.Tasks < fewerFiles || w.writes[len(w.writes)-1].small == 0)
	case OverPartitioning:
		return false
	}
	return w.change.slower && w.every >= shortestFixedPause
}

// hasStopped reports whether a writer has been silent for over a day, and for far longer than it ever paused.
func hasStopped(writes []*write, now time.Time) bool {
	const pauses, rareJob = 3, 31 * day
	longest := rareJob
	if len(writes) > 1 {
		longest = slices.Max(gaps(writes))
	}
	return now.Sub(writes[len(writes)-1].time) > max(2*day, pauses*longest)
}
