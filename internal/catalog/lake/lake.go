// Package lake turns names into tables: it finds the store, detects the format and searches folders and catalogs.
package lake

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/folder"
)

// Options says how tables are reached. The zero value uses the environment.
type Options struct {
	Store connect.Options
	// Coordination is how the writers of Delta tables on S3 take turns:
	// "conditional", "exclusive" or "dynamodb:TABLE". Empty reads DESILT_S3_COMMITS.
	Coordination string
	// FolderCommits permits commits to Iceberg tables that have no catalog.
	FolderCommits bool
	// Out and InPlace say where a plain folder's compacted files go.
	Out     string
	InPlace bool
	// NoUndo deletes the files that InPlace replaces at once.
	NoUndo bool
	// LandingZones takes a folder of JSON or CSV files for a table, which can only be measured.
	LandingZones bool
	// Wrap, if set, is applied to every store, so that tests can inject faults.
	Wrap func(store.Store) store.Store
}

const swapPatience = 2 * time.Second

// Open opens a path, a URL, catalog.schema.table or schema.table. If there is
// no such table, it or the first Snapshot returns fs.ErrNotExist.
func Open(ctx context.Context, name string, options Options) (table.Table, error) {
	if options.Out != "" && options.InPlace {
		return nil, failure.Usagef("give --out or --in-place, not both")
	}
	if options.NoUndo && !options.InPlace {
		return nil, failure.Usagef(
			"--no-undo needs --in-place, since no other compaction removes the files that it replaces")
	}
	t, err := options.find(ctx, name)
	if err != nil {
		return nil, err
	}
	_, logged := t.(table.Logged)
	if logged && (options.Out != "" || options.InPlace) {
		return nil, failure.Usagef(
			"%s has a log, so it is compacted in one atomic commit; --out and --in-place are for plain folders", name)
	}
	return t, nil
}

// OpenOrCreate is Open for appending. A missing table is created by its first
// append: an Iceberg table in a catalog, and a Delta table anywhere else.
func OpenOrCreate(ctx context.Context, name string, options Options) (table.Logged, error) {
	ref, err := parseName(name)
	if err != nil {
		return nil, err
	}
	if ref != nil {
		return options.createInCatalog(ctx, ref)
	}
	place, err := options.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := options.detect(ctx, place)
	if t != nil || err != nil {
		return t, err
	}
	return options.openDelta(ctx, place, delta.Options{})
}

// OpenFiles is for the tasks of a plan, which need no more of a table than its store. It sends no request.
// The name only selects the catalog whose settings apply, such as its encryption.
func OpenFiles(ctx context.Context, name, location string, options Options) (table.Table, error) {
	ref, err := parseName(name)
	if err != nil {
		return nil, err
	}
	if ref != nil {
		options = options.withSettings(ref.config)
	}
	p, err := options.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	return folder.Open(options.wrap(connect.Anywhere(p.store, options.Store)), p.location, folder.Options{}), nil
}

// place is an absolute location in its store.
type place struct {
	store    store.Store
	location string
}

func (o Options) locate(ctx context.Context, name string) (place, error) {
	s, location, err := connect.Open(ctx, name, o.Store)
	if err != nil {
		return place{}, err
	}
	return place{o.wrap(s), location}, nil
}

func (o Options) wrap(s store.Store) store.Store {
	if o.Wrap == nil {
		return s
	}
	return o.Wrap(s)
}

func (o Options) find(ctx context.Context, name string) (table.Table, error) {
	ref, err := parseName(name)
	if err != nil {
		return nil, err
	}
	if ref != nil {
		return o.openInCatalog(ctx, ref)
	}
	p, err := o.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := o.detect(ctx, p)
	if t != nil || err != nil {
		return t, err
	}
	if err := p.mustExist(ctx); err != nil {
		return nil, err
	}
	return o.openFolder(ctx, p, nil)
}

// openFolder resolves links, because what lies above the real folder decides whether it is safe.
func (o Options) openFolder(ctx context.Context, p place, registered *folder.Registered) (table.Table, error) {
	options := folder.Options{InPlace: o.InPlace, NoUndo: o.NoUndo, Patience: swapPatience, Registered: registered}
	if o.Out != "" {
		_, out, err := connect.Open(ctx, o.Out, o.Store)
		if err != nil {
			return nil, err
		}
		options.Out = connect.Resolve(out)
		p.store = o.alsoReaching(p, options.Out)
	}
	t := folder.Open(p.store, connect.Resolve(p.location), options)
	if registered != nil {
		// Its catalog says that it holds Parquet or ORC, so it is no landing zone.
		return t, nil
	}
	return o.withLanding(t, 1), nil
}

// alsoReaching returns a store for a table and its copy. Credentials that were lent for the table do not reach the
// copy, which takes the user's own. So do the folders above the two, if they are in one bucket.
func (o Options) alsoReaching(p place, out string) store.Store {
	own := o.wrap(connect.Anywhere(p.store, o.Store))
	root := store.Join(connect.Resolve(p.location))
	return connect.Routed(func(_ context.Context, path string) (store.Store, error) {
		inTable := strings.HasPrefix(store.Join(store.Canonical(path)), root)
		besideTableOnly := bucketOf(path) == bucketOf(root) && bucketOf(path) != bucketOf(out)
		if inTable || besideTableOnly {
			return p.store, nil
		}
		return own, nil
	}, p.store.Concurrency())
}

// bucketOf returns the scheme and the host of a URL. All paths on a disk have the same.
func bucketOf(path string) string {
	scheme, host, _ := store.ParseURL(store.Canonical(path))
	return scheme + "://" + host
}

func (p place) mustExist(ctx context.Context) error {
	inside, err := store.Find(ctx, p.store, p.location, store.ListOptions{NamesOnly: true}, nil)
	if inside != "" || err != nil {
		return err
	}
	entry, err := p.store.Stat(ctx, p.location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return store.Missingf(
			"there is nothing at %s; check the path or, for a name, that its catalog is configured", p.location)
	case err != nil:
		return err
	case !entry.Dir:
		return failure.Usagef("%s is a file; give the folder of the table", p.location)
	}
	return store.Missingf("%s is an empty folder; check the path", p.location)
}
