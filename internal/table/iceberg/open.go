package iceberg

import (
	"context"
	"errors"
	"io/fs"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// Options says how tables are reached.
type Options struct {
	Connect catalog.Connect
	// FolderCommits permits commits to a table that has no catalog.
	FolderCommits bool
}

// Detect reports whether location is the folder of an Iceberg table, or one of its metadata files.
func Detect(ctx context.Context, s store.Store, location string) (bool, error) {
	isMetadata := func(path string) bool {
		_, is := catalog.FileVersion(path)
		return is
	}
	if isMetadata(location) {
		return true, nil
	}
	found, err := store.Find(ctx, s, store.Join(location, "metadata"), store.ListOptions{NamesOnly: true}, isMetadata)
	return found != "", err
}

// OpenFolder opens what Detect found.
func OpenFolder(ctx context.Context, location string, options Options) (*Table, error) {
	s, err := options.Connect(ctx, location, nil)
	if err != nil {
		return nil, err
	}
	return newTable(location, &catalog.Folder{Store: s, Location: location, Commits: options.FolderCommits}).load(ctx)
}

// Open opens the table of a catalog's entry, or returns fs.ErrNotExist.
func Open(ctx context.Context, name string, handle catalog.Handle) (*Table, error) {
	return newTable(name, handle).load(ctx)
}

// OpenOrCreate is like Open, but a missing table is created by its first append.
func OpenOrCreate(ctx context.Context, name string, handle catalog.Handle) (*Table, error) {
	t := newTable(name, handle)
	if _, err := t.refresh(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return t, nil
}
