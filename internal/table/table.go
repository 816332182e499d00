// Package table is the contract that every table format fulfils.
package table

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// Table is an open table, with what every format can do. Each is also either Logged or Unlogged, and some have
// Procedures. Callers find those by type assertion.
type Table interface {
	// Name is the location or catalog name that opens the table again.
	Name() string
	// Folder returns, without I/O, the folder that opens the same table as any name of it in a catalog.
	// It is empty for Iceberg, where the catalog holds the table's state.
	Folder() string
	Store() store.Store
	// Snapshot returns the newest state. A later call reads only what is new.
	Snapshot(ctx context.Context) (Snapshot, error)
	// Replace commits rewrites that were planned at the version base, after
	// checking every commit since. It may be called once per batch with one base.
	// It returns ErrOutcomeUnknown if it cannot tell whether the commit landed.
	Replace(ctx context.Context, base string, replacement Replacement) (Outcome, error)
	// BeginRepartition changes nothing. It returns nil if the table and all its files are arranged as asked.
	BeginRepartition(ctx context.Context, wanted Arrangement) (Repartition, error)
	// Undo puts back the files that Desilt's last compaction replaced, and keeps
	// what others wrote since. It refuses if those files are gone, or if the
	// compaction's outputs have been changed.
	Undo(ctx context.Context, request UndoRequest) (UndoOutcome, error)
	// PlanVacuum finds the files that no reader needs, and changes nothing.
	// It fails unless it knows every referenced file.
	PlanVacuum(ctx context.Context, request VacuumRequest) (*VacuumPlan, error)
}

// Logged is a table whose metadata lists its files and changes by atomic commits, as in Delta and Iceberg.
// A table that is opened for creation need not exist: the first append to commit creates it.
type Logged interface {
	Table

	// BeginAppend prepares a write to the newest snapshot, or refuses it. It is a
	// conflict if the request's Schema is not the table's own with fields added.
	BeginAppend(ctx context.Context, request AppendRequest) (PendingAppend, error)
	// Progress returns the newest marker that the writer committed, or a zero Marker. Markers outlive
	// checkpoints, log cleanup and snapshot expiry. Like BeginAppend it reads the newest state, in which
	// another writer may have created the table.
	Progress(ctx context.Context, writer string) (Marker, error)

	// MissingStats returns the files that lack statistics, and the version that it looked at.
	MissingStats(ctx context.Context) (files []File, base string, err error)
	// SetStats commits statistics, position by position. Outcome.Lost names files that changed since base.
	SetStats(ctx context.Context, base string, files []File, stats []NewFile) (Outcome, error)

	// CheckProperties refuses the names and values that SetProperties would.
	CheckProperties(properties map[string]string) error
	SetProperties(ctx context.Context, properties map[string]string) (Outcome, error)

	// CheckpointDue says what slows the readers of the newest version. It is empty if a checkpoint would not pay.
	CheckpointDue(ctx context.Context) (reason string, err error)
	// Checkpoint condenses the metadata of the newest version, so that readers plan quickly.
	// It reports whether there was anything to do.
	Checkpoint(ctx context.Context) (bool, error)

	// Footprint says which files the table needs. It does so even if Permit refuses every change.
	Footprint(ctx context.Context, now time.Time) (*Footprint, error)
}

// Unlogged is a table that is only its files, such as a plain folder. A compaction
// of it has a step before and a step after. Both return notes for the user.
type Unlogged interface {
	Table

	// Recover finishes or undoes what an interrupted run left. It comes before
	// Snapshot, and a dry run leaves it out.
	Recover(ctx context.Context) ([]string, error)
	// Finish follows the last Replace on this Table, even if there was none, unless
	// something failed or was lost. A copy appears only now. Filtered says that
	// the run looked at some partitions only.
	Finish(ctx context.Context, filtered bool) ([]string, error)
}

// Procedures is a table that can run the maintenance procedures of Iceberg's SQL. The two plans
// are the halves of a vacuum, and are carried out like the plan of PlanVacuum.
type Procedures interface {
	Logged

	// PlanExpiry plans to drop old snapshots, and to delete what only they reach.
	PlanExpiry(ctx context.Context, request ExpiryRequest) (*VacuumPlan, error)
	// PlanOrphans plans to delete old files that no snapshot reaches.
	PlanOrphans(ctx context.Context, request OrphanRequest) (*VacuumPlan, error)
	// RewriteManifests merges the table's lists of files.
	RewriteManifests(ctx context.Context, request ManifestRequest) (ManifestOutcome, error)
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
	// Format is "delta", "iceberg", "parquet" or "orc". It is for showing, and no caller branches on it.
	Format string
	// NonParquet names the format of the data files, such as "ORC", if they are not Parquet.
	NonParquet string
	Location   string
	// ID tells this table from another that later takes its place.
	ID string
	// Version identifies the snapshot to Replace.
	Version  string
	Created  time.Time
	Modified time.Time
	// Schema has every column as users see it, partition columns included.
	Schema           []schema.Field
	PartitionColumns []PartitionColumn
	// Generated are the columns of Schema that writers compute from a date or timestamp. Transform is empty unless
	// the column stands for one, and Apply is nil if it needs a time zone that was not given.
	Generated  []PartitionColumn
	Properties map[string]string
	Features   []string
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
