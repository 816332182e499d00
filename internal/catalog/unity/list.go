package unity

import (
	"context"
	"net/http"
	"net/url"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/rest"
	"github.com/desilt/desilt/internal/store"
)

type listing struct {
	Schemas []struct{ Name string } `json:"schemas"`
	Tables  []tableInfo             `json:"tables"`
	Next    string                  `json:"next_page_token"`
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	if len(namespace) > 1 {
		return nil
	}
	if len(namespace) == 1 {
		return c.listSchema(ctx, namespace[0], visit)
	}
	all, err := c.list(ctx, "schemas", url.Values{})
	if rest.Status(err) == http.StatusNotFound {
		return store.Missingf("the server has no catalog %s; check the uri, or set warehouse to its name there", c.name)
	}
	if err != nil {
		return err
	}
	for _, schema := range all.Schemas {
		// Databricks adds this schema of views to every catalog.
		if schema.Name == "information_schema" {
			continue
		}
		if err := c.listSchema(ctx, schema.Name, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) listSchema(ctx context.Context, schema string, visit func(catalog.Listed) error) error {
	all, err := c.list(ctx, "tables", url.Values{"schema_name": {schema}, "omit_columns": {"true"}})
	if rest.Status(err) == http.StatusNotFound {
		return nil
	}
	namespace := []string{schema}
	var tables []catalog.Listed
	for _, info := range all.Tables {
		id := catalog.Identifier{Namespace: namespace, Name: info.Name}
		tables = append(tables, catalog.Listed{Identifier: id, Unsupported: info.unsupported()})
	}
	return catalog.VisitNamespace(namespace, tables, err, visit)
}

// list gathers all pages.
func (c *Catalog) list(ctx context.Context, path string, query url.Values) (listing, error) {
	query.Set("catalog_name", c.name)
	query.Set("max_results", "0") // The server chooses the size of a page.
	var all listing
	for {
		var page listing
		if err := c.api.Get(ctx, path, query, &page); err != nil {
			return all, err
		}
		all.Schemas = append(all.Schemas, page.Schemas...)
		all.Tables = append(all.Tables, page.Tables...)
		if page.Next == "" || page.Next == query.Get("page_token") {
			return all, nil
		}
		query.Set("page_token", page.Next)
	}
}
