package lake

import (
	"context"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/delta/s3commit"
	"github.com/desilt/desilt/internal/table/iceberg"
)

// detect returns the table at p if it has a log, or nil. A folder with both kinds is read
// as Delta, the original in a UniForm table; its gate refuses every change.
func (o Options) detect(ctx context.Context, p place) (table.Logged, error) {
	log := store.Join(p.location, "_delta_log")
	logged, err := store.Find(ctx, p.store, log, store.ListOptions{NamesOnly: true}, nil)
	if err != nil {
		return nil, err
	}
	if logged != "" {
		return o.openDelta(ctx, p, delta.Options{})
	}
	found, err := iceberg.Detect(ctx, p.store, p.location)
	if !found || err != nil {
		return nil, err
	}
	return o.openIcebergFolder(ctx, p)
}

func (o Options) openIcebergFolder(ctx context.Context, p place) (table.Logged, error) {
	options := iceberg.Options{Connect: o.connectFor, FolderCommits: o.FolderCommits}
	return opened(iceberg.OpenFolder(ctx, p.location, options))
}

func (o Options) openDelta(ctx context.Context, p place, options delta.Options) (table.Logged, error) {
	s, guard, err := s3commit.Protect(ctx, p.store, p.location, o.Coordination, o.Store.Settings)
	if err != nil {
		return nil, err
	}
	options.Guard = guard
	return delta.Open(s, p.location, options), nil
}

// opened keeps a nil pointer out of the interface.
func opened(t *iceberg.Table, err error) (table.Logged, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}

// withSettings lays the user's settings over those that a catalog gives.
func (o Options) withSettings(fromCatalog map[string]string) Options {
	o.Store.Settings = catalog.Merged(fromCatalog, o.Store.Settings)
	return o
}

// connectFor is how an Iceberg table reaches its files.
func (o Options) connectFor(ctx context.Context, location string, fromCatalog map[string]string) (store.Store, error) {
	p, err := o.withSettings(fromCatalog).locate(ctx, location)
	return p.store, err
}
