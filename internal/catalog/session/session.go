// Package session is a catalog of a Spark session. The Python package answers for it on loopback while a command runs.
package session

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/metastore"
	"github.com/desilt/desilt/internal/catalog/rest"
)

// These properties have names of their own, since the user may have configured a catalog of the same name.
const (
	uriProperty   = "session.uri"
	tokenProperty = "session.token"
)

// Catalog is one of the session's catalogs.
type Catalog struct {
	api    *rest.API
	name   string
	config catalog.Config
}

// Answers reports whether a session answers for the catalog with this configuration.
func Answers(config catalog.Config) bool { return config[uriProperty] != "" }

// Open does not connect yet.
func Open(ctx context.Context, name string, config catalog.Config) (*Catalog, error) {
	settings := catalog.Config{"uri": config[uriProperty], "token": config[tokenProperty]}
	api, err := rest.NewAPI(ctx, settings, "/", "a Spark session")
	if err != nil {
		return nil, err
	}
	return &Catalog{api: api, name: name, config: config}, nil
}

// description is what Spark's DESCRIBE says of a table.
type description struct {
	// Type is such as MANAGED, EXTERNAL or VIEW.
	Type          string            `json:"type"`
	Location      string            `json:"location"`
	InputFormat   string            `json:"input_format"`
	Buckets       int32             `json:"buckets"`
	PartitionKeys []string          `json:"partition_keys"`
	Parameters    map[string]string `json:"parameters"`
	// Iceberg, for such a table, has the properties of the catalog that takes its commits.
	Iceberg catalog.Config `json:"iceberg"`
}

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(ctx context.Context, id catalog.Identifier) (*catalog.Record, error) {
	name := c.query(id.Namespace)
	name.Add("part", id.Name)
	var found description
	err := c.api.Get(ctx, "table", name, &found)
	switch {
	case rest.Status(err) == http.StatusNotFound:
		return nil, id.Missing()
	case err != nil:
		return nil, err
	case found.Location == "" && strings.HasSuffix(found.Type, "VIEW"):
		return &catalog.Record{Unsupported: catalog.IsView}, nil
	case found.Iceberg["type"] == "hadoop":
		return &catalog.Record{Format: catalog.Iceberg, Location: found.Location, InFolder: true}, nil
	case found.Iceberg != nil:
		return &catalog.Record{Format: catalog.Iceberg, Through: c.icebergConfig(found.Iceberg)}, nil
	}
	storage := metastore.Storage{Location: found.Location, InputFormat: found.InputFormat, Buckets: found.Buckets}
	table := metastore.Table{Parameters: found.Parameters, PartitionKeys: found.PartitionKeys, Storage: storage}
	record := table.Record(func(ctx context.Context) ([]metastore.Partition, error) {
		var partitions []metastore.Partition
		err := c.api.Get(ctx, "partitions", name, &partitions)
		return partitions, err
	})
	if !c.isMetastore() && found.Type != "EXTERNAL" {
		record.Registration.Keeper = "the catalog " + c.name + " (its type is " + found.Type + ")"
	}
	return record, nil
}

// isMetastore reports whether MANAGED means only that DROP TABLE deletes the files. In other catalogs,
// such as Unity's on Databricks, the catalog owns such a table's upkeep.
func (c *Catalog) isMetastore() bool {
	return strings.EqualFold(c.name, "spark_catalog") || strings.EqualFold(c.name, "hive_metastore")
}

// icebergConfig lays the user's own properties over Spark's.
func (c *Catalog) icebergConfig(fromSpark catalog.Config) catalog.Config {
	config := catalog.Merged(fromSpark, c.config)
	delete(config, uriProperty)
	delete(config, tokenProperty)
	return config
}

// query names a namespace, part by part.
func (c *Catalog) query(namespace []string) url.Values {
	return url.Values{"part": append([]string{c.name}, namespace...)}
}
