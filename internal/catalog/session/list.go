package session

import (
	"context"
	"net/http"
	"slices"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/rest"
)

// listing is what lies directly in a namespace.
type listing struct {
	Tables     []string   `json:"tables"`
	Namespaces [][]string `json:"namespaces"`
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	var inside listing
	err := c.api.Get(ctx, "namespace", c.query(namespace), &inside)
	if rest.Status(err) == http.StatusNotFound {
		return nil
	}
	if err != nil && len(namespace) == 0 {
		return err
	}
	var tables []catalog.Listed
	for _, name := range inside.Tables {
		id := catalog.Identifier{Namespace: slices.Clip(namespace), Name: name}
		tables = append(tables, catalog.Listed{Identifier: id})
	}
	if err := catalog.VisitNamespace(namespace, tables, err, visit); err != nil {
		return err
	}
	for _, child := range inside.Namespaces {
		if err := c.List(ctx, child, visit); err != nil {
			return err
		}
	}
	return nil
}
