package desilt

import (
	"io"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/report"
)

var tableHealths = mirror.New[health.Report, TableHealth]()

// HealthResult is the health of the tables under some roots.
type HealthResult struct {
	// Tables are ranked, worst first.
	Tables []TableHealth `json:"tables"`
	// Failures are in order of name.
	Failures []TableFailure `json:"failures"`
	// Excluded names the tables that HealthOptions.Exclude left out.
	Excluded []string `json:"excluded,omitempty"`
	// Skipped is what a catalog holds that has nothing to measure, in order of name.
	Skipped []SkippedTable `json:"skipped"`

	page report.Page
}

// WriteHTML writes the result as one self-contained page. See HealthOptions.Page.
func (r *HealthResult) WriteHTML(w io.Writer) error { return report.Write(w, r.page) }

// TableFailure is a table, or a place to search, that could not be read.
type TableFailure struct {
	Table string `json:"table"`
	Error string `json:"error"`
}

// SkippedTable is a view, an empty table or a table of another format.
type SkippedTable struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// TableHealth is what is known of one table.
type TableHealth struct {
	Table string `json:"table"`
	// Format is "delta" or "iceberg" or, for a plain folder, "parquet" or "orc". A landing zone is "json" or "csv".
	Format string `json:"format"`
	// Version is the one that was measured.
	Version          string   `json:"version,omitempty"`
	PartitionColumns []string `json:"partition_columns"`
	PartitionCount   int64    `json:"partition_count"`
	Figures
	// SmallSize is the size under which a file counts as small.
	SmallSize int64 `json:"small_bytes_limit"`
	// TargetSize is the file size that compaction would aim at, and TargetReason says where it comes from.
	TargetSize   int64  `json:"target_bytes"`
	TargetReason string `json:"target_reason"`
	// DeleteFiles counts the files that mark rows as deleted.
	DeleteFiles int64   `json:"delete_files"`
	Alerts      []Alert `json:"alerts"`
	Reads       Reads   `json:"reads"`
	// DirectLake is set if HealthOptions.Capacity is.
	DirectLake *DirectLake `json:"direct_lake,omitempty"`
	// VOrder says that the table asks for V-Order, or that a sampled file has it.
	VOrder bool `json:"v_order"`
	// Lookups answer HealthOptions.Lookups.
	Lookups []Lookup `json:"lookups,omitempty"`
	// Queries is set if one of HealthOptions.Queries reads the table.
	Queries *LayoutAdvice `json:"queries,omitempty"`
	// Timeline counts the current files by when they arrived.
	Timeline []TimelinePoint `json:"-"`
	// Partitions are listed, worst first, if HealthOptions.Partitions is set.
	Partitions []PartitionHealth `json:"partitions,omitzero"`
	// Ingest is set for a landing zone. It is the shell command that loads it into a table.
	Ingest string `json:"ingest,omitempty"`
	// Estimates names the figures that are not exact, by their JSON keys.
	Estimates []string `json:"estimates"`
	Notes     []string `json:"notes,omitempty"`
	// Diagnosis is set for as many tables as HealthOptions.Why asks for.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
}

// Estimated reports whether the figure with this JSON key is not exact.
func (t *TableHealth) Estimated(key string) bool { return slices.Contains(t.Estimates, key) }

// PartitionHealth is what is known of one partition.
type PartitionHealth struct {
	// Values gives each partition column's value as text, or nil for null.
	Values map[string]*string `json:"values"`
	Figures

	label string
}

// Label spells the partition's values.
func (p *PartitionHealth) Label() string { return p.label }

