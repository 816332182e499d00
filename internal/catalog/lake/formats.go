package lake

import (
	"context"
	"maps"
	"os"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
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

// inCatalog reports whether a name starts with a configured catalog. A final dot says that it must.
func inCatalog(name string) (bool, error) {
	if name == "" || strings.HasPrefix(name, ".") || strings.ContainsAny(name, `/\`) {
		return false, nil
	}
	known, err := iceberg.HasCatalog(name)
	if _, statErr := os.Stat(name); known && statErr == nil {
		return false, failure.Usagef(
			"%s is both a folder and a name in a catalog; write ./%[1]s for the folder, or %[1]s. for the catalog", name)
	}
	return known, err
}

func (o Options) openInCatalog(ctx context.Context, name string) (table.Table, error) {
	return opened(iceberg.Open(ctx, strings.TrimSuffix(name, "."), o.iceberg()))
}

func (o Options) createInCatalog(ctx context.Context, name string) (table.Logged, error) {
	return opened(iceberg.OpenOrCreate(ctx, strings.TrimSuffix(name, "."), o.iceberg()))
}

func (o Options) listCatalog(ctx context.Context, root string, visit func(name string) error) error {
	return iceberg.List(ctx, strings.TrimSuffix(root, "."), o.iceberg(), visit)
}
