package lake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// inCatalog reports whether a name starts with a configured catalog. A final dot says that it must.
func inCatalog(name string) (bool, error) {
	parts := catalog.SplitName(strings.TrimSuffix(name, "."))
	if parts == nil || strings.ContainsAny(name, `/\`) {
		return false, nil
	}
	config, err := catalog.FindConfig(parts[0])
	if config == nil {
		return false, err
	}
	if _, err := os.Stat(name); err == nil && !strings.HasSuffix(name, ".") {
		return false, failure.Usagef(
			"%s is both a folder and a name in a catalog; write ./%[1]s for the folder, or %[1]s. for the catalog", name)
	}
	return true, nil
}

func (o Options) openInCatalog(ctx context.Context, name string) (table.Table, error) {
	return opened(o.openIceberg(ctx, name))
}

func (o Options) openIceberg(ctx context.Context, name string) (*iceberg.Table, error) {
	handle, err := o.handle(ctx, name)
	if err != nil {
		return nil, err
	}
	return iceberg.Open(ctx, strings.TrimSuffix(name, "."), handle)
}

func (o Options) createInCatalog(ctx context.Context, name string) (table.Logged, error) {
	handle, err := o.handle(ctx, name)
	if err != nil {
		return nil, err
	}
	return opened(iceberg.OpenOrCreate(ctx, strings.TrimSuffix(name, "."), handle))
}

// listCatalog visits the names of the tables in a catalog or a namespace, or the name of one table.
func (o Options) listCatalog(ctx context.Context, root string, visit func(name string) error) error {
	c, parts, err := catalogOf(ctx, root)
	if err != nil {
		return err
	}
	// A table is tried first, because its owner may not be allowed to list.
	if len(parts) >= 3 {
		_, err := c.Table(identifier(parts), o.iceberg().Connect).Load(ctx, nil)
		if !errors.Is(err, fs.ErrNotExist) {
			return visit(strings.TrimSuffix(root, "."))
		}
	}
	return c.List(ctx, parts[1:], func(id catalog.Identifier) error {
		return visit(catalog.JoinName(append(append(parts[:1:1], id.Namespace...), id.Name)))
	})
}

func (o Options) handle(ctx context.Context, name string) (entry.Handle, error) {
	c, parts, err := catalogOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(parts) < 3 {
		return nil, failure.Usagef("%s is not a table; name one as catalog.namespace.table", name)
	}
	return c.Table(identifier(parts), o.iceberg().Connect), nil
}

func catalogOf(ctx context.Context, name string) (catalog.Catalog, []string, error) {
	parts := catalog.SplitName(strings.TrimSuffix(name, "."))
	if parts == nil {
		return nil, nil, failure.Usagef("%s is not a name of the form catalog.namespace.table", name)
	}
	config, err := catalog.FindConfig(parts[0])
	if err != nil {
		return nil, nil, err
	}
	c, err := openCatalog(ctx, parts[0], config)
	return c, parts, err
}

func identifier(parts []string) catalog.Identifier {
	return catalog.Identifier{Namespace: parts[1 : len(parts)-1], Name: parts[len(parts)-1]}
}
