package lake

import (
	"context"
	"maps"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/delta/s3commit"
	"github.com/desilt/desilt/internal/table/iceberg"
)

// detect returns the table at p if it has a log, or nil. A folder with both kinds is read
// as Delta, the original in a UniForm table; its gate refuses every change.
func (o Options) detect(ctx context.Context, p place) (table.Logged, error) {
	logged, err := store.Find(ctx, p.store, store.Join(p.location, "_delta_log"), store.ListOptions{NamesOnly: true}, nil)
	if err != nil {
		return nil, err
	}
	if logged != "" {
		return o.openDelta(ctx, p)
	}
	if found, err := iceberg.Detect(ctx, p.store, p.location); !found || err != nil {
		return nil, err
	}
	return opened(iceberg.OpenFolder(ctx, p.location, o.iceberg()))
}

func (o Options) openDelta(ctx context.Context, p place) (table.Logged, error) {
	s, guard, err := s3commit.Protect(ctx, p.store, p.location, o.Coordination, o.Store.Settings)
	if err != nil {
		return nil, err
	}
	return delta.Open(s, p.location, delta.Options{Guard: guard}), nil
}

// opened keeps a nil pointer out of the interface.
func opened(t *iceberg.Table, err error) (table.Logged, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}

// iceberg lays the user's settings over those that a catalog gives.
func (o Options) iceberg() iceberg.Options {
	connect := func(ctx context.Context, location string, fromCatalog map[string]string) (store.Store, error) {
		merged := o
		merged.Store.Settings = map[string]string{}
		maps.Copy(merged.Store.Settings, fromCatalog)
		maps.Copy(merged.Store.Settings, o.Store.Settings)
		p, err := merged.locate(ctx, location)
		return p.store, err
	}
	return iceberg.Options{Connect: connect, FolderCommits: o.FolderCommits}
}
