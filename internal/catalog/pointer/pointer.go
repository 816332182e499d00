// Package pointer commits Iceberg tables through catalogs that only point to each table's current metadata file.
package pointer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// Registry is a catalog that records of an Iceberg table only which metadata file is the current one.
type Registry interface {
	// Describe and List are those of catalog.Catalog.
	Describe(ctx context.Context, id catalog.Identifier) (*catalog.Record, error)
	List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error
	// Current returns a table's metadata file, or fs.ErrNotExist.
	Current(ctx context.Context, id catalog.Identifier) (string, error)
	// Swap moves the pointer, or returns entry.ErrStale if it is not at move.From.
	Swap(ctx context.Context, id catalog.Identifier, move Move) error
	// NamespaceDir returns the folder that is recorded for a namespace, or else its name below the warehouse.
	NamespaceDir(ctx context.Context, id catalog.Identifier) (recorded, name string, err error)
}

// Move is one step of a pointer. An empty From creates the table.
type Move struct {
	From, To string
	Change   *metadata.Change
	// Next parses the file at To.
	Next func() (*metadata.Table, error)
}

// New returns the catalog whose pointers a registry keeps.
func New(registry Registry, name string, config catalog.Config) catalog.IcebergCatalog {
	return &pointerCatalog{registry, name, config}
}

type pointerCatalog struct {
	Registry
	name   string
	config catalog.Config
}

func (c *pointerCatalog) Table(id catalog.Identifier, connect entry.Connect) entry.Handle {
	return &pointerHandle{c, id, connect}
}

type pointerHandle struct {
	*pointerCatalog
	id      catalog.Identifier
	connect entry.Connect
}

func (h *pointerHandle) Load(ctx context.Context, known *entry.State) (*entry.State, error) {
	file, err := h.Current(ctx, h.id)
	if err != nil {
		return nil, err
	}
	if known != nil && known.File == file {
		return known, nil
	}
	state := &entry.State{File: file}
	if known != nil {
		state.Store = known.Store
	} else {
		state.Store, err = h.connect(ctx, file, h.config)
		if err != nil {
			return nil, err
		}
	}
	state.Metadata, err = entry.ReadFile(ctx, state.Store, file)
	return state, err
}

func (h *pointerHandle) Stage(ctx context.Context, definition *metadata.Definition) (*entry.State, error) {
	dir, name, err := h.NamespaceDir(ctx, h.id)
	switch {
	case err != nil:
		return nil, err
	case dir == "" && h.config["warehouse"] == "":
		return nil, failure.Usagef("there is no folder for the new table %s; set the catalog's warehouse", h.id)
	case dir == "":
		dir = store.Join(h.config["warehouse"], name)
	}
	state := &entry.State{}
	state.Metadata, err = definition.Table(store.Join(strings.TrimRight(dir, "/"), h.id.Name), time.Now())
	if err != nil {
		return nil, err
	}
	state.Store, err = h.connect(ctx, dir, h.config)
	return state, err
}

func (h *pointerHandle) Commit(ctx context.Context, base *entry.State, change *metadata.Change) (string, error) {
	next, err := entry.PrepareFile(base, change)
	if err != nil {
		return "", err
	}
	// Looking first saves writing a file that cannot be used.
	file, err := h.Current(ctx, h.id)
	if err != nil && (base.File != "" || !errors.Is(err, fs.ErrNotExist)) {
		return "", err
	}
	if file != base.File {
		return "", entry.ErrStale
	}
	path := store.Join(base.Metadata.Dir("metadata"), fmt.Sprintf("%05d-%s%s", next.Version, h.fileID(), next.Suffix))
	if err := store.WriteAll(ctx, base.Store, store.LocalPath(path), next.Content); err != nil {
		return path, err
	}
	parseNext := func() (*metadata.Table, error) { return metadata.Parse(next.Text) }
	return path, h.Swap(ctx, h.id, Move{From: base.File, To: path, Change: change, Next: parseNext})
}
