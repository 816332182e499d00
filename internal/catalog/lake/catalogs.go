package lake

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/glue"
	"github.com/desilt/desilt/internal/catalog/hive"
	"github.com/desilt/desilt/internal/catalog/pointer"
	"github.com/desilt/desilt/internal/catalog/rest"
	"github.com/desilt/desilt/internal/catalog/session"
	"github.com/desilt/desilt/internal/catalog/sql"
	"github.com/desilt/desilt/internal/catalog/unity"
)

// Connections and tokens are shared by all the tables of a catalog.
var openCatalogs = memo.New[string, catalog.Catalog](0)

// kindOfScheme says what a catalog without a type is.
var kindOfScheme = map[string]string{
	"http": "rest", "https": "rest", "thrift": "hive",
	"sqlite": "sql", "postgresql": "sql", "postgres": "sql", "mysql": "sql",
}

// openCatalog returns the catalog with this name and configuration.
func openCatalog(ctx context.Context, name string, config catalog.Config) (catalog.Catalog, error) {
	return openCatalogs.Get(ctx, fmt.Sprintf("%q %q", name, config), func() (catalog.Catalog, int64, error) {
		c, err := newCatalog(ctx, name, config)
		if err != nil {
			return nil, 0, fmt.Errorf("catalog %s: %w", name, err)
		}
		return c, 0, nil
	})
}

func newCatalog(ctx context.Context, name string, config catalog.Config) (catalog.Catalog, error) {
	if session.Answers(config) {
		return session.Open(ctx, name, config)
	}
	scheme, _, _ := strings.Cut(config["uri"], ":")
	scheme, _, _ = strings.Cut(scheme, "+")
	var pointers pointer.Registry
	var err error
	switch kind := cmp.Or(strings.ToLower(config["type"]), kindOfScheme[scheme]); kind {
	case "rest":
		return rest.Open(ctx, config)
	case "unity":
		return unity.Open(ctx, name, config)
	case "glue":
		pointers, err = glue.Open(ctx, config)
	case "hive":
		pointers, err = hive.Open(config)
	case "sql":
		pointers, err = sql.Open(name, config)
	case "":
		err = failure.Usagef("its kind is unknown; set its type to rest, glue, sql, hive or unity, and its uri")
	default:
		err = failure.Refusef("catalogs of type %q are not supported, only rest, glue, sql, hive and unity", kind)
	}
	return pointer.New(pointers, name, config), err
}
