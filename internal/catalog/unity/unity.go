// Package unity is Unity Catalog, in Databricks or as the open-source server.
package unity

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/rest"
	"github.com/desilt/desilt/internal/table/ownership"
)

const apiPath = "/api/2.1/unity-catalog"

// Catalog is one of a server's catalogs: the first part of a three-part name.
type Catalog struct {
	api  *rest.API
	name string
	// borrows is false if the user's own credentials reach the files.
	borrows bool
}

// Open reads the configuration, and does not connect yet.
func Open(ctx context.Context, name string, config catalog.Config) (*Catalog, error) {
	server := strings.TrimSuffix(strings.TrimRight(config["uri"], "/"), apiPath)
	databricksTokens := catalog.Config{"oauth2-server-uri": server + "/oidc/v1/token", "scope": "all-apis"}
	settings := catalog.Merged(databricksTokens, config, catalog.Config{"uri": server})
	api, err := rest.NewAPI(ctx, settings, apiPath+"/", "Unity Catalog")
	if err != nil {
		return nil, err
	}
	return &Catalog{
		api:     api,
		name:    cmp.Or(config["warehouse"], name),
		borrows: !strings.EqualFold(config["unity.temporary-credentials"], "false"),
	}, nil
}

type tableInfo struct {
	Name     string `json:"name"`
	ID       string `json:"table_id"`
	Type     string `json:"table_type"`
	Format   string `json:"data_source_format"`
	Location string `json:"storage_location"`
}

var formats = map[string]catalog.Format{"DELTA": catalog.Delta, "PARQUET": catalog.Parquet, "ORC": catalog.ORC}

func (t *tableInfo) unsupported() string {
	switch {
	case t.Location == "" && strings.HasSuffix(t.Type, "VIEW"):
		return catalog.IsView
	case t.Format == "ICEBERG":
		return "it is an Iceberg table; reach it through the server's Iceberg endpoint, as a catalog of type rest"
	case formats[t.Format] == "":
		return fmt.Sprintf("it is stored as %s, not as Delta, Parquet or ORC", cmp.Or(t.Format, "an unnamed format"))
	case t.Location == "":
		return "the catalog gives it no location"
	}
	return ""
}

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(ctx context.Context, id catalog.Identifier) (*catalog.Record, error) {
	if len(id.Namespace) != 1 {
		return nil, id.Missing()
	}
	var info tableInfo
	err := c.api.Get(ctx, "tables/"+url.PathEscape(c.name+"."+id.String()), nil, &info)
	if rest.Status(err) == http.StatusNotFound {
		return nil, id.Missing()
	}
	if err != nil {
		return nil, err
	}
	record := &catalog.Record{Format: formats[info.Format], Unsupported: info.unsupported(), Location: info.Location}
	// Only an external table is left to others. New types of table are so refused too.
	external := info.Type == "EXTERNAL"
	if !external {
		record.Registration = ownership.Registration{Keeper: "Unity Catalog (its type is " + info.Type + ")"}
	}
	if c.borrows && inBucket(info.Location) {
		record.Credentials = func(ctx context.Context) (catalog.Credentials, error) {
			return c.credentials(ctx, &info, external)
		}
	}
	return record, nil
}
