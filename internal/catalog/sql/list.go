package sql

import (
	"context"
	"strings"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
)

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(context.Context, catalog.Identifier) (*catalog.Record, error) {
	return &catalog.Record{Format: catalog.Iceberg}, nil
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	const statement = "SELECT * FROM iceberg_tables WHERE catalog_name = $1 ORDER BY table_namespace, table_name"
	rows, err := c.query(ctx, statement, c.name)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return store.Missingf("%s holds no tables of a catalog called %s; use the name that its writers use",
			c.where, c.name)
	}
	for _, row := range rows {
		if len(namespace) > 0 && !strings.HasPrefix(row["table_namespace"]+".", strings.Join(namespace, ".")+".") {
			continue
		}
		id := catalog.Identifier{Namespace: strings.Split(row["table_namespace"], "."), Name: row["table_name"]}
		listed := catalog.Listed{Identifier: id}
		if row["iceberg_type"] == "VIEW" {
			listed.Unsupported = catalog.IsView
		}
		if err := visit(listed); err != nil {
			return err
		}
	}
	return nil
}
