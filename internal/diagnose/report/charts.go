package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
)

// heatCells is the most squares in a heat map. Past it, neighbouring partitions share one.
const heatCells = 372

// heatSteps are the numbers of small files at which a square gets darker.
var heatSteps = []int64{1, 10, 100, 1000}

// bar is one bin of the size histogram.
type bar struct {
	// Edge is the size at which the bin starts.
	Title, Edge, Count string
	Height             int64
	Small              bool
}

// Bars draws the size histogram.
func (r row) Bars() []bar {
	most := int64(1)
	for _, bin := range r.Histogram {
		most = max(most, bin.Files)
	}
	bars := make([]bar, len(r.Histogram))
	for i, bin := range r.Histogram {
		bars[i] = bar{
			Edge:  strings.NewReplacer(" ", "", "B", "").Replace(units.FormatSize(bin.From)),
			Small: bin.From < r.SmallSize,
		}
		if bin.Files > 0 {
			bars[i].Title = fmt.Sprintf("%s: %s, %s",
				BinName(r.Histogram, i), units.Plural(bin.Files, "file"), units.FormatSize(bin.Bytes))
			bars[i].Count = brief(bin.Files)
			bars[i].Height = max(2, 100*bin.Files/most)
		}
	}
	return bars
}

// brief spells a count in a few characters, as in "12k".
func brief(n int64) string {
	switch {
	case n >= 999_500:
		return units.FormatAmount(float64(n)/1e6) + "M"
	case n >= 1000:
		return units.FormatAmount(float64(n)/1e3) + "k"
	}
	return fmt.Sprint(n)
}

// curve is the files over time, in a box of 100 by 100.
type curve struct {
	Line     string
	From, To string
}

// Curve draws the files over time. It is nil if their times are unknown.
func (r row) Curve() *curve {
	if len(r.Timeline) == 0 {
		return nil
	}
	first := r.Timeline[0].Time
	last := r.Timeline[len(r.Timeline)-1].Time
	layout := time.DateOnly
	if span := last.Sub(first); span < time.Hour {
		layout = "Jan 2 15:04:05"
	} else if span < 72*time.Hour {
		layout = "Jan 2 15:04"
	}
	var line strings.Builder
	line.WriteString("M0 100")
	for i, point := range r.Timeline {
		if i == 0 || point.Files != r.Timeline[i-1].Files {
			fmt.Fprintf(&line, "H%.3gV%.3g", 100*float64(i)/float64(len(r.Timeline)),
				100-100*float64(point.Files)/float64(r.Files))
		}
	}
	return &curve{Line: line.String() + "H100", From: first.Format(layout), To: last.Format(layout)}
}

// heatMap shows partitions in order of value.
type heatMap struct {
	Cells    []heatCell
	From, To string
	// Each is how many partitions share a square, which shows the worst of them.
	Each int
	// Few asks for larger squares.
	Few bool
}

type heatCell struct {
	Title string
	Step  int
}

// HeatMap draws the partitions. It is nil if the table has none.
func (r row) HeatMap() *heatMap {
	parts := r.Partitions
	if len(parts) == 0 || len(parts) == 1 && len(parts[0].Values) == 0 {
		return nil
	}
	m := &heatMap{
		From: parts[0].Label(),
		To:   parts[len(parts)-1].Label(),
		Each: (len(parts) + heatCells - 1) / heatCells,
		Few:  len(parts) <= 72,
	}
	for group := range slices.Chunk(parts, m.Each) {
		worst := slices.MaxFunc(group, func(a, b health.Partition) int { return cmp.Compare(a.SmallFiles, b.SmallFiles) })
		step, _ := slices.BinarySearch(heatSteps, worst.SmallFiles+1)
		title := fmt.Sprintf("%.200s: %s, %s",
			worst.Label(), units.Plural(worst.Files, "file"), units.FormatSize(worst.Bytes))
		m.Cells = append(m.Cells, heatCell{title, step})
	}
	return m
}
