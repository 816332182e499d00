// Package metastore reads the table model that the Hive metastore and Glue share.
package metastore

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/pointer"
	"github.com/desilt/desilt/internal/table/ownership"
)

// Table holds the fields that tell what a table is.
type Table struct {
	// Type is such as EXTERNAL_TABLE or VIRTUAL_VIEW.
	Type          string
	Parameters    map[string]string
	PartitionKeys []string
	Storage
}

// Storage is the storage descriptor of a table or a partition.
type Storage struct {
	Location        string
	InputFormat     string
	SerdeParameters map[string]string
	Buckets         int32
}

// Partition is a partition as the metastore has it.
type Partition struct {
	Values []string
	Storage
}

// Hudi's and other formats' classes end in similar names, so only whole names count.
var formatByInputClass = map[string]catalog.Format{
	"org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat": catalog.Parquet,
	"parquet.hive.DeprecatedParquetInputFormat":                     catalog.Parquet,
	"org.apache.hadoop.hive.ql.io.orc.OrcInputFormat":               catalog.ORC,
}

var formatByProvider = map[string]catalog.Format{
	"delta": catalog.Delta, "parquet": catalog.Parquet, "orc": catalog.ORC,
	"org.apache.spark.sql.parquet": catalog.Parquet, "org.apache.spark.sql.hive.orc": catalog.ORC,
}

const deltaHandler = "io.delta.hive.DeltaStorageHandler"

// Record describes the table. It keeps readPartitions for when the partitions are needed.
func (t *Table) Record(readPartitions func(context.Context) ([]Partition, error)) *catalog.Record {
	format, unsupported := t.format()
	record := &catalog.Record{Format: format, Unsupported: unsupported, Location: t.location()}
	switch {
	case format == catalog.Iceberg || unsupported != "":
		return record
	case record.Location == "":
		record.Unsupported = "the catalog gives it no location"
		return record
	case format == catalog.Delta:
		return record
	}
	sparkBuckets, _ := strconv.Atoi(t.parameter("spark.sql.sources.schema.numBuckets"))
	record.Registration = ownership.Registration{
		Transactional: t.parameter("transactional") == "true" || t.Type == "GOVERNED",
		Bucketed:      t.Buckets > 0 || sparkBuckets > 0,
		KnowsBuckets:  true,
	}
	if t.tracksPartitions() {
		record.Partitions = func(ctx context.Context) ([]catalog.Partition, error) {
			partitions, err := readPartitions(ctx)
			return t.named(partitions), err
		}
	}
	return record
}

// Listed describes the table for a listing.
func (t *Table) Listed(database, name string) catalog.Listed {
	id := catalog.Identifier{Namespace: []string{database}, Name: name}
	return catalog.Listed{Identifier: id, Unsupported: t.Record(nil).Unsupported}
}

func (t *Table) format() (format catalog.Format, unsupported string) {
	provider := t.provider()
	handler := identifier.Lookup(t.Parameters, "storage_handler")
	tableType := t.parameter("table_type")
	switch {
	case pointer.IsIceberg(t.Parameters):
		return catalog.Iceberg, ""
	case strings.HasSuffix(t.Type, "_VIEW"):
		return "", catalog.IsView
	case strings.HasSuffix(t.InputFormat, ".SymlinkTextInputFormat"):
		return "", "it reads another table's files through a generated manifest; name that table"
	case tableType == "delta" || handler == deltaHandler:
		return catalog.Delta, ""
	case tableType == "iceberg":
		return "", "it is marked as Iceberg, but the catalog points to no metadata file"
	case provider != "":
		format = formatByProvider[provider]
	case handler == "" && (tableType == "" || tableType == "hive"):
		format = formatByInputClass[t.InputFormat]
	}
	if format == "" {
		kind := cmp.Or(provider, tableType, handler, t.InputFormat, "an unnamed format")
		return "", fmt.Sprintf("it is stored as %s, not as Delta, Iceberg, Parquet or ORC", kind)
	}
	return format, ""
}

// provider is the data source of a table that Spark or Trino registered in Spark's way, or "".
func (t *Table) provider() string {
	provider := t.parameter("spark.sql.sources.provider")
	if provider == "hive" {
		return ""
	}
	return provider
}

// location prefers the path that Spark and Trino read. Beside it, Spark may leave a placeholder as the location.
func (t *Table) location() string {
	if t.provider() == "" {
		return t.Location
	}
	return cmp.Or(identifier.Lookup(t.SerdeParameters, "path"), t.Location)
}

// tracksPartitions is false if readers find the partitions in the store, as with Athena's partition projection.
func (t *Table) tracksPartitions() bool {
	if len(t.PartitionKeys) == 0 || t.parameter("projection.enabled") == "true" {
		return false
	}
	return t.provider() == "" || t.parameter("spark.sql.partitionProvider") == "catalog"
}

func (t *Table) named(partitions []Partition) []catalog.Partition {
	var named []catalog.Partition
	for _, partition := range partitions {
		var levels []string
		for i := range min(len(t.PartitionKeys), len(partition.Values)) {
			levels = append(levels, hivepath.Escape(t.PartitionKeys[i])+"="+hivepath.Escape(partition.Values[i]))
		}
		if partition.Location != "" {
			named = append(named, catalog.Partition{
				Name: strings.Join(levels, "/"), Location: partition.Location, Bucketed: partition.Buckets > 0,
			})
		}
	}
	return named
}

// parameter returns a table's parameter in lower case.
func (t *Table) parameter(key string) string {
	return strings.ToLower(identifier.Lookup(t.Parameters, key))
}
