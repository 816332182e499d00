package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// identifyVersions tells the sweep which untracked metadata files are not this table's.
// It returns one that is another table's, if there is any.
func (w *vacuum) identifyVersions(ctx context.Context) (foreign string, err error) {
	var versions []string
	home := store.Canonical(w.Dir("metadata"))
	for path := range w.files.Untracked() {
		dir, _ := store.Split(path)
		if _, isVersion := catalog.FileVersion(path); isVersion && store.Canonical(dir) == home {
			versions = append(versions, path)
		}
	}
	if len(versions) == 0 {
		return "", nil
	}
	slices.Sort(versions)
	identities := make([]identity, len(versions))
	err = w.inParallel(ctx, len(versions), func(ctx context.Context, i int) (err error) {
		identities[i], err = readIdentity(ctx, w.store, versions[i])
		return err
	})
	if err != nil {
		return "", err
	}
	newest, err := w.owner.refresh(ctx)
	if err != nil {
		return "", err
	}
	current, _ := catalog.FileVersion(newest.state.File)
	for i, path := range versions {
		version, _ := catalog.FileVersion(path)
		switch id := identities[i]; {
		case id.damaged:
			w.files.Anonymous(path)
		case id.uuid != w.UUID || id.uuid == "":
			w.files.Anonymous(path)
			foreign = cmp.Or(foreign, path)
		case version > current+1: // A commit that failed, or is under way, is just one version ahead.
			return "", failure.Refusef("%s: %s is newer than this catalog knows, so another catalog writes the table; "+
				"vacuum it there", w.owner.name, path)
		}
	}
	if foreign != "" {
		w.files.Shared("another table writes in the same folder, as " + foreign + " shows")
	}
	return foreign, nil
}

// identity says whose a metadata file is. Version 1 of the format allows a table to have no UUID.
type identity struct {
	uuid string
	// damaged is set for a file that is gone, or that a failed write cut short before the UUID.
	damaged bool
}

func readIdentity(ctx context.Context, s store.Store, path string) (identity, error) {
	uuid, err := scanUUID(ctx, s, path)
	_, malformed := errors.AsType[*jsontext.SyntacticError](err)
	if malformed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
		return identity{damaged: true}, nil
	}
	if err != nil {
		return identity{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return identity{uuid: uuid}, nil
}

// readUUID returns "" for a file that has none, or is damaged.
func readUUID(ctx context.Context, s store.Store, path string) (string, error) {
	id, err := readIdentity(ctx, s, path)
	return id.uuid, err
}

// scanUUID reads no further than it must, since a metadata file may be large.
func scanUUID(ctx context.Context, s store.Store, path string) (string, error) {
	file, err := catalog.OpenFile(ctx, s, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoder := jsontext.NewDecoder(file)
	if _, err := decoder.ReadToken(); err != nil {
		return "", err
	}
	for decoder.PeekKind() != '}' {
		key, err := decoder.ReadToken()
		if err != nil {
			return "", err
		}
		if key.String() == "table-uuid" {
			value, err := decoder.ReadToken()
			return value.String(), err
		}
		if err := decoder.SkipValue(); err != nil {
			return "", err
		}
	}
	return "", nil
}
