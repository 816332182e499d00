package lake

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/folder"
	"github.com/desilt/desilt/internal/table/sweep"
)

// catalog reads the tables under a root in a catalog. It fails on a namespace
// that cannot be listed, since a table there could need any file.
func (c *claimsReader) catalog(ctx context.Context, root *reference) error {
	var tables []*reference
	err := c.listCatalog(ctx, root, func(ref *reference, listed catalog.Listed) error {
		c.progress()
		if listed.Err == nil && listed.Unsupported == "" {
			tables = append(tables, ref)
		}
		return unreadable(ref.String(), listed.Err)
	})
	// A namespace that is not there holds no table.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unreadable(root.String(), err)
	}
	return parallel.ForEach(ctx, len(tables), tablesAtOnce(), func(ctx context.Context, i int) error {
		return unreadable(tables[i].String(), failure.Catch(func() error { return c.readEntry(ctx, tables[i]) }))
	})
}

func (c *claimsReader) readEntry(ctx context.Context, ref *reference) error {
	n, err := describe(ctx, ref)
	_, skipped := errors.AsType[*Skipped](err)
	switch {
	case skipped || errors.Is(err, fs.ErrNotExist): // A missing one was dropped a moment ago.
		return nil
	case err != nil:
		return err
	case n.hasEntry():
		return c.readIcebergEntry(ctx, n)
	}
	// Such a table is its folder, whichever name leads there.
	format := string(n.Format)
	c.claims.AddAlias(sweep.Holder(format, n.String()), sweep.Holder(format, n.Location))
	if n.isPlain() {
		// auto asks without a format, which only a listing of a plain folder would tell it.
		c.claims.AddAlias(sweep.Holder("", n.String()), sweep.Holder(format, n.Location))
		return c.readPlainEntry(ctx, n)
	}
	p, err := c.placeOf(ctx, n)
	if err != nil {
		return err
	}
	return c.walk(ctx, p, p.location)
}

// readPlainEntry claims the folders whose listing the table's readers take for its files.
func (c *claimsReader) readPlainEntry(ctx context.Context, n *named) error {
	footprint := &table.Footprint{
		Places: []table.Place{{Dir: store.Canonical(n.Location)}},
		Files:  func(context.Context, func(string)) error { return nil },
	}
	if n.Partitions == nil {
		// Its readers find the partitions in the store.
		footprint.Places[0].Below = func(folders []string) bool {
			return len(folders) == 0 || folder.NamesPartition(folders[0])
		}
	} else {
		partitions, err := n.Partitions(ctx)
		if err != nil {
			return err
		}
		for _, partition := range partitions {
			footprint.Places = append(footprint.Places, table.Place{Dir: store.Canonical(partition.Location)})
		}
	}
	return c.add(ctx, string(n.Format), n.Location, footprint)
}

// readIcebergEntry reads the table, and searches its folder for others.
func (c *claimsReader) readIcebergEntry(ctx context.Context, n *named) error {
	t, err := c.openIceberg(ctx, n)
	if errors.Is(err, fs.ErrNotExist) {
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
