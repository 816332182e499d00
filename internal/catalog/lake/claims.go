package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

// Claims finds out what the tables and links under the roots need, at any depth, even inside other
// tables. It lists each root and reads each table once, and fails if there is one that it cannot read.
func Claims(ctx context.Context, roots []string, options Options, progress func()) (*sweep.Claims, error) {
	c := &claimsReader{
		Options: options, claims: sweep.NewClaims(), progress: progress,
		logs: map[string]*foundLog{}, catalogued: map[string]bool{}, followed: map[string]bool{},
		homes: map[string]string{},
	}
	for _, root := range roots {
		if err := c.root(ctx, root); err != nil {
			return nil, err
		}
	}
	// Only now is it known which folders are those of tables in a catalog.
	var logs []*foundLog
	for _, dir := range slices.Sorted(maps.Keys(c.logs)) {
		if !c.catalogued[dir] {
			logs = append(logs, c.logs[dir])
		}
	}
	read := func(ctx context.Context, i int) error { return c.readLog(ctx, logs[i]) }
	if err := parallel.ForEach(ctx, len(logs), tablesAtOnce(), read); err != nil {
		return nil, err
	}
	return c.claims, nil
}

// claimsReader is one reading of a lake.
type claimsReader struct {
	Options
	claims   *sweep.Claims
	progress func()

	mu sync.Mutex
	// logs, catalogued and followed are by the true name of a folder: one that holds a table's metadata,
	// one that holds that of a table in a catalog, and one that was listed level by level.
	logs       map[string]*foundLog
	catalogued map[string]bool
	followed   map[string]bool
	// homes has the true location of each table in a catalog, by its UUID.
	homes map[string]string
}

// tablesAtOnce bounds the tables in memory.
func tablesAtOnce() int { return max(8, runtime.GOMAXPROCS(0)) }

func (c *claimsReader) root(ctx context.Context, root string) error {
	catalogued, err := inCatalog(root)
	if err != nil {
		return err
	}
	if catalogued {
		return c.catalog(ctx, root)
	}
	p, err := c.locate(ctx, root)
	if err != nil {
		return err
	}
	return c.walk(ctx, p, p.location)
}

func (c *claimsReader) catalog(ctx context.Context, root string) error {
	var names []string
	err := c.listCatalog(ctx, root, func(name string) error {
		c.progress()
		names = append(names, name)
		return nil
	})
	// A namespace that is not there holds no table.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unreadable(root, err)
	}
	return parallel.ForEach(ctx, len(names), tablesAtOnce(), func(ctx context.Context, i int) error {
		return unreadable(names[i], failure.Catch(func() error { return c.readEntry(ctx, names[i]) }))
	})
}

// readEntry reads a table in a catalog, and searches its folder for others.
func (c *claimsReader) readEntry(ctx context.Context, name string) error {
	t, err := c.openIceberg(ctx, name)
	if errors.Is(err, fs.ErrNotExist) { // It was dropped a moment ago.
		return nil
	}
	if err != nil {
		return err
	}
	footprint, err := t.Footprint(ctx, time.Now())
	if err != nil {
		return err
	}
	if err := c.add(ctx, "iceberg", t.Name(), footprint); err != nil {
		return err
	}
	uuid, location, metadataFile := t.Whereabouts()
	metadataDir, _ := store.Split(metadataFile)
	c.mu.Lock()
	c.catalogued[connect.Resolve(metadataDir)] = true
	if len(footprint.Places) > 0 {
		c.homes[uuid] = connect.Resolve(location)
	}
	c.mu.Unlock()
	err = c.walk(ctx, place{t.Store(), location}, location)
	// Some catalogs lend credentials that cannot list. The root is the catalog, and its table has been read.
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (c *claimsReader) add(ctx context.Context, format, name string, footprint *table.Footprint) error {
	defer c.progress()
	return c.claims.AddTable(ctx, sweep.Holder(format, name), footprint)
}

func unreadable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be read: %w", connect.Redact(name), err)
}
