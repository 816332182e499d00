package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/folder"
	"github.com/desilt/desilt/internal/table/iceberg"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// Skipped is the error for something in a catalog that has no files which Desilt could measure.
type Skipped struct{ Name, Reason string }

func (s *Skipped) Error() string { return s.Name + " cannot be used: " + s.Reason }

// Unwrap makes it a refusal, for a command that was given this very name.
func (s *Skipped) Unwrap() error { return failure.ErrRefused }

// named is a table's name with what its catalog says of it.
type named struct {
	*reference
	*catalog.Record
	home catalog.Catalog
}

// describe asks the catalog about a table. With fs.ErrNotExist, it still returns all but the Record.
func describe(ctx context.Context, name *reference) (*named, error) {
	ref := name.asTable()
	if ref == nil {
		return nil, failure.Usagef("%s is not a table; name one as catalog.schema.table", name)
	}
	home, err := ref.catalog(ctx)
	if err != nil {
		return nil, err
	}
	n := &named{reference: ref, home: home}
	n.Record, err = home.Describe(ctx, ref.identifier())
	if err != nil {
		return n, fmt.Errorf("%s: %w", ref, err)
	}
	if n.Unsupported != "" {
		return nil, &Skipped{ref.String(), n.Unsupported}
	}
	if n.Through != nil {
		return describe(ctx, &reference{ref.catalogName, n.Through, ref.path})
	}
	return n, nil
}

// openInCatalog opens a table of any format.
func (o Options) openInCatalog(ctx context.Context, ref *reference) (table.Table, error) {
	n, err := describe(ctx, ref)
	if err != nil {
		return nil, err
	}
	if n.isPlain() {
		return o.openPlain(ctx, n)
	}
	return o.openLogged(ctx, n)
}

// createInCatalog opens a table for appending. A missing one will be an Iceberg table.
func (o Options) createInCatalog(ctx context.Context, ref *reference) (table.Logged, error) {
	n, err := describe(ctx, ref)
	missing := n != nil && errors.Is(err, fs.ErrNotExist)
	switch {
	case missing:
	case err != nil:
		return nil, err
	case n.isPlain():
		return nil, failure.Refusef("%s is a plain %s table with no log, so rows cannot be added exactly once; "+
			"convert it to Delta or Iceberg", n.reference, n.Format)
	case !n.hasEntry():
		return o.openLogged(ctx, n)
	}
	handle, err := o.handle(n.home, n.reference)
	if err != nil {
		return nil, err
	}
	return opened(iceberg.OpenOrCreate(ctx, n.String(), handle))
}

func (n *named) isPlain() bool { return n.Format == catalog.Parquet || n.Format == catalog.ORC }

// hasEntry reports whether the catalog holds the table's state. Any other table is its folder.
func (n *named) hasEntry() bool { return n.Format == catalog.Iceberg && !n.InFolder }

func (o Options) openLogged(ctx context.Context, n *named) (table.Logged, error) {
	if n.hasEntry() {
		return opened(o.openIceberg(ctx, n))
	}
	p, err := o.placeOf(ctx, n)
	if err != nil {
		return nil, err
	}
	o = o.withSettings(n.config)
	if n.InFolder {
		return o.openIcebergFolder(ctx, p)
	}
	return o.openDelta(ctx, p, delta.Options{Name: n.String(), Registration: n.Registration})
}

func (o Options) openIceberg(ctx context.Context, n *named) (*iceberg.Table, error) {
	handle, err := o.handle(n.home, n.reference)
	if err != nil {
		return nil, err
	}
	return iceberg.Open(ctx, n.String(), handle)
}

func (o Options) handle(home catalog.Catalog, ref *reference) (entry.Handle, error) {
	holder, ok := home.(catalog.IcebergCatalog)
	if !ok {
		return nil, failure.Refusef("there is no table %s, and Desilt cannot create one in this kind of catalog; "+
			"create it there first", ref)
	}
	return holder.Table(ref.identifier(), o.connectFor), nil
}

func (o Options) openPlain(ctx context.Context, n *named) (table.Table, error) {
	p, err := o.placeOf(ctx, n)
	if err != nil {
		return nil, err
	}
	// A copy is written with the catalog's settings too, such as its encryption.
	o = o.withSettings(n.config)
	registered := &folder.Registered{Name: n.String(), Registration: n.Registration}
	mixesStores := false
	if n.Partitions != nil {
		partitions, err := n.Partitions(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n, err)
		}
		registered.Partitions = map[string]string{}
		for _, partition := range partitions {
			registered.Partitions[connect.Resolve(partition.Location)] = partition.Name
			registered.Bucketed = registered.Bucketed || partition.Bucketed
			mixesStores = mixesStores || local.OnDisk(partition.Location) != local.OnDisk(p.location)
		}
	}
	if mixesStores {
		p.store = o.wrap(connect.Anywhere(p.store, o.Store))
	}
	return o.openFolder(ctx, p, registered)
}

// placeOf connects to a table's location. It notes in the Registration if the credentials are only for reading.
func (o Options) placeOf(ctx context.Context, n *named) (place, error) {
	scheme, _, key := store.ParseURL(store.LocalPath(n.Location))
	if scheme == "" && !filepath.IsAbs(key) {
		return place{}, failure.Refusef("%s is at %s, which is no absolute path or URL of a supported store",
			n, connect.Redact(n.Location))
	}
	if n.Credentials == nil {
		return o.withSettings(n.config).locate(ctx, n.Location)
	}
	l := &lease{options: o, table: n}
	p, readOnly, err := l.start(ctx)
	if err != nil {
		return place{}, fmt.Errorf("%s: %w", n, err)
	}
	n.Registration.ReadOnly = readOnly
	return p, nil
}
