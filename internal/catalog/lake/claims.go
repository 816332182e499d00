package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/iceberg"
	"github.com/desilt/desilt/internal/table/ownership"
	"github.com/desilt/desilt/internal/table/sweep"
)

// Claims finds out what the tables and links under the roots need, at any depth, even inside other
// tables. It lists each root and reads each table once, and fails if there is one that it cannot read.
func Claims(ctx context.Context, roots []string, options Options, progress func()) (*sweep.Claims, error) {
	c := &census{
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
	group, ctx := newReaders(ctx)
	for _, dir := range slices.Sorted(maps.Keys(c.logs)) {
		if log := c.logs[dir]; !c.catalogued[dir] {
			group.Go(func() error { return c.readLog(ctx, log) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return c.claims, nil
}

type census struct {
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

// foundLog is the metadata of a table that a listing showed.
type foundLog struct {
	place
	layout *ownership.Layout
	// versions are an Iceberg table's metadata files.
	versions []string
	// hidden is set inside folders such as .Trash, where half a table is no surprise.
	hidden bool
}

// newReaders bounds the tables in memory at once.
func newReaders(ctx context.Context) (*parallel.Group, context.Context) {
	group, ctx := parallel.WithContext(ctx)
	group.SetLimit(max(8, runtime.GOMAXPROCS(0)))
	return group, ctx
}

func (c *census) root(ctx context.Context, root string) error {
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

func (c *census) catalog(ctx context.Context, root string) error {
	group, groupCtx := newReaders(ctx)
	listErr := c.listCatalog(groupCtx, root, func(name string) error {
		group.Go(func() error {
			return unreadable(name, failure.Catch(func() error { return c.readEntry(groupCtx, name) }))
		})
		return groupCtx.Err()
	})
	if errors.Is(listErr, fs.ErrNotExist) { // A namespace that is not there holds no table.
		listErr = nil
	}
	return cmp.Or(group.Wait(), unreadable(root, listErr))
}

// readEntry reads a table in a catalog, and searches its folder for others.
func (c *census) readEntry(ctx context.Context, name string) error {
	t, err := iceberg.Open(ctx, strings.TrimSuffix(name, "."), c.iceberg())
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
	return c.walk(ctx, place{t.Store(), location}, location)
}

func (c *census) add(ctx context.Context, format, name string, footprint *table.Footprint) error {
	defer c.progress()
	return c.claims.AddTable(ctx, sweep.Holder(format, name), footprint)
}

func (c *census) readLog(ctx context.Context, log *foundLog) error {
	err := failure.Catch(func() error {
		if log.layout == ownership.Iceberg {
			return c.readIceberg(ctx, log)
		}
		footprint, err := delta.Open(log.store, log.location, delta.Options{}).Footprint(ctx, time.Now())
		if err != nil {
			return err
		}
		return c.add(ctx, "delta", log.location, footprint)
	})
	if log.hidden {
		return ctx.Err()
	}
	return unreadable(log.location, err)
}

// readIceberg reads every file of the newest version that has a readable one.
func (c *census) readIceberg(ctx context.Context, log *foundLog) error {
	var firstErr error
	read := -1
	for _, file := range log.versions {
		if versionOf(file) < read {
			break
		}
		err := c.readVersion(ctx, log, file)
		if err == nil {
			read = versionOf(file)
		}
		// Without a catalog, a file that has its version's name is committed.
		if _, name := store.Split(file); err != nil && strings.HasPrefix(name, "v") {
			return err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if read < 0 {
		return firstErr
	}
	return nil
}

func (c *census) readVersion(ctx context.Context, log *foundLog, file string) error {
	sameStore := func(context.Context, string, map[string]string) (store.Store, error) { return log.store, nil }
	t, err := iceberg.OpenFolder(ctx, file, iceberg.Options{Connect: sameStore})
	if err != nil {
		return err
	}
	// A table that was given another folder for its metadata has left its old versions here.
	if uuid, _, _ := t.Whereabouts(); uuid != "" && c.homes[uuid] == connect.Resolve(log.location) {
		return nil
	}
	footprint, err := t.Footprint(ctx, time.Now())
	if err != nil {
		return err
	}
	// Metadata that is derived from a Delta table writes no data of its own.
	if c.logs[connect.Resolve(store.Join(log.location, "_delta_log"))] != nil {
		footprint.Places = nil
	}
	return c.add(ctx, "iceberg", log.location, footprint)
}

func unreadable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be read: %w", connect.Redact(name), err)
}
