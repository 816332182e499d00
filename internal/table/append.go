package table

import (
	"context"
	"errors"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// OwnFolder, directly below a table's location, holds ingest's ledger. Vacuum
// and orphan removal must spare it.
const OwnFolder = "_desilt"

// ErrSchemaNeeded is BeginAppend's answer to a request without a Schema for a table that does not exist.
var ErrSchemaNeeded = errors.New("the table does not exist yet")

// ErrFinalSchemaNeeded is BeginAppend's answer to a Provisional request where a new table must be created at once.
var ErrFinalSchemaNeeded = errors.New("the table cannot be created with a provisional schema")

// Marker is a writer's progress, committed atomically with its data.
type Marker struct {
	Writer string
	// Sequence is positive and grows with each commit, not always by one.
	Sequence int64
	// Previous is the Sequence that Commit must find, or 0 for none. It is not stored.
	Previous int64
	// TableID is set by Progress, to the Info.ID of the table that holds the marker.
	TableID string
}

// AppendRequest describes the rows to come.
type AppendRequest struct {
	// Schema, if set, is the whole schema of a new table, or the table's own
	// with nullable fields added at the end of any struct. The format assigns
	// ids and stored names.
	Schema []schema.Field
	// PartitionBy applies to a new table. Each is a column, or a transform such
	// as day(ts) or bucket(16, id) where the format has them.
	PartitionBy []string
	// Provisional says that Schema may yet prove wrong, and DryRun that no file will be written or committed.
	Provisional, DryRun bool
	// Zone, if set, is the time zone of the sessions that evaluate the table's generated columns.
	Zone *time.Location
}

// PendingAppend is one write. It may be dropped without a call. Nothing changes until Commit,
// except that a catalog which cannot stage a new table has created it empty.
type PendingAppend interface {
	Destination
	// Store reaches Info().Location.
	Store() store.Store
	// Rules returns what the table asks of its columns beyond their types.
	Rules() []ColumnRule
	// Commit adds the files, of which there may be none, and the marker. It is a
	// conflict if the writer's last sequence is not marker.Previous, or if the
	// schema changed or the table was created meanwhile. After a conflict it may
	// be called again with the same files and another marker.
	// It returns ErrOutcomeUnknown if it cannot tell whether the commit landed.
	Commit(ctx context.Context, files []PartitionFiles, marker Marker) (Outcome, error)
}

// ColumnRule is a default or a constraint of one primitive column.
type ColumnRule struct {
	// Path holds user-facing names. Lists and maps add "element", "key" or "value".
	Path []string
	// Default is the value, as Type.Encode gives it, for a record that omits the column.
	Default []byte
	// Expression is a default that we cannot evaluate, so records may not omit the column.
	Expression string
	// MaxLength is the most characters that a string may have, or 0 for any number.
	MaxLength int
	// NotEmpty says that an empty value would read back as null.
	NotEmpty bool
}

// PartitionFiles are the new files of one partition.
type PartitionFiles struct {
	Partition *Partition
	Files     []NewFile
}
