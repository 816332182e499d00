// Package catalog is what all catalogs share: their interface, their configuration and the spelling of names.
// Each kind of catalog is a package below this one, and lake opens the tables that they name.
package catalog

import (
	"context"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// How long a catalog may take to accept a connection, and to answer.
const (
	ConnectTimeout = 10 * time.Second
	RequestTimeout = 2 * time.Minute
)

// Catalog holds tables in namespaces.
type Catalog interface {
	// Describe says what a name stands for, or returns fs.ErrNotExist. A catalog that holds
	// only Iceberg tables need not look, since loading the table shows whether it exists.
	Describe(ctx context.Context, id Identifier) (*Record, error)
	// List visits what is in a namespace and below it, or in all if it is empty. It goes on past a
	// namespace that it cannot list, and fails only with visit's error or if it cannot start.
	List(ctx context.Context, namespace []string, visit func(Listed) error) error
}

// IcebergCatalog is a catalog through which Iceberg tables are created, loaded and committed.
type IcebergCatalog interface {
	Catalog
	// Table returns the entry of a table, which need not exist yet.
	Table(id Identifier, connect entry.Connect) entry.Handle
}

// Listed is one finding of a listing: a table, or a namespace that could not be listed.
type Listed struct {
	// Identifier has no Name if it stands for a namespace.
	Identifier
	// Unsupported is as in Record. A listing that cannot tell leaves it empty.
	Unsupported string
	// Err is why the namespace could not be listed.
	Err error
}

// VisitNamespace passes on the tables that were read from a namespace, and then the error that ended the reading.
func VisitNamespace(namespace []string, tables []Listed, err error, visit func(Listed) error) error {
	for _, listed := range tables {
		if err := visit(listed); err != nil {
			return err
		}
	}
	if err == nil {
		return nil
	}
	return visit(Listed{Identifier: Identifier{Namespace: namespace}, Err: err})
}

// Identifier names a table within a catalog.
type Identifier struct {
	Namespace []string
	Name      string
}

// Database is the namespace as one name, which is how most catalogs keep it.
func (id Identifier) Database() string { return strings.Join(id.Namespace, ".") }

func (id Identifier) String() string { return id.Database() + "." + id.Name }

// Missing returns the error for a table that does not exist.
func (id Identifier) Missing() error {
	return store.Missingf("the catalog has no table %s; check the name", id)
}

// NoNamespace returns the error for a new table whose namespace does not exist.
func (id Identifier) NoNamespace() error {
	return failure.Refusef("the catalog has no namespace %s; create it first", id.Database())
}
