// Package rhythm learns from a table's log when its writer is between two merges. A compaction that commits while
// a MERGE, UPDATE or DELETE runs makes that statement fail, so it must commit in the gap that follows one.
package rhythm

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

const (
	// Quiet is how long after a merge its writer is assumed to be working on the next one.
	Quiet = 10 * time.Minute

	// remembered is how many merges are kept.
	remembered = 24
	// leastMerges make a writer a regular one.
	leastMerges = 3
	// timedMerges is how many of the newest merges count, where the log says how long each took.
	timedMerges = 8
	leastGap    = 2 * time.Second

	// leastIntervals between merges can show a timer, and the warmUp merges of a job's start do not count.
	leastIntervals = 5
	warmUp         = 2
	// writerCache is how long Spark's Iceberg catalog keeps a table after its last use. A merge
	// that starts sooner reads the old files, and fails although it did not overlap the compaction.
	writerCache = 30 * time.Second
)

// merge is a commit that changed existing rows. Its duration is zero if the log does not give it.
type merge struct {
	committed time.Time
	duration  time.Duration
}

// Log holds a table's recent merges, oldest first. The zero value is ready for use, and a copy is independent.
type Log struct {
	merges []merge
}

// ChangesRows reports whether a commit changed or removed existing rows.
func ChangesRows(c *table.Commit) bool {
	keepsRows := c.Kind == table.Compacted || c.Kind == table.Undone
	return c.Kind == table.Merged || c.FilesRemoved > 0 && !keepsRows
}

// Add takes in commits, which are given newest first. It passes over those that it has seen.
func (l *Log) Add(history []table.Commit) {
	merges := slices.Clone(l.merges)
	for _, c := range slices.Backward(history) {
		if !ChangesRows(&c) || len(merges) > 0 && !c.Time.After(merges[len(merges)-1].committed) {
			continue
		}
		if len(merges) > 0 && c.Time.Sub(merges[len(merges)-1].committed) > Quiet {
			merges = nil // The writer had stopped.
		}
		milliseconds, _ := strconv.ParseUint(c.Metrics["executionTimeMs"], 10, 32)
		merges = append(merges, merge{committed: c.Time, duration: time.Duration(milliseconds) * time.Millisecond})
	}
	l.merges = merges[max(0, len(merges)-remembered):]
}

// Rhythm is what the log shows of the writer.
type Rhythm struct {
	// Last is when the newest merge committed.
	Last time.Time
	// Merges counts the recent merges, and Period is the median time between them, or 0.
	Merges int
	Period time.Duration
	// Gap is how long after Last no merge starts. If it is 0, Obstacle says why.
	Gap      time.Duration
	Obstacle string
}

// Rhythm works out the gap, unless the table's properties state it.
func (l *Log) Rhythm(properties map[string]string) Rhythm {
	r := Rhythm{Merges: len(l.merges)}
	if r.Merges == 0 {
		return r
	}
	r.Last = l.merges[r.Merges-1].committed
	if r.Merges > 1 {
		r.Period = median(intervalsOf(l.merges))
	}
	newest := l.merges[max(0, r.Merges-timedMerges):]
	stated, isStated := properties[table.MergeGapProperty]
	switch {
	case isStated:
		r.Gap, r.Obstacle = statedGap(stated)
	case r.Merges < leastMerges:
		r.Obstacle = "the log has too few of its commits to show a gap between them"
	case slices.ContainsFunc(newest, func(m merge) bool { return m.duration == 0 }):
		r.Gap, r.Obstacle = inferredGap(l.merges)
	default:
		r.Gap, r.Obstacle = measuredGap(newest)
	}
	return r
}

// Active reports whether the writer may be at work, if it counts as stopped after being quiet for so long.
func (r Rhythm) Active(now time.Time, quiet time.Duration) bool {
	return r.Merges > 0 && quiet > 0 && now.Before(r.Last.Add(quiet))
}

// InGap reports whether a commit may be sent now. The gap's second half is a margin for the store and for clocks.
func (r Rhythm) InGap(now time.Time) bool {
	return r.Gap > 0 && now.Before(r.Last.Add(r.Gap/2))
}

// Warning is for a compaction that commits at any time. It is empty unless a writer merges regularly.
func (r Rhythm) Warning(now time.Time) string {
	if r.Merges < leastMerges || !r.Active(now, Quiet) {
		return ""
	}
	return fmt.Sprintf("a writer changes existing rows about every %s, and a statement of its own fails if this "+
		"compaction commits while that runs; use --between-merges, unless the writer retries", spell(r.Period))
}

