// Package catalog finds Iceberg tables and commits their metadata through
// REST, Glue, SQL and Hive catalogs, or in a bare folder.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	connectTimeout = 10 * time.Second
	requestTimeout = 2 * time.Minute
)

// A commit that fails with neither of these was turned down.
var (
	// ErrStale means that the table has changed since it was loaded.
	ErrStale = errors.New("another commit came first")
	// ErrUncertain means that the catalog may have the commit, or may still take it.
	ErrUncertain = errors.New("the catalog did not confirm the commit")
)

// Connect returns the store of a location. The settings are Iceberg's s3.*, gcs.* and adls.* properties, among others.
type Connect func(ctx context.Context, location string, settings map[string]string) (store.Store, error)

// State is a table at one moment.
type State struct {
	Metadata *metadata.Table
	// File holds Metadata. It is empty for a table that is only staged.
	File  string
	Store store.Store
	// ReadOnly, if set, is why nothing may be committed.
	ReadOnly string
}

// Handle is a table's entry in a catalog. It is safe for concurrent use.
type Handle interface {
	// Load returns the newest state, or fs.ErrNotExist. It may reuse known, which may be nil.
	Load(ctx context.Context, known *State) (*State, error)
	// Stage returns the state of a table that a Commit on it would create.
	Stage(ctx context.Context, definition *metadata.Definition) (*State, error)
	// Commit applies the change if the table is still at base. Even on error
	// it returns the metadata file that it wrote, if any.
	Commit(ctx context.Context, base *State, change *metadata.Change) (written string, err error)
}

// Catalog holds tables in namespaces.
type Catalog interface {
	Table(id Identifier, connect Connect) Handle
	// List visits the Iceberg tables in a namespace and below it, or in all if it is empty.
	List(ctx context.Context, namespace []string, visit func(Identifier) error) error
}

// Identifier names a table within a catalog.
type Identifier struct {
	Namespace []string
	Name      string
}

func (id Identifier) namespace() string { return strings.Join(id.Namespace, ".") }

func (id Identifier) String() string { return id.namespace() + "." + id.Name }

func (id Identifier) missing() error {
	return store.Missingf("the catalog has no table %s; check the name", id)
}

func (id Identifier) noNamespace() error {
	return failure.Refusef("the catalog has no namespace %s; create it first", id.namespace())
}

// Connections and tokens are shared by all the tables of a catalog.
var opened = memo.New[string, Catalog](0)

// Open returns the catalog with this name and configuration.
func Open(ctx context.Context, name string, config Config) (Catalog, error) {
	return opened.Get(ctx, name+string(metadata.JSON(config)), func() (Catalog, int64, error) {
		catalog, err := open(ctx, name, config)
		if err != nil {
			return nil, 0, fmt.Errorf("catalog %s: %w", name, err)
		}
		return catalog, 0, nil
	})
}

func open(ctx context.Context, name string, config Config) (Catalog, error) {
	scheme, _, _ := strings.Cut(config["uri"], ":")
	scheme, _, _ = strings.Cut(scheme, "+")
	kind := cmp.Or(strings.ToLower(config["type"]), map[string]string{
		"http": "rest", "https": "rest", "thrift": "hive", "sqlite": "sql", "postgresql": "sql", "postgres": "sql", "mysql": "sql",
	}[scheme])
	var pointers registry
	var err error
	switch kind {
	case "rest":
		return openREST(ctx, config)
	case "glue":
		pointers, err = openGlue(ctx, config)
	case "hive":
		pointers, err = openHive(config)
	case "sql":
		pointers, err = openSQL(name, config)
	case "":
		err = failure.Usagef("its kind is unknown; set its type to rest, glue, sql or hive, and its uri")
	default:
		err = failure.Refusef("catalogs of type %q are not supported, only rest, glue, sql and hive", kind)
	}
	return &pointerCatalog{pointers, name, config}, err
}

func uncertain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
