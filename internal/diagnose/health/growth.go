package health

import (
	"math"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/table"
)

const timelinePoints = 60

// lastingPace is how long the middle half of some writes must span for their pace to be stretched to a day.
const lastingPace = 30 * time.Minute

// Lasted reports whether events, in order of time, came at a pace that has lasted. A burst has not.
func Lasted(count int, at func(i int) time.Time) bool {
	const least = 3
	return count >= least && at(count-1-count/4).Sub(at(count/4)).Abs() >= lastingPace
}

// ShowsPace reports whether the writes in a history have lasted.
func ShowsPace(history []table.Commit) bool {
	var times []time.Time
	for i := range history {
		if len(history[i].Added) > 0 && !isUpkeep(history[i]) {
			times = append(times, history[i].Time)
		}
	}
	return Lasted(len(times), func(i int) time.Time { return times[i] })
}

func isUpkeep(c table.Commit) bool { return c.Kind == table.Compacted || c.Kind == table.Undone }

// growthDays is how much of the last week the table has lived through. Unless its
// writes have lasted, that counts as at least a day, so that a burst is not stretched.
func (c *Census) growthDays(history []table.Commit) float64 {
	born := c.request.Now
	if len(c.arrivals) > 0 {
		born = time.Unix(int64(slices.Min(c.arrivals)), 0)
	}
	if created := c.Info.Created; !created.IsZero() && created.Before(born) {
		born = created
	}
	age := min(growthWindow, c.request.Now.Sub(born))
	if age < day && (age < lastingPace || !ShowsPace(history) && !c.arrivalsLasted()) {
		age = day
	}
	return float64(age) / float64(day)
}

// arrivalsLasted applies Lasted to a sample of the times of the live files.
func (c *Census) arrivalsLasted() bool {
	const sampleSize = 1000
	var sample []uint32
	for i := 0; i < len(c.arrivals); i += 1 + len(c.arrivals)/sampleSize {
		sample = append(sample, c.arrivals[i])
	}
	slices.Sort(sample)
	return Lasted(len(sample), func(i int) time.Time { return time.Unix(int64(sample[i]), 0) })
}

func perDay(files, bytes int64, days float64) Growth {
	return Growth{Files: math.Round(10*float64(files)/days) / 10, Bytes: int64(float64(bytes) / days)}
}

// netGrowth adds up what writers did in the last week, without compactions and the first load. That is more exact
// than the times of live files. It reports false if the history is too short to stand for the week.
func netGrowth(facts *Facts, now time.Time, days float64) (Growth, bool) {
	history := facts.History
	recent := slices.IndexFunc(history, func(c table.Commit) bool { return now.Sub(c.Time) > growthWindow })
	if len(history) == 0 {
		return Growth{}, false
	}
	if recent < 0 && facts.Truncated {
		// The times of live files reach further back, unless a compaction has replaced them.
		if !slices.ContainsFunc(history, isUpkeep) {
			return Growth{}, false
		}
		if ShowsPace(history) {
			days = float64(max(lastingPace, now.Sub(history[len(history)-1].Time))) / float64(day)
		}
	}
	if recent < 0 {
		recent = len(history) - 1
		for recent > 0 && len(history[recent].Added) == 0 {
			recent--
		}
	}
	var files, bytes int64
	for _, commit := range history[:recent] {
		if isUpkeep(commit) {
			continue
		}
		files += int64(len(commit.Added)) - commit.FilesRemoved
		bytes -= commit.BytesRemoved
		for i := range commit.Added {
			bytes += commit.Added[i].Size
		}
	}
	return perDay(max(0, files), max(0, bytes), days), true
}

// timeline counts the live files that had arrived by each of some evenly spaced moments.
func (c *Census) timeline() []Point {
	if len(c.arrivals) == 0 {
		return nil
	}
	first := int64(slices.Min(c.arrivals))
	last := int64(slices.Max(c.arrivals))
	step := (last-first)/timelinePoints + 1
	points := make([]Point, (last-first)/step+1)
	for _, arrival := range c.arrivals {
		points[(arrival-uint32(first))/uint32(step)].Files++
	}
	total := c.Files - int64(len(c.arrivals))
	for i := range points {
		total += points[i].Files
		points[i] = Point{Time: time.Unix(first+(last-first)*int64(i)/int64(max(1, len(points)-1)), 0).UTC(), Files: total}
	}
	return points
}
