package health

import (
	"math"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/arith"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Facts are what a report needs besides the census.
type Facts struct {
	Name       string
	Thresholds Thresholds
	Spark      sparkmodel.Settings
	Target     plan.Target
	// Capacity, if set, asks for Direct Lake's limits.
	Capacity *Capacity
	// History holds the newest commits.
	History []table.Commit
	// Truncated says that there are older commits than those in History.
	Truncated bool
	// Listed says that readers find the files by listing folders.
	Listed bool
	// Vacuum is nil if it was not planned.
	Vacuum *table.VacuumPlan
	// Footers are those of some files, picked at random.
	Footers []Footer
}

// Footer is what a Parquet file says of itself.
type Footer struct {
	Partition              *table.Partition
	Bytes, Rows, RowGroups int64
	VOrder                 bool
	// Groups is set if there are columns to look up.
	Groups []RowGroup
}

// RowGroup has one range for each column to look up.
type RowGroup struct {
	Rows   int64
	Ranges []table.Range
}

// assessment carries what the partitions share while they are added up.
type assessment struct {
	*Facts
	smallSize int64
	days      float64
	sorter    sorter
	weights   []plan.Weight
	// sizes and after are those of all files so far, now and once compacted.
	sizes, after []int64
}

// Assess turns the census into a report.
func (c *Census) Assess(facts Facts) *Report {
	a := &assessment{
		Facts: &facts, smallSize: max(1, min(int64(facts.Thresholds.SmallFile), plan.SmallLimit(facts.Target.Size))),
		days: c.growthDays(facts.History), sizes: make([]int64, 0, c.Files),
	}
	r := c.describe(a)
	var total totals
	var needless, thinPartitions, thinBytes, rewritten int64
	for i, t := range c.partitions {
		p := a.partition(t)
		r.Partitions[i] = p
		needless += p.NeedlessFiles
		rewritten += p.Compaction.BytesRewritten
		total.merge(t.totals)
		if p.Bytes < a.smallSize {
			thinPartitions++
			thinBytes += p.Bytes
		}
	}
	r.Figures = a.figures(a.sizes, total)
	r.NeedlessFiles = needless + a.needless(thinPartitions, thinBytes)
	r.Harm = r.NeedlessFiles + bytesAsOpens(total.deadBytes) + r.DeleteFiles
	r.Compaction = Compaction{FilesAfter: int64(len(a.after)), BytesRewritten: rewritten}
	if growth, ok := netGrowth(&facts, c.request.Now, a.days); ok && c.request.Keep == nil {
		r.Growth = growth
	}
	a.sorter.sort(a.after)
	r.Reads = a.reads(r)
	c.shareVacuum(r, facts.Vacuum)
	if facts.Capacity != nil {
		r.DirectLake = c.directLake(r, total, a.after, &facts)
	}
	r.Alerts = facts.Thresholds.alerts(r, c.request.Keep != nil)
	if total.deletedRows > 0 && (total.uncounted > 0 || c.inexactDeletes) {
		r.Estimates = append(r.Estimates, "deleted_share")
	}
	return r
}

func (c *Census) describe(a *assessment) *Report {
	r := &Report{
		Table:            a.Name,
		Format:           c.Info.Format,
		Version:          c.Info.Version,
		PartitionColumns: []string{},
		PartitionCount:   int64(len(c.partitions)),
		Partitions:       make([]Partition, len(c.partitions)),
		SmallSize:        a.smallSize,
		TargetSize:       a.Target.Size,
		TargetReason:     a.Target.Reason,
		DeleteFiles:      int64(len(c.deleteFiles)),
		Timeline:         c.timeline(),
		Lookups:          c.lookups(a.Footers),
		VOrder:           slices.ContainsFunc(a.Footers, func(f Footer) bool { return f.VOrder }),
		Estimates:        []string{"compaction", "growth_per_day", "reads.after", "reads.now.gets", "reads.now.lists"},
	}
	for _, column := range c.Info.PartitionColumns {
		r.PartitionColumns = append(r.PartitionColumns, column.Name)
	}
	for key, value := range c.Info.Properties {
		r.VOrder = r.VOrder || strings.Contains(key, ".parquet.vorder.") && strings.EqualFold(value, "true")
	}
	if len(r.Lookups) > 0 {
		r.Estimates = append(r.Estimates, "lookups")
	}
	return r
}

func (a *assessment) partition(t *tally) Partition {
	a.weights = append(a.weights[:0], t.withDeletes...)
	for _, size := range t.plain {
		a.weights = append(a.weights, plan.Weight{Size: size, Live: size})
	}
	after, rewritten := plan.Estimate(a.weights, a.Target.Size)
	a.after = append(append(a.after, after...), t.pinned...)

	start := len(a.sizes)
	a.sizes = append(a.sizes, t.pinned...)
	for _, weight := range a.weights {
		a.sizes = append(a.sizes, weight.Size)
	}
	p := Partition{Source: t.partition, Values: map[string]*string{}, Figures: a.figures(a.sizes[start:], t.totals)}
	p.Compaction = Compaction{FilesAfter: int64(len(after) + len(t.pinned)), BytesRewritten: rewritten}
	for i, value := range t.partition.Values {
		if name := t.partition.Columns[i].Name; value == nil {
			p.Values[name] = nil
		} else {
			p.Values[name] = new(t.partition.Text(i))
		}
	}
	return p
}

// figures sorts the sizes and describes them.
func (a *assessment) figures(sizes []int64, t totals) Figures {
	a.sorter.sort(sizes)
	small, _ := slices.BinarySearch(sizes, a.smallSize)
	f := Figures{
		Files: int64(len(sizes)), Bytes: arith.Sum(sizes), MedianSize: median(sizes), SmallFiles: int64(small),
		Histogram: histogram(sizes), Growth: perDay(t.recentFiles, t.recentBytes, a.days),
		NeedlessFiles: a.needless(int64(small), arith.Sum(sizes[:small])),
	}
	f.Harm = f.NeedlessFiles + bytesAsOpens(t.deadBytes)
	f.AverageSize = f.Bytes / max(1, f.Files)
	f.DeletedShare = min(1, ratio(t.deletedRows, t.rows))
	if t.uncounted > 0 {
		f.DeletedShare = ratio(t.deadBytes, f.Bytes)
	}
	return f
}

// needless is how many of count small files, or partitions, would go if their bytes were packed to the small size.
func (a *assessment) needless(count, bytes int64) int64 {
	return max(0, count-max(1, sparkmodel.CeilDiv(bytes, a.smallSize)))
}

// bytesAsOpens is how many file opens cost Spark as much as reading these bytes.
func bytesAsOpens(bytes int64) int64 { return bytes / sparkmodel.Defaults().OpenCost }

// shareVacuum gives each partition the dead files in its folder. A filtered table counts only those.
func (c *Census) shareVacuum(r *Report, vacuum *table.VacuumPlan) {
	if vacuum == nil {
		return
	}
	r.VacuumBytes = new(int64)
	byDir := map[string]int64{}
	for _, entry := range slices.Concat(vacuum.Data, vacuum.Log) {
		dir, _ := store.Split(store.Canonical(entry.Path))
		byDir[dir] += entry.Size
		if c.request.Keep == nil {
			*r.VacuumBytes += entry.Size
		}
	}
	for i := range r.Partitions {
		p := &r.Partitions[i]
		p.VacuumBytes = new(int64)
		if len(byDir) > 0 {
			*p.VacuumBytes = byDir[store.Canonical(p.Source.Dir)]
		}
		if c.request.Keep != nil {
			*r.VacuumBytes += *p.VacuumBytes
		}
	}
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func round(x float64) int64 { return int64(math.Round(x)) }
