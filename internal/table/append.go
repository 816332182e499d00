package table

import (
	"context"

	"github.com/desilt/desilt/internal/schema"
)

// Appender is a table that takes new rows. Opening a table that does not exist
// yet for creation gives an Appender whose first Append creates it.
type Appender interface {
	// Progress returns the newest marker that the writer committed, or a zero Marker.
	Progress(ctx context.Context, writer string) (Marker, error)
	// BeginAppend prepares a write to the newest snapshot, or refuses it.
	BeginAppend(ctx context.Context, request AppendRequest) (PendingAppend, error)
}

// Marker is a writer's progress, committed atomically with its data.
type Marker struct {
	Writer string
	// Sequence counts the writer's commits, from 1.
	Sequence int64
}

// AppendRequest describes the rows to come.
type AppendRequest struct {
	// Schema, if set, is the whole schema of a new table, or the table's own
	// with nullable fields added. The format assigns ids and stored names.
	Schema []schema.Field
	// PartitionBy applies to a new table.
	PartitionBy []string
}

// PendingAppend is one write. Nothing changes until Commit.
type PendingAppend interface {
	// Info has the schema and partitioning that the commit will leave.
	Info() *Info
	Layout() *Layout
	// Partition returns the partition with these values of Info().PartitionColumns.
	Partition(values []schema.Value) (*Partition, error)
	// Commit adds the files and the marker. It is a conflict if the writer's
	// last sequence is not marker.Sequence-1, or if the schema changed meanwhile.
	// It returns ErrOutcomeUnknown if it cannot tell whether the commit landed.
	Commit(ctx context.Context, files []PartitionFiles, marker Marker) (Outcome, error)
}

// PartitionFiles are the new files of one partition.
type PartitionFiles struct {
	Partition *Partition
	Files     []NewFile
}