// Figures are what is known alike of a table and of a partition. Sizes are in bytes.
type Figures struct {
	// Harm counts the file opens that a full scan wastes: needless files, delete
	// files, and deleted bytes at Spark's cost of an open.
	Harm        int64 `json:"harm"`
	Files       int64 `json:"files"`
	Bytes       int64 `json:"bytes"`
	AverageSize int64 `json:"average_bytes"`
	MedianSize  int64 `json:"median_bytes"`
	// SmallFiles counts those under TableHealth.SmallSize.
	SmallFiles int64 `json:"small_files"`
	// NeedlessFiles are the small files beyond those that their bytes would fill.
	NeedlessFiles int64     `json:"needless_files"`
	Histogram     []SizeBin `json:"histogram"`
	// DeletedShare is the share of stored rows that are deleted, from 0 to 1.
	DeletedShare float64 `json:"deleted_share"`
	Growth       Growth  `json:"growth_per_day"`
	// VacuumBytes is what vacuum would free now. It is nil if that was not measured.
	VacuumBytes *int64             `json:"vacuum_bytes"`
	Compaction  CompactionEstimate `json:"compaction"`
}

// SizeBin counts the files from one size up to the next bin's.
type SizeBin struct {
	From  int64 `json:"from_bytes"`
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Growth is the net change in a day, over the last week.
type Growth struct {
	Files float64 `json:"files"`
	Bytes int64   `json:"bytes"`
}

// CompactionEstimate is what Compact would achieve.
type CompactionEstimate struct {
	FilesAfter     int64 `json:"files_after"`
	BytesRewritten int64 `json:"bytes_rewritten"`
}

// TimelinePoint is a number of files at a moment.
type TimelinePoint struct {
	Time  time.Time
	Files int64
}

// Alert is a threshold that a table has crossed.
type Alert struct {
	Kind    AlertKind `json:"kind"`
	Message string    `json:"message"`
}

// AlertKind says which of the Thresholds, or which limit, an Alert is about.
type AlertKind string

// The kinds of alert.
const (
	AlertSmallFiles            AlertKind = "small-files"
	AlertCrowdedPartition      AlertKind = "crowded-partition"
	AlertSmallPartitionedTable AlertKind = "small-partitioned-table"
	AlertDirectLakeLimit       AlertKind = "direct-lake-limit"
	AlertMissingFile           AlertKind = "missing-file"
)

// Reads is what a full scan in Spark costs, now and after compaction.
type Reads struct {
	// Cores is the size of cluster that is assumed.
	Cores int64    `json:"cores"`
	Now   ReadCost `json:"now"`
	After ReadCost `json:"after"`
}

// ReadCost counts Spark's tasks, and its requests to an object store for data files.
type ReadCost struct {
	Tasks int64 `json:"tasks"`
	Lists int64 `json:"lists"`
	Gets  int64 `json:"gets"`
}

// Lookup is how much of a table a search for one value of a column must read, from 0 to 1.
type Lookup struct {
	Column    string  `json:"column"`
	FileShare float64 `json:"file_share"`
	// RowGroupShare is nil if no footer could be read.
	RowGroupShare *float64 `json:"row_group_share"`
	// FilesWithoutStats must be opened by every lookup.
	FilesWithoutStats int64 `json:"files_without_stats"`
}

// DirectLake is how close a table is to the limits past which Direct Lake falls back or fails.
type DirectLake struct {
	// Capacity is the size of Microsoft Fabric, such as "F64".
	Capacity string            `json:"capacity"`
	Limits   []DirectLakeLimit `json:"limits"`
}

// DirectLakeLimit is one of Direct Lake's limits.
type DirectLakeLimit struct {
	// Of is "files", "row groups" or "rows".
	Of    string `json:"of"`
	Limit int64  `json:"limit"`
	Used  int64  `json:"used"`
	// Headroom is negative past the limit.
	Headroom int64 `json:"headroom"`
	// AfterCompaction is an estimate of Used once the table is compacted.
	AfterCompaction int64 `json:"after_compaction"`
	// RunsOut is the date on which growth reaches the limit. It is empty if that is past or over a century off.
	RunsOut string `json:"runs_out,omitempty"`
	// Estimated says that Used comes from a sample of the files.
	Estimated bool `json:"estimated"`
}

// Outlook spells the limit's state in a few words.
func (l *DirectLakeLimit) Outlook() string { return (*health.Limit)(l).Outlook() }
