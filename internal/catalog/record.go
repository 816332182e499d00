package catalog

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/table/ownership"
)

// Format is the kind of table that a catalog says it has.
type Format string

// The formats.
const (
	Iceberg Format = "iceberg"
	Delta   Format = "delta"
	Parquet Format = "parquet"
	ORC     Format = "orc"
)

// IsView is why a view is not opened.
const IsView = "it is a view, which has no files"

// Record is what a catalog knows of a table. An Iceberg table has only its Format here, and the rest in its entry.
type Record struct {
	Format Format
	// Unsupported, if set, says why Desilt cannot open it, and the other fields mean nothing.
	Unsupported string
	Location    string
	// InFolder marks an Iceberg table whose state is in its Location, and in no catalog.
	InFolder bool
	// Through, if set, configures the catalog that has this Iceberg table's entry, under the same name.
	Through Config
	// Registration has the facts that decide whether the table may be changed.
	Registration ownership.Registration
	// Partitions is set for a plain table whose files are only those in its registered partitions.
	Partitions func(context.Context) ([]Partition, error)
	// Credentials is set if the catalog lends credentials for the table's files.
	Credentials func(context.Context) (Credentials, error)
}

// Partition is a registered partition of a plain table.
type Partition struct {
	// Name spells the values as Hive does, such as day=1/hour=2. The Location need not.
	Name     string
	Location string
	Bucketed bool
}

// Credentials are lent for one table.
type Credentials struct {
	// Settings are store properties, such as s3.session-token.
	Settings map[string]string
	// Expires is zero if they last.
	Expires time.Time
	// ReadOnly means that the catalog would not lend them for writing.
	ReadOnly bool
}
