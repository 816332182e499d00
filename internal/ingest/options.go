package ingest

import (
	"time"

	"golang.org/x/text/encoding"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// Place is an absolute location, without links, in its store.
type Place struct {
	Store    store.Store
	Location string
}

// Format is a kind of landing file.
type Format string

// The formats.
const (
	JSON    Format = "json"
	CSV     Format = "csv"
	Parquet Format = "parquet"
)

// What to do with a file that was rewritten after it was loaded. The empty choice refuses.
const (
	SkipChanged = "skip"
	LoadChanged = "load"
)

// Options describe an ingest. Sizes must be set.
type Options struct {
	Source Place
	// SourceName stands for the source's folder in the ledger. By default it is its location.
	SourceName string
	// Include and Exclude are globs for the path below the source or, without a slash, the name.
	Include, Exclude []string
	// Settle is how long a file on a disk must have stood still.
	Settle  time.Duration
	Changed string

	// Format overrides what a file's name and first bytes say.
	Format   Format
	Encoding encoding.Encoding
	CSV      record.CSVOptions
	// Records is the dotted path of the records within each JSON object, or empty if each is a record.
	Records string
	Values  scalar.Options
	// Calendar is that of Parquet files that name none: rewrite.LegacyCalendar, rewrite.ProlepticCalendar or empty.
	Calendar string
	// Rejects, if it has a Store, takes the records that cannot be loaded.
	Rejects Place

	MergeSchema bool
	Types       map[string]schema.Type
	Drop        []string
	PartitionBy []string

	// BatchSize is the most bytes of source files in one commit, unless one file is larger.
	BatchSize int64
	// TargetSize and Codec may be left to the table.
	TargetSize, MaxRows int64
	Codec               string
	Memory              int64
	TempDir             string

	DryRun bool
	// Progress and Log may be nil. Calls to Progress may overlap.
	Progress func(done, total int64)
	Log      func(message string)
}

// Result is what was committed or, in a dry run, would be.
type Result struct {
	Table  string `json:"table"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Version is that of the last commit, or empty if there was none.
	Version    string `json:"version,omitempty"`
	Commits    int    `json:"commits"`
	FilesRead  int64  `json:"files_read"`
	BytesRead  int64  `json:"bytes_read"`
	FilesAdded int64  `json:"files_added"`
	BytesAdded int64  `json:"bytes_added"`
	Rows       int64  `json:"rows"`
	Created    bool   `json:"created,omitempty"`
	// ColumnsAdded are the columns of a new table, or those merged into its schema.
	ColumnsAdded []Column `json:"columns_added,omitempty"`
	// Rejected counts the records and whole files that were set aside, in the files Rejects.
	Rejected int64    `json:"rejected"`
	Rejects  []string `json:"rejects,omitempty"`
	// Waiting are the files that are still being written, and Changed those that were skipped as rewritten.
	Waiting []string `json:"waiting,omitempty"`
	Changed []string `json:"changed,omitempty"`
	// Ignored are the files that are prose, such as a README.
	Ignored []string `json:"ignored,omitempty"`
	// FilesMoved counts the files that were known from another name.
	FilesMoved int64 `json:"files_moved,omitempty"`
	// Uncommitted counts the files that their writer's own record leaves out.
	Uncommitted int64 `json:"uncommitted,omitempty"`
	// FilesCompacted counts the files that the table's automatic compaction replaced.
	FilesCompacted int64 `json:"files_compacted,omitempty"`
	// Sources lists, in a dry run, the files to read.
	Sources  []string `json:"sources,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Column is a column or a field within one.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}
