package lake

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"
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
	ref, err := parseName(root)
	if err != nil {
		return err
	}
	if ref != nil {
		return c.catalog(ctx, ref)
	}
	p, err := c.locate(ctx, root)
	if err != nil {
		return err
	}
	return c.walk(ctx, p, p.location)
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
