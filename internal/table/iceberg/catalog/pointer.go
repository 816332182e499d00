package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// registry is a catalog that only records which metadata file is each table's current one.
type registry interface {
	List(ctx context.Context, namespace []string, visit func(Identifier) error) error
	// current returns a table's metadata file, or fs.ErrNotExist.
	current(ctx context.Context, id Identifier) (string, error)
	// swap moves the pointer, or returns ErrStale if it is not at move.from.
	swap(ctx context.Context, id Identifier, move move) error
	// namespaceDir returns the folder that is recorded for a namespace, or else its name below the warehouse.
	namespaceDir(ctx context.Context, id Identifier) (recorded, name string, err error)
}

// move is one step of a pointer. An empty from creates the table.
type move struct {
	from, to string
	change   *metadata.Change
	// next parses the file at to.
	next func() (*metadata.Table, error)
}

type pointerCatalog struct {
	registry
	name   string
	config Config
}

func (c *pointerCatalog) Table(id Identifier, connect Connect) Handle {
	return &pointerHandle{c, id, connect}
}

type pointerHandle struct {
	*pointerCatalog
	id      Identifier
	connect Connect
}

func (h *pointerHandle) Load(ctx context.Context, known *State) (*State, error) {
	file, err := h.current(ctx, h.id)
	if err != nil {
		return nil, err
	}
	if known != nil && known.File == file {
		return known, nil
	}
	state := &State{File: file}
	if known != nil {
		state.Store = known.Store
	} else {
		state.Store, err = h.connect(ctx, file, h.config)
		if err != nil {
			return nil, err
		}
	}
	state.Metadata, err = readFile(ctx, state.Store, file)
	return state, err
}

func (h *pointerHandle) Stage(ctx context.Context, definition *metadata.Definition) (*State, error) {
	dir, name, err := h.namespaceDir(ctx, h.id)
	switch {
	case err != nil:
		return nil, err
	case dir == "" && h.config["warehouse"] == "":
		return nil, failure.Usagef("there is no folder for the new table %s; set the catalog's warehouse", h.id)
	case dir == "":
		dir = store.Join(h.config["warehouse"], name)
	}
	state := &State{}
	state.Metadata, err = definition.Table(store.Join(strings.TrimRight(dir, "/"), h.id.Name), time.Now())
	if err != nil {
		return nil, err
	}
	state.Store, err = h.connect(ctx, dir, h.config)
	return state, err
}

func (h *pointerHandle) Commit(ctx context.Context, base *State, change *metadata.Change) (string, error) {
	next, err := prepareFile(base, change)
	if err != nil {
		return "", err
	}
	// Looking first saves writing a file that cannot be used.
	file, err := h.current(ctx, h.id)
	if err != nil && (base.File != "" || !errors.Is(err, fs.ErrNotExist)) {
		return "", err
	}
	if file != base.File {
		return "", ErrStale
	}
	path := store.Join(base.Metadata.Dir("metadata"), fmt.Sprintf("%05d-%s%s", next.version, h.fileID(), next.suffix))
	if err := store.WriteAll(ctx, base.Store, store.LocalPath(path), next.content); err != nil {
		return path, err
	}
	return path, h.swap(ctx, h.id,
		move{base.File, path, change, func() (*metadata.Table, error) { return metadata.Parse(next.text) }})
}