func statedGap(text string) (gap time.Duration, obstacle string) {
	gap, err := units.ParseDuration(text)
	switch {
	case err != nil:
		return 0, fmt.Sprintf("the table property %s cannot be read (%v); set it to a time such as 10s",
			table.MergeGapProperty, err)
	case gap <= 0:
		return 0, "the table property " + table.MergeGapProperty + " says that it leaves no gap"
	}
	return gap, ""
}

// measuredGap returns the shortest pause between merges. A writer on a timer pauses less after a slow merge.
func measuredGap(merges []merge) (gap time.Duration, obstacle string) {
	var pauses, startToStart []time.Duration
	for i, interval := range intervalsOf(merges) {
		pause := interval - merges[i+1].duration
		pauses = append(pauses, pause)
		startToStart = append(startToStart, merges[i].duration+pause)
	}
	gap = slices.Min(pauses)
	sleeps := spread(pauses) < spread(startToStart)/2
	if !sleeps {
		gap = min(gap, slices.Min(startToStart)-merges[len(merges)-1].duration)
	}
	if gap < leastGap {
		return 0, fmt.Sprintf("it pauses for less than %s between them; give it a longer trigger interval", spell(leastGap))
	}
	return gap, ""
}

// inferredGap is for logs that have only the times of commits. Those cannot tell a slow
// writer from one that pauses, unless they show a timer. A merge then counts as half an interval.
func inferredGap(merges []merge) (gap time.Duration, obstacle string) {
	if period := median(intervalsOf(merges)); mayStayCached(period) {
		return 0, cacheObstacle(period)
	}
	if len(merges) < remembered {
		merges = merges[warmUp:]
	}
	intervals := intervalsOf(merges)
	if len(intervals) < leastIntervals || !steady(intervals) && !scheduled(intervals) {
		return 0, "the log does not show that it pauses between them; if it does, and loads the table anew for " +
			"each (in Spark, cache-enabled=false on an Iceberg catalog), set the table property " +
			table.MergeGapProperty + " to its shortest pause"
	}
	shortest := slices.Min(intervals)
	if mayStayCached(shortest) {
		return 0, cacheObstacle(shortest)
	}
	return shortest / 2, ""
}

// mayStayCached reports whether half an interval is too short for the writer to drop its copy of the table.
// A tenth is allowed for jitter, so that a trigger of a minute passes.
func mayStayCached(interval time.Duration) bool { return (interval+interval/10)/2 < writerCache }

// cacheObstacle says what to do for a writer that sees other writers' commits only when it makes its own.
// No moment is safe then: its next merge reads the files that a compaction replaces, whenever that commits.
func cacheObstacle(interval time.Duration) string {
	return fmt.Sprintf("they come %s apart, so it may read a cached copy of the table, as Spark does on Iceberg by "+
		"default, and then fail on any compaction; restart it with spark.sql.catalog.CATALOG.cache-enabled=false, "+
		"and then set the table property %s to its shortest pause, such as %s",
		spell(interval), table.MergeGapProperty, spell(interval/4))
}

// steady reports whether intervals vary less than work does, as when a writer sleeps between short merges.
func steady(intervals []time.Duration) bool {
	return spread(intervals) <= median(intervals)/10
}

// scheduled reports whether commits keep step with a timer of a round period, which may skip ticks. A late commit is
// then followed by an early one. Without a timer, the delays add up.
func scheduled(intervals []time.Duration) bool {
	period := median(intervals).Round(writerCache)
	if period == 0 {
		return false
	}
	var drift, earliest, latest, largestStep time.Duration
	for _, interval := range intervals {
		step := interval - max(period, interval.Round(period))
		drift += step
		earliest = min(earliest, drift)
		latest = max(latest, drift)
		largestStep = max(largestStep, step.Abs())
	}
	return latest-earliest <= min(2*largestStep, period/5)
}

func intervalsOf(merges []merge) (intervals []time.Duration) {
	for i := 1; i < len(merges); i++ {
		intervals = append(intervals, merges[i].committed.Sub(merges[i-1].committed))
	}
	return intervals
}

func spread(spans []time.Duration) time.Duration { return slices.Max(spans) - slices.Min(spans) }

func median(intervals []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(intervals))[len(intervals)/2]
}

func spell(span time.Duration) string {
	return units.FormatDuration(max(time.Second, span.Round(time.Second)))
}
