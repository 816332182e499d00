package rest

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/desilt/desilt/internal/catalog"
)

type listing struct {
	Next        string `json:"next-page-token"`
	Namespaces  [][]string
	Identifiers []catalog.Identifier
}

// list gathers all pages. What does not exist is empty.
func (c *Catalog) list(ctx context.Context, path string, query url.Values) (all listing, err error) {
	for {
		var page listing
		err := c.get(ctx, path, query, &page)
		if statusOf(err) == http.StatusNotFound {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		all.Namespaces = append(all.Namespaces, page.Namespaces...)
		all.Identifiers = append(all.Identifiers, page.Identifiers...)
		if page.Next == "" || page.Next == query.Get("pageToken") {
			return all, nil
		}
		query.Set("pageToken", page.Next)
	}
}

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(context.Context, catalog.Identifier) (*catalog.Record, error) {
	return &catalog.Record{Format: catalog.Iceberg}, nil
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	if len(namespace) > 0 {
		return c.listNamespace(ctx, namespace, visit)
	}
	top, err := c.list(ctx, c.namespacesPath(), url.Values{})
	if err != nil {
		return err
	}
	return c.listChildren(ctx, nil, top.Namespaces, visit)
}

func (c *Catalog) listNamespace(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	inside, tablesErr := c.list(ctx, c.tablesPath(namespace), url.Values{})
	var tables []catalog.Listed
	for _, id := range inside.Identifiers {
		tables = append(tables, catalog.Listed{Identifier: id})
	}
	// The right to list tables and the right to list namespaces are granted apart.
	below, err := c.list(ctx, c.namespacesPath(), url.Values{"parent": {strings.Join(namespace, c.separator())}})
	if statusOf(err) == http.StatusBadRequest {
		err = nil // The catalog has only one level.
	}
	if err := catalog.VisitNamespace(namespace, tables, cmp.Or(tablesErr, err), visit); err != nil {
		return err
	}
	return c.listChildren(ctx, namespace, below.Namespaces, visit)
}

func (c *Catalog) listChildren(
	ctx context.Context, parent []string, children [][]string, visit func(catalog.Listed) error,
) error {
	for _, child := range children {
		// Some servers ignore the parent, and answer with the top level again.
		if len(child) <= len(parent) {
			continue
		}
		if err := c.listNamespace(ctx, child, visit); err != nil {
			return err
		}
	}
	return nil
}
