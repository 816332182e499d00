package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/parquet/writer"
)

// Capacity is a size of Microsoft Fabric with its Direct Lake limits for one table.
type Capacity struct {
	Name string
	// Files limits row groups too.
	Files, Rows int64
}

var capacities = []struct {
	names       string
	files, rows int64
}{
	{"F2 F4 F8 F16 F32", 1_000, 300e6},
	{"F64 FT1 P1", 5_000, 1_500e6},
	{"F128 P2", 5_000, 3_000e6},
	{"F256 P3", 5_000, 6_000e6},
	{"F512 P4", 10_000, 12_000e6},
	{"F1024 P5 F2048", 10_000, 24_000e6},
}

// FindCapacity looks up a name such as F64.
func FindCapacity(name string) (*Capacity, error) {
	var known []string
	for _, capacity := range capacities {
		for candidate := range strings.FieldsSeq(capacity.names) {
			if strings.EqualFold(candidate, name) {
				return &Capacity{candidate, capacity.files, capacity.rows}, nil
			}
			known = append(known, candidate)
		}
	}
	return nil, fmt.Errorf("%q is not a Fabric capacity; choose from %s", name, strings.Join(known, ", "))
}

// DirectLake is how close a table is to the limits past which Direct Lake falls back or fails.
type DirectLake struct {
	Capacity string  `json:"capacity"`
	Limits   []Limit `json:"limits"`
}

// Limit is one of Direct Lake's limits.
type Limit struct {
	// Of is "files", "row groups" or "rows".
	Of    string `json:"of"`
	Limit int64  `json:"limit"`
	Used  int64  `json:"used"`
	// Headroom is negative past the limit.
	Headroom        int64 `json:"headroom"`
	AfterCompaction int64 `json:"after_compaction"`
	// RunsOut is the date on which growth reaches the limit. It is empty if that is past or over a century off.
	RunsOut string `json:"runs_out,omitempty"`
	// Estimated says that Used comes from a sample of the files.
	Estimated bool `json:"estimated"`
}

const centuryDays = 36525

func (c *Census) directLake(r *Report, total totals, after []int64, facts *Facts) *DirectLake {
	var groups, sampledRows, sampledBytes int64
	for _, footer := range facts.Footers {
		groups += footer.RowGroups
		sampledRows += footer.Rows
		sampledBytes += footer.Bytes
	}
	sampled := int64(len(facts.Footers))
	groupsPerFile := max(1, ratio(groups, sampled))
	rows := total.rows
	if total.uncounted > 0 {
		rows = max(rows, round(ratio(sampledRows, sampledBytes)*float64(r.Bytes)))
	}
	liveRows := rows - total.deletedRows
	rowsPerByte := ratio(rows, r.Bytes)
	var groupsAfter int64
	for _, size := range after {
		groupsAfter += max(1, size/writer.IdealRowGroupBytes,
			sparkmodel.CeilDiv(round(float64(size)*rowsPerByte), writer.DefaultRowGroupRows))
	}
	capacity := facts.Capacity
	limits := []Limit{
		{Of: "files", Limit: capacity.Files, Used: r.Files, AfterCompaction: r.Compaction.FilesAfter},
		{
			Of:              "row groups",
			Limit:           capacity.Files,
			Used:            round(groupsPerFile * float64(r.Files)),
			AfterCompaction: groupsAfter,
			Estimated:       sampled < r.Files,
		},
		{
			Of:              "rows",
			Limit:           capacity.Rows,
			Used:            liveRows,
			AfterCompaction: liveRows,
			Estimated:       total.uncounted > 0 && sampled < r.Files,
		},
	}
	perDay := []float64{r.Growth.Files, r.Growth.Files * groupsPerFile, float64(r.Growth.Bytes) * rowsPerByte}
	for i, growth := range perDay {
		limits[i].project(c.request.Now, growth)
	}
	return &DirectLake{Capacity: capacity.Name, Limits: limits}
}

func (l *Limit) project(now time.Time, perDay float64) {
	l.Headroom = l.Limit - l.Used
	if days := float64(l.Headroom) / perDay; l.Headroom >= 0 && perDay > 0 && days < centuryDays {
		l.RunsOut = now.Add(time.Duration(days * float64(day))).UTC().Format(time.DateOnly)
	}
}

// Outlook says how much room is left under the limit, and until when.
func (l *Limit) Outlook() string {
	switch {
	case l.Headroom < 0:
		return "over by " + units.FormatCount(-l.Headroom)
	case l.RunsOut != "":
		return fmt.Sprintf("%s to spare, until about %s", units.FormatCount(l.Headroom), l.RunsOut)
	}
	return units.FormatCount(l.Headroom) + " to spare"
}
