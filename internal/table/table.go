// Package table is the contract that every table format fulfils.
package table

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// Table is an open table. What only some formats can do is in further
// interfaces, which callers find by type assertion.
type Table interface {
	// Name is the location or catalog name that opens the table again.
	Name() string
	Store() store.Store
	// Snapshot returns the newest state. A later call reads only what is new.
	Snapshot(ctx context.Context) (Snapshot, error)
	// Replace commits rewrites that were planned at the version base, after
	// checking every commit since. It may be called once per batch with one base.
	// It returns ErrOutcomeUnknown if it cannot tell whether the commit landed.
	Replace(ctx context.Context, base string, replacement Replacement) (Outcome, error)
}

// Snapshot is one unchanging state of a table.
type Snapshot interface {
	Info() *Info
	// Permit is the format's gate. It refuses, by name, what makes the operation unsafe.
	Permit(ctx context.Context, operation Operation) error
	// Layout says how data files are read and written. It is valid once a writing operation is permitted.
	Layout(ctx context.Context) (*Layout, error)
	// Files visits the live data files one at a time. The file is only valid
	// during the call, but what it points to may be kept.
	Files(ctx context.Context, scan Scan, visit func(*File) error) error
	// History returns up to limit commits, newest first.
	History(ctx context.Context, limit int) ([]Commit, error)
}

// Operation is something that a table's features may forbid.
type Operation string

// The operations.
const (
	Compact   Operation = "compact"
	Append    Operation = "append"
	Vacuum    Operation = "vacuum"
	Analyze   Operation = "analyze"
	Configure Operation = "configure"
)

// Info is what is known without reading the list of files.
type Info struct {
	// Format is "delta", "iceberg", "parquet" or "orc".
	Format   string
	Location string
	// ID tells this table from another that later takes its place.
	ID string
	// Version identifies the snapshot to Replace.
	Version  string
	Created  time.Time
	Modified time.Time
	// Schema has every column as users see it, partition columns included.
	Schema           []schema.Field
	PartitionColumns []PartitionColumn
	Properties       map[string]string
	Features         []string
	// TargetSize is the file size that the table asks for, or 0.
	TargetSize int64
	// Order is the clustering or sort order that the table declares.
	Order Order
}

// Scan says how much Files must tell. Path, Size, Modified and Partition are
// always set, except that Summary allows an empty Path.
type Scan struct {
	// Summary asks for the least: sizes, times, partitions and DeletedRows, and
	// Rows only for files with deleted rows.
	Summary bool
	// Bounds names the columns whose ranges are wanted, as paths of user-facing names.
	Bounds [][]string
	// Keep, if set, selects partitions. It is called once for each.
	Keep func(*Partition) bool
}

// PartitionColumn is one level of partitioning.
type PartitionColumn struct {
	// Field is the name and type of the partition value.
	schema.Field
	// Source is the column that the value comes from, as a path of names.
	Source []string `json:"source"`
	// Transform is "identity", "year", "month", "day", "hour", "bucket", "truncate" or "void".
	Transform string `json:"transform"`
	// Argument is the number of buckets or the width of truncation.
	Argument int `json:"argument,omitempty"`
	// Apply turns a value of Source into the partition value. It is nil for identity.
	Apply func(schema.Value) schema.Value `json:"-"`
}

// Partition is one combination of partition values. The files of a partition
// share one *Partition within a snapshot.
type Partition struct {
	// Key is equal exactly for partitions whose files may be merged.
	Key string
	// Columns may differ from the table's current ones for older files.
	Columns []PartitionColumn
	Values  []schema.Value
	// Dir is the folder in which new files of the partition belong.
	Dir string
}
