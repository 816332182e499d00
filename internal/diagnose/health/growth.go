package health

import (
	"math"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const timelinePoints = 60

// growthDays is the length of the last week that the table has lived through, and at least one day.
func (c *Census) growthDays() float64 {
	born := c.request.Now
	if len(c.arrivals) > 0 {
		born = time.Unix(int64(slices.Min(c.arrivals)), 0)
	}
	if created := c.Info.Created; !created.IsZero() && created.Before(born) {
		born = created
	}
	return float64(min(growthWindow, max(day, c.request.Now.Sub(born)))) / float64(day)
}

func perDay(files, bytes int64, days float64) Growth {
	return Growth{Files: math.Round(10*float64(files)/days) / 10, Bytes: int64(float64(bytes) / days)}
}

// netGrowth adds up the last week's commits. It reports false unless the history reaches back that far, or to the
// table's first commit. It is more exact than the times of live files, which count rewrites and the first load too.
func netGrowth(history []table.Commit, now time.Time, days float64) (Growth, bool) {
	recent := slices.IndexFunc(history, func(c table.Commit) bool { return now.Sub(c.Time) > growthWindow })
	if recent < 0 && (len(history) == 0 || len(history) >= plan.HistoryDepth) {
		return Growth{}, false
	}
	if recent < 0 {
		recent = len(history) - 1
		for recent > 0 && len(history[recent].Added) == 0 {
			recent--
		}
	}
	var files, bytes int64
	for _, commit := range history[:recent] {
		files += int64(len(commit.Added)) - commit.FilesRemoved
		bytes -= commit.BytesRemoved
		for i := range commit.Added {
			bytes += commit.Added[i].Size
		}
	}
	return perDay(files, bytes, days), true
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
