package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/savings"
	"github.com/desilt/desilt/internal/diagnose/survey"
)

//go:embed savings.html
var savingsMarkup string

// Savings is what the page of savings shows.
type Savings struct {
	Roots       []string
	Since, Time time.Time
	Prices      savings.Prices
	savings.Work
	Estimates savings.Estimates
	Tables    []*savings.Table
	Failures  []survey.Failure
}

// Compacted returns the tables that have had a compaction.
func (s Savings) Compacted() []*savings.Table {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(t *savings.Table) bool { return t.Runs == 0 })
}

// Untouched returns the other tables.
func (s Savings) Untouched() []*savings.Table {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(t *savings.Table) bool { return t.Runs > 0 })
}

var savingsTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("savings").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"count":   units.FormatCount[int64],
		"plural":  units.Plural[int64],
		"tables":  func(n int) string { return units.Plural(n, "table") },
		"size":    units.FormatSize,
		"abs":     func(n int64) int64 { return max(n, -n) },
		"dollars": savings.DescribeDollars,
		"seconds": func(s float64) string { return units.FormatDuration(time.Duration(s * float64(time.Second))) },
		"join":    strings.Join,
		"chart":   newFileChart,
	}).Parse(savingsMarkup))
})

// WriteSavings writes one page that needs nothing else.
func WriteSavings(w io.Writer, page Savings) error { return savingsTemplate().Execute(w, page) }

// fileChart is a table's files over time, in a box of 100 by 100.
type fileChart struct {
	Line     string
	Marks    []compactionMark
	Most     int64
	From, To string
}

type compactionMark struct {
	X     string
	Title string
}

// newFileChart returns nil for a timeline without points.
func newFileChart(points []savings.Point) *fileChart {
	if len(points) == 0 {
		return nil
	}
	const layout = "2006-01-02 15:04:05"
	// The last point stands before the right edge, so that today's count has some width.
	const lastX = 96
	first := points[0].Time
	last := points[len(points)-1].Time
	span := max(last.Sub(first), time.Millisecond)
	chart := &fileChart{From: first.Format(layout), To: last.Format(layout), Most: 1}
	for _, point := range points {
		chart.Most = max(chart.Most, point.Files)
	}
	var line strings.Builder
	line.WriteString("M0 100")
	for i, point := range points {
		x := fmt.Sprintf("%.2f", lastX*point.Time.Sub(first).Seconds()/span.Seconds())
		fmt.Fprintf(&line, "H%sV%.2f", x, 100-100*float64(point.Files)/float64(chart.Most))
		if point.Compaction && i > 0 {
			title := fmt.Sprintf("%s UTC: from %s to %s", point.Time.Format(layout),
				units.Plural(points[i-1].Files, "file"), units.FormatCount(point.Files))
			chart.Marks = append(chart.Marks, compactionMark{X: x, Title: title})
		}
	}
	chart.Line = line.String() + "H100"
	return chart
}
