package hive

import (
	"context"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/metastore"
)

// How many tables, or partitions, one request asks for.
const (
	tableBatch     = 100
	partitionBatch = 300
)

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(ctx context.Context, id catalog.Identifier) (*catalog.Record, error) {
	var table *hms.Table
	err := c.session(ctx, func(client thriftClient) (err error) {
		table, err = getTable(ctx, client, id)
		return err
	})
	if err != nil {
		return nil, err
	}
	readPartitions := func(ctx context.Context) ([]metastore.Partition, error) { return c.partitions(ctx, id) }
	return sharedModel(table).Record(readPartitions), nil
}

func (c *Catalog) partitions(ctx context.Context, id catalog.Identifier) ([]metastore.Partition, error) {
	var found []metastore.Partition
	err := c.session(ctx, func(client thriftClient) error {
		const all = -1
		names, err := client.GetPartitionNames(ctx, id.Database(), id.Name, all)
		if err != nil {
			return explain(err)
		}
		for batch := range slices.Chunk(names, partitionBatch) {
			partitions, err := client.GetPartitionsByNames(ctx, id.Database(), id.Name, batch)
			if err != nil {
				return explain(err)
			}
			for _, partition := range partitions {
				found = append(found, metastore.Partition{Values: partition.Values, Storage: storage(partition.Sd)})
			}
		}
		return nil
	})
	return found, err
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	var databases []string
	err := c.session(ctx, func(client thriftClient) (err error) {
		databases, err = client.GetAllDatabases(ctx)
		return explain(err)
	})
	if err != nil {
		return err
	}
	for _, database := range databases {
		if len(namespace) > 0 && !strings.EqualFold(database, strings.Join(namespace, ".")) {
			continue
		}
		tables, err := c.tables(ctx, database)
		if err := catalog.VisitNamespace([]string{database}, tables, err, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) tables(ctx context.Context, database string) ([]catalog.Listed, error) {
	var found []catalog.Listed
	err := c.session(ctx, func(client thriftClient) error {
		names, err := client.GetAllTables(ctx, database)
		if err != nil {
			return explain(err)
		}
		for batch := range slices.Chunk(names, tableBatch) {
			request := &hms.GetTablesRequest{DbName: database, TblNames: batch, Capabilities: capabilities}
			reply, err := client.GetTableObjectsByNameReq(ctx, request)
			if err != nil {
				return explain(err)
			}
			for _, table := range reply.Tables {
				found = append(found, sharedModel(table).Listed(database, table.TableName))
			}
		}
		return nil
	})
	return found, err
}

func sharedModel(table *hms.Table) *metastore.Table {
	model := &metastore.Table{Type: table.TableType, Parameters: table.Parameters, Storage: storage(table.Sd)}
	for _, key := range table.PartitionKeys {
		model.PartitionKeys = append(model.PartitionKeys, key.Name)
	}
	return model
}

func storage(descriptor *hms.StorageDescriptor) metastore.Storage {
	if descriptor == nil {
		return metastore.Storage{}
	}
	s := metastore.Storage{
		Location: descriptor.Location, InputFormat: descriptor.InputFormat, Buckets: descriptor.NumBuckets,
	}
	if descriptor.SerdeInfo != nil {
		s.SerdeParameters = descriptor.SerdeInfo.Parameters
	}
	return s
}
