package desilt

import (
	"time"

	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/eventlog"
)

var (
	diagnoses   = mirror.New[causes.Diagnosis, Diagnosis]()
	sparkWrites = mirror.New[eventlog.Write, SparkWrite]()
)

// WhyResult explains a table's small files.
type WhyResult struct {
	// Diagnosis is nil if only an event log was given.
	*Diagnosis
	// SparkWrites is nil if no event log was given. With a table, it has only the writes to that.
	SparkWrites []SparkWrite `json:"spark_writes,omitzero"`
}

// Diagnosis splits a table's small files among writers and causes.
type Diagnosis struct {
	Table      string  `json:"table"`
	Verdict    Verdict `json:"verdict"`
	Files      int64   `json:"files"`
	SmallFiles int64   `json:"small_files"`
	// Commits is how many were read.
	Commits int `json:"commits"`
	// Coverage is the share of the small files that could be traced to a writer, from 0 to 1.
	Coverage float64 `json:"coverage"`
	// Causes and Writers are largest first.
	Causes  []Cause   `json:"causes"`
	Writers []*Writer `json:"writers"`
	Notes   []string  `json:"notes,omitempty"`
}

// Verdict sums up a Diagnosis.
type Verdict string

// The verdicts.
const (
	VerdictHealthy   Verdict = "healthy"   // The table has few needless files. Its causes, if any, will add more.
	VerdictExplained Verdict = "explained" // The diagnosis has causes.
	VerdictUnclear   Verdict = "unclear"   // The table has small files, but its history does not tell why.
)

// Cause is one reason for small files.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Share is its part of the traced small files, from 0 to 1.
	Share float64 `json:"share"`
	// Writer names the job or query at fault.
	Writer string `json:"writer"`
	// Evidence says what in the table's history shows the cause.
	Evidence string `json:"evidence"`
	// Remedy is the first of Remedies, ready to paste.
	Remedy   string   `json:"remedy"`
	Remedies []Remedy `json:"remedies"`
}

// CauseKind is a way of making small files.
type CauseKind string

// The kinds of cause.
const (
	CauseFrequentCommits  CauseKind = "frequent-commits"  // A stream or a job commits every few minutes.
	CauseShuffleFanout    CauseKind = "shuffle-fanout"    // Many tasks each write to each partition.
	CauseSkew             CauseKind = "skew"              // The same, but a few partitions have most of the bytes.
	CauseOverPartitioning CauseKind = "over-partitioning" // Most partitions are too small for one good file.
	CauseSmallMerges      CauseKind = "small-merges"      // There are many MERGE, UPDATE or DELETE commits.
	CauseTrickleInserts   CauseKind = "trickle-inserts"   // Each insert has a few rows.
	CauseLandingZone      CauseKind = "landing-zone"      // Files arrive one by one in a plain folder.
)

// Remedy is a change to a writer, with what it would achieve.
type Remedy struct {
	// Name is a fixed word for the remedy, such as "repartition".
	Name  string `json:"name"`
	Title string `json:"title"`
	// Language is that of Code: "python", "sql" or "shell".
	Language string `json:"language"`
	// Code makes the change. In Python, the job's DataFrame is df.
	Code string `json:"code"`
	// SQL is the same change for a job that is written in SQL, and has its rows in the view new_rows.
	SQL string `json:"sql,omitempty"`
	// FilesPerWrite and FilesPerDay predict the writer's files after the change.
	// FilesPerDay is 0 if the writer's pace is unknown.
	FilesPerWrite int64   `json:"files_per_write"`
	FilesPerDay   float64 `json:"files_per_day,omitempty"`
	// TradeOff says what the change costs.
	TradeOff string `json:"trade_off"`
}

// Outcome spells the prediction.
func (r *Remedy) Outcome() string { return (*causes.Remedy)(r).Outcome() }

// Writer is a job or query that writes to the table. Its figures for one write are averages.
type Writer struct {
	Name      string `json:"name"`
	Operation string `json:"operation"`
	Engine    string `json:"engine,omitempty"`
	// ID is that of the streaming query, job or application.
	ID string `json:"id,omitempty"`
	// Job is the name that its users gave it. A * stands for what changes from run to run.
	Job string `json:"job,omitempty"`
	// Inferred says that the writes were worked out from the files, because there is no history.
	Inferred  bool      `json:"inferred,omitempty"`
	Writes    int       `json:"writes"`
	LastWrite time.Time `json:"last_write"`
	// Stopped says that it has been silent for far longer than it ever paused.
	Stopped bool `json:"stopped,omitempty"`
	// Improvement says how it has changed for the better. Pace then describes the writes since.
	Improvement string `json:"improvement,omitempty"`
	// SmallFiles counts those still in the table, and Share is their part of all that were traced.
	SmallFiles int64   `json:"small_files"`
	Share      float64 `json:"share"`
	Pace
	// AverageSize is that of its files, in bytes.
	AverageSize int64 `json:"average_bytes"`
}

// Pace is how fast a writer makes files: tasks x partitions x writes a day.
type Pace struct {
	// Tasks is how many write to each partition.
	Tasks float64 `json:"tasks"`
	// Partitions is how many one write reaches.
	Partitions    float64 `json:"partitions"`
	FilesPerWrite float64 `json:"files_per_write"`
	// WritesPerDay and FilesPerDay are 0 unless the pace has lasted, and still does.
	WritesPerDay float64 `json:"writes_per_day,omitempty"`
	FilesPerDay  float64 `json:"files_per_day,omitempty"`
}

// Arithmetic spells the pace as a calculation.
func (p *Pace) Arithmetic() string { return (*causes.Pace)(p).Arithmetic() }

// SparkWrite is a query in an event log that wrote rows.
type SparkWrite struct {
	// Execution is Spark's number for the query.
	Execution   int64  `json:"execution"`
	Description string `json:"description"`
	// Target is the path or table, where the plan names it.
	Target string `json:"target,omitempty"`
	// Query is the id of the streaming query.
	Query string `json:"query,omitempty"`
	// Files is 0 where the plan does not count them.
	Files        int64 `json:"files,omitempty"`
	Rows         int64 `json:"rows"`
	Bytes        int64 `json:"bytes"`
	ShuffleBytes int64 `json:"shuffle_bytes"`
	// Coalesced says whether adaptive query execution (AQE) merged the partitions of the last shuffle.
	Coalesced bool `json:"coalesced"`
	// Partitions is how many that shuffle had, or 0 if there was none.
	Partitions int64 `json:"from"`
	// Tasks is how many wrote.
	Tasks int64 `json:"to"`
	// Setting is the setting or call that stopped coalescing, or kept it from going further. Reason says how.
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
	// Fine says that fewer tasks would not improve the write.
	Fine bool `json:"fine"`
}
