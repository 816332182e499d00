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
	Table(id Identifier, connect entry.Connect) entry.Handle
	// List visits the Iceberg tables in a namespace and below it, or in all if it is empty.
	List(ctx context.Context, namespace []string, visit func(Identifier) error) error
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
