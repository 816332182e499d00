package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/table"
)

// Report is the health of one table.
type Report struct {
	Table            string   `json:"table"`
	Format           string   `json:"format"`
	Version          string   `json:"version,omitempty"`
	PartitionColumns []string `json:"partition_columns"`
	PartitionCount   int64    `json:"partition_count"`
	Figures
	// SmallSize is the size under which a file counts as small.
	SmallSize    int64   `json:"small_bytes_limit"`
	TargetSize   int64   `json:"target_bytes"`
	TargetReason string  `json:"target_reason"`
	DeleteFiles  int64   `json:"delete_files"`
	Alerts       []Alert `json:"alerts"`
	Reads        Reads   `json:"reads"`
	// DirectLake is set if a Fabric capacity was given.
	DirectLake *DirectLake `json:"direct_lake,omitempty"`
	// VOrder says that the table asks for V-Order, or that a sampled file has it.
	VOrder  bool     `json:"v_order"`
	Lookups []Lookup `json:"lookups,omitempty"`
	// Timeline counts today's files by when they arrived.
	Timeline []Point `json:"-"`
	// Partitions are in order of value, unless a caller has reordered them.
	Partitions []Partition `json:"partitions,omitzero"`
	// Ingest is set for a landing zone. It is the shell command that loads it into a table.
	Ingest string `json:"ingest,omitempty"`
	// Estimates names the figures that are not exact, by their JSON keys.
	Estimates []string `json:"estimates"`
	Notes     []string `json:"notes,omitempty"`
}

// Figures are what is known alike of a table and of a partition.
type Figures struct {
	// Harm counts the file opens that a full scan wastes: needless files, delete
	// files, and deleted bytes at Spark's cost of an open.
	Harm        int64 `json:"harm"`
	Files       int64 `json:"files"`
	Bytes       int64 `json:"bytes"`
	AverageSize int64 `json:"average_bytes"`
	MedianSize  int64 `json:"median_bytes"`
	SmallFiles  int64 `json:"small_files"`
	// NeedlessFiles are the small files beyond those that their bytes would fill.
	NeedlessFiles int64 `json:"needless_files"`
	Histogram     []Bin `json:"histogram"`
	// DeletedShare is the share of stored rows that are deleted, from 0 to 1.
	DeletedShare float64 `json:"deleted_share"`
	Growth       Growth  `json:"growth_per_day"`
	// VacuumBytes is what vacuum would free now. It is nil if that was not measured.
	VacuumBytes *int64     `json:"vacuum_bytes"`
	Compaction  Compaction `json:"compaction"`
}

// Growth is the net change in a day, over the last week.
type Growth struct {
	Files float64 `json:"files"`
	Bytes int64   `json:"bytes"`
}

// Compaction is what compact would achieve.
type Compaction struct {
	FilesAfter     int64 `json:"files_after"`
	BytesRewritten int64 `json:"bytes_rewritten"`
}

// Partition is the health of one partition.
type Partition struct {
	// Values gives each partition column's value as text, or nil for null.
	Values map[string]*string `json:"values"`
	Figures
	Source *table.Partition `json:"-"`
}

// Point is a number of files at a moment.
type Point struct {
	Time  time.Time
	Files int64
}

// WorstFirst orders tables and partitions by harm, and then by how many small files they have.
func WorstFirst(a, b *Figures) int {
	return cmp.Or(cmp.Compare(b.Harm, a.Harm), cmp.Compare(b.SmallFiles, a.SmallFiles))
}

// Label spells the partition's values.
func (p *Partition) Label() string { return cmp.Or(p.Source.Label(), "(unpartitioned)") }

// Worst returns the partitions, worst first.
func (r *Report) Worst() []Partition {
	worst := slices.Clone(r.Partitions)
	slices.SortStableFunc(worst, func(a, b Partition) int { return WorstFirst(&a.Figures, &b.Figures) })
	return worst
}

// Estimated reports whether the figure with this JSON key is not exact.
func (r *Report) Estimated(key string) bool { return slices.Contains(r.Estimates, key) }

// ManyDeletes reports whether deleted rows make much of a table's harm.
func (r *Report) ManyDeletes() bool {
	const share, files = 0.2, 100
	return r.DeletedShare >= share || r.DeleteFiles >= files
}
