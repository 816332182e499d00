package glue

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/metastore"
)

// Describe implements catalog.Catalog.
func (c *Catalog) Describe(ctx context.Context, id catalog.Identifier) (*catalog.Record, error) {
	table, err := c.get(ctx, id)
	if err != nil {
		return nil, err
	}
	readPartitions := func(ctx context.Context) ([]metastore.Partition, error) { return c.partitions(ctx, id) }
	return sharedModel(table).Record(readPartitions), nil
}

func (c *Catalog) partitions(ctx context.Context, id catalog.Identifier) ([]metastore.Partition, error) {
	var found []metastore.Partition
	pages := glue.NewGetPartitionsPaginator(c.client, &glue.GetPartitionsInput{
		CatalogId:           c.id,
		DatabaseName:        aws.String(id.Database()),
		TableName:           &id.Name,
		ExcludeColumnSchema: aws.Bool(true),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(err)
		}
		for _, p := range page.Partitions {
			found = append(found, metastore.Partition{Values: p.Values, Storage: storage(p.StorageDescriptor)})
		}
	}
	return found, nil
}

// List implements catalog.Catalog.
func (c *Catalog) List(ctx context.Context, namespace []string, visit func(catalog.Listed) error) error {
	databases := []string{strings.Join(namespace, ".")}
	if len(namespace) == 0 {
		var err error
		databases, err = c.databases(ctx)
		if err != nil {
			return err
		}
	}
	for _, database := range databases {
		tables, err := c.tables(ctx, database)
		if err := catalog.VisitNamespace([]string{database}, tables, err, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) databases(ctx context.Context) ([]string, error) {
	var names []string
	pages := glue.NewGetDatabasesPaginator(c.client, &glue.GetDatabasesInput{CatalogId: c.id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(err)
		}
		for _, database := range page.DatabaseList {
			names = append(names, aws.ToString(database.Name))
		}
	}
	return names, nil
}

func (c *Catalog) tables(ctx context.Context, database string) ([]catalog.Listed, error) {
	var found []catalog.Listed
	pages := glue.NewGetTablesPaginator(c.client, &glue.GetTablesInput{CatalogId: c.id, DatabaseName: &database})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if errorCode(err) == "EntityNotFoundException" {
			break
		}
		if err != nil {
			return found, explain(err)
		}
		for _, table := range page.TableList {
			found = append(found, sharedModel(&table).Listed(database, aws.ToString(table.Name)))
		}
	}
	return found, nil
}

func sharedModel(table *types.Table) *metastore.Table {
	model := &metastore.Table{
		Type: aws.ToString(table.TableType), Parameters: table.Parameters, Storage: storage(table.StorageDescriptor),
	}
	for _, key := range table.PartitionKeys {
		model.PartitionKeys = append(model.PartitionKeys, aws.ToString(key.Name))
	}
	return model
}

func storage(descriptor *types.StorageDescriptor) metastore.Storage {
	if descriptor == nil {
		return metastore.Storage{}
	}
	s := metastore.Storage{
		Location:    aws.ToString(descriptor.Location),
		InputFormat: aws.ToString(descriptor.InputFormat),
		Buckets:     descriptor.NumberOfBuckets,
	}
	if descriptor.SerdeInfo != nil {
		s.SerdeParameters = descriptor.SerdeInfo.Parameters
	}
	return s
}
