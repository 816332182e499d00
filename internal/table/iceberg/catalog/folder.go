package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// VersionHint is the file in which a table without a catalog notes its newest version.
const VersionHint = "version-hint.text"

const useCatalog = "name it as catalog.namespace.table, so that the commit goes through its catalog"

// Folder is a table that is reached by its path, or by that of one metadata
// file. Only a table that has no catalog can be committed to this way.
type Folder struct {
	Store    store.Store
	Location string
	// Commits is the operator's word that racing writers cannot overwrite each other's versions.
	Commits bool
}

// Load implements Handle.
func (f *Folder) Load(ctx context.Context, known *State) (*State, error) {
	state := &State{Store: f.Store, File: f.Location, ReadOnly: "a metadata file alone can only be read; " + useCatalog}
	var err error
	if _, bare := FileVersion(f.Location); !bare {
		state.File, state.ReadOnly, err = f.newest(ctx)
		if err != nil {
			return nil, err
		}
	}
	if known != nil && known.File == state.File {
		state.Metadata = known.Metadata
	} else {
		state.Metadata, err = ReadFile(ctx, f.Store, state.File)
		if err != nil {
			return nil, err
		}
	}
	switch home := state.Metadata.Dir("metadata"); {
	case state.ReadOnly != "":
	case store.Canonical(home) != store.Canonical(store.Join(f.Location, "metadata")):
		state.ReadOnly = fmt.Sprintf(
			"its metadata belongs at %s, so this is a copy or another path to it; use the table's own location", home)
	// On HDFS, every writer commits with a rename that fails if the version exists.
	case !f.Commits && !strings.HasPrefix(f.Location, "hdfs://"):
		state.ReadOnly = "it has no catalog, so a writer that commits at the same moment could overwrite our commit; " +
			"if no other writer runs, confirm with --folder-commits"
	}
	return state, nil
}

func (f *Folder) newest(ctx context.Context) (file, readOnly string, err error) {
	newest := -1
	err = f.Store.List(
		ctx,
		store.Join(f.Location, "metadata"),
		store.ListOptions{NamesOnly: true},
		func(entry store.Entry) error {
			version, isMetadata := FileVersion(entry.Path)
			_, name := store.Split(entry.Path)
			if !isMetadata {
				return nil
			}
			if !strings.HasPrefix(name, "v") {
				// Writers without a catalog stage <uuid>.metadata.json before they rename it.
				if strings.Count(name, "-") < 5 {
					return nil
				}
				readOnly = "it belongs to a catalog; " + useCatalog
			}
			if version > newest || version == newest && entry.Path > file {
				newest = version
				file = entry.Path
			}
			return nil
		},
	)
	if err == nil && file == "" {
		err = store.Missingf("%s holds no Iceberg metadata; check the path", f.Location)
	}
	return file, readOnly, err
}

// Stage implements Handle.
func (f *Folder) Stage(context.Context, *metadata.Definition) (*State, error) {
	return nil, failure.Refusef("new Iceberg tables need a catalog; %s", useCatalog)
}

// Commit implements Handle. It never reports its file, whose name a rival's file shares.
func (f *Folder) Commit(ctx context.Context, base *State, change *metadata.Change) (string, error) {
	logged := *base
	_, name := store.Split(base.File)
	logged.File = store.Join(base.Metadata.Dir("metadata"), name)
	next, err := PrepareFile(&logged, change)
	if err != nil {
		return "", err
	}
	// A rival's next version may be compressed differently, or already cleaned up.
	file, _, err := f.newest(ctx)
	if err != nil {
		return "", err
	}
	if file != base.File {
		return "", ErrStale
	}
	version := strconv.Itoa(next.Version)
	err = f.Store.CreateIfAbsent(
		ctx,
		store.Join(f.Location, "metadata", "v"+version+next.Suffix),
		func(w io.Writer) error {
			_, err := w.Write(next.Content)
			return err
		},
	)
	if errors.Is(err, fs.ErrExist) {
		return "", ErrStale
	}
	if err == nil {
		// Readers look beyond the hint, so the commit stands without it.
		_ = store.WriteAll(ctx, f.Store, store.Join(f.Location, "metadata", VersionHint), []byte(version))
	}
	return "", Uncertain(err)
}
