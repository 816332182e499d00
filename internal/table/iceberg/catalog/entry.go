// Package catalog is what the Iceberg format needs of a catalog: a way to load a table's metadata and to commit to it.
// The catalogs are in internal/catalog. Folder is the entry of a table that has none.
package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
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

// ErrNoStaging is Stage's error where the catalog can only create a table at once. Its Handle is then a Creator.
var ErrNoStaging = errors.New("the catalog cannot stage a new table")

// Creator is a Handle that can create an empty table.
type Creator interface {
	Create(ctx context.Context, definition *metadata.Definition) (*State, error)
}

// Signer is a Handle whose commits put a signature in the names of their metadata files.
type Signer interface {
	Signed(path string) bool
}

// WrittenFor reports whether Desilt wrote a metadata file in a commit to this very entry.
func WrittenFor(handle Handle, path string) bool {
	signer, signs := handle.(Signer)
	return signs && signer.Signed(path)
}

// WritesMetadata reports whether Desilt writes the entry's metadata files. If not, the catalog's server owns them.
func WritesMetadata(handle Handle) bool {
	_, signs := handle.(Signer)
	_, isFolder := handle.(*Folder)
	return signs || isFolder
}

// Uncertain marks an error, if there is one, as ErrUncertain.
func Uncertain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
