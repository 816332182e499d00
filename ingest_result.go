package desilt

import (
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/ingest"
)

var ingestResults = mirror.New[ingest.Result, IngestResult]()

// IngestResult is what an ingest committed or, in a dry run, would commit.
type IngestResult struct {
	Table  string `json:"table"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Version is that of the last commit, or empty if there was none.
	Version string `json:"version,omitempty"`
	Commits int    `json:"commits"`
	// FilesRead and BytesRead measure the landing files.
	FilesRead int64 `json:"files_read"`
	BytesRead int64 `json:"bytes_read"`
	// FilesAdded, BytesAdded and Rows measure what the table gained.
	FilesAdded int64 `json:"files_added"`
	BytesAdded int64 `json:"bytes_added"`
	Rows       int64 `json:"rows"`
	// Created says that the table is new.
	Created bool `json:"created,omitempty"`
	// ColumnsAdded are the columns of a new table, or those merged into its schema.
	ColumnsAdded []Column `json:"columns_added,omitempty"`
	// Rejected counts the records and whole files that were set aside, and Rejects are the files that hold them.
	Rejected int64    `json:"rejected"`
	Rejects  []string `json:"rejects,omitempty"`
	// Waiting are the files that are still being written.
	Waiting []string `json:"waiting,omitempty"`
	// Changed are the files that were skipped because they were rewritten after they were loaded.
	Changed []string `json:"changed,omitempty"`
	// Ignored are the files that were left alone because they are prose, such as a README.
	Ignored []string `json:"ignored,omitempty"`
	// FilesMoved counts the files that were loaded before under another name.
	FilesMoved int64 `json:"files_moved,omitempty"`
	// Uncommitted counts the files that a Spark stream or a Databricks job wrote and has not committed.
	Uncommitted int64 `json:"uncommitted,omitempty"`
	// FilesCompacted counts the files that the table's automatic compaction replaced.
	FilesCompacted int64 `json:"files_compacted,omitempty"`
	// Sources lists, in a dry run, the files to read.
	Sources  []string `json:"sources,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Seconds is how long the call took.
	Seconds  float64   `json:"seconds"`
	Requests *Requests `json:"requests,omitempty"`
}

// Column is a column of a table, or a field within one.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}
