package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/desilt/desilt/internal/base/failure"
)

type glueCatalog struct {
	client      *glue.Client
	id          *string
	skipArchive bool
}

func openGlue(ctx context.Context, config Config) (*glueCatalog, error) {
	settings, err := loadAWS(ctx, config, "glue")
	if err != nil {
		return nil, err
	}
	if settings.Region == "" {
		return nil, failure.Usagef("it has no AWS region; set glue.region or AWS_REGION")
	}
	c := &glueCatalog{skipArchive: !strings.EqualFold(config["glue.skip-archive"], "false")}
	if id := config["glue.id"]; id != "" {
		c.id = &id
	}
	c.client = glue.NewFromConfig(settings, func(options *glue.Options) {
		if endpoint := config["glue.endpoint"]; endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
		if client, ok := options.HTTPClient.(*awshttp.BuildableClient); ok {
			options.HTTPClient = client.WithTimeout(requestTimeout)
		}
	})
	return c, nil
}

func glueCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func explainGlue(err error) error {
	switch {
	case err == nil:
		return nil
	case glueCode(err) == "":
		return fmt.Errorf("cannot reach Glue: %w; check the endpoint, the region and that there are credentials", err)
	}
	return fmt.Errorf("%w; check the AWS credentials and what they may do in Glue", err)
}

func (c *glueCatalog) get(ctx context.Context, id Identifier) (*types.Table, error) {
	reply, err := c.client.GetTable(ctx,
		&glue.GetTableInput{CatalogId: c.id, DatabaseName: aws.String(id.namespace()), Name: &id.Name})
	if glueCode(err) == "EntityNotFoundException" || err == nil && reply.Table == nil {
		return nil, id.missing()
	}
	if err != nil {
		return nil, explainGlue(err)
	}
	return reply.Table, nil
}

func (c *glueCatalog) current(ctx context.Context, id Identifier) (string, error) {
	table, err := c.get(ctx, id)
	if err != nil {
		return "", err
	}
	return pointerIn(id, table.Parameters)
}

func (c *glueCatalog) swap(ctx context.Context, id Identifier, m move) error {
	table, err := c.get(ctx, id)
	switch {
	case m.from == "" && errors.Is(err, fs.ErrNotExist):
		table = &types.Table{TableType: aws.String(externalTable)}
	case err != nil:
		return err
	case m.from == "" || table.Parameters[pointerParameter] != m.from:
		return ErrStale
	case table.VersionId == nil:
		return failure.Refusef("Glue gives %s no version id, so a commit could overwrite another writer's", id)
	}
	input, err := glueInput(id, table, m)
	if err != nil {
		return err
	}
	if database := aws.String(id.namespace()); m.from == "" {
		_, err = c.client.CreateTable(ctx,
			&glue.CreateTableInput{CatalogId: c.id, DatabaseName: database, TableInput: input})
	} else {
		_, err = c.client.UpdateTable(ctx, &glue.UpdateTableInput{
			CatalogId:    c.id,
			DatabaseName: database,
			TableInput:   input,
			VersionId:    table.VersionId,
			SkipArchive:  &c.skipArchive,
		})
	}
	switch glueCode(err) {
	case "ConcurrentModificationException", "AlreadyExistsException":
		return ErrStale
	case "AccessDeniedException", "InvalidInputException", "ValidationException":
		return explainGlue(err)
	}
	return uncertain(explainGlue(err))
}

// glueInput repeats what the table has, because an update replaces all of it.
func glueInput(id Identifier, table *types.Table, m move) (*types.TableInput, error) {
	input := &types.TableInput{
		Name:              &id.Name,
		Description:       table.Description,
		Owner:             table.Owner,
		Retention:         table.Retention,
		TableType:         table.TableType,
		StorageDescriptor: table.StorageDescriptor,
		PartitionKeys:     table.PartitionKeys,
		LastAccessTime:    table.LastAccessTime,
		LastAnalyzedTime:  table.LastAnalyzedTime,
		Parameters:        m.parameters(table.Parameters),
	}
	if !m.changesColumns() {
		return input, nil
	}
	next, err := m.next()
	if err != nil {
		return nil, err
	}
	if input.StorageDescriptor == nil {
		input.StorageDescriptor = &types.StorageDescriptor{Location: &next.Location}
	}
	before := map[string]types.Column{}
	for _, column := range input.StorageDescriptor.Columns {
		before[strings.ToLower(aws.ToString(column.Name))] = column
	}
	input.StorageDescriptor.Columns = nil
	for _, field := range next.Schema.Columns {
		column := before[strings.ToLower(field.Name)]
		column.Name = &field.Name
		column.Type = aws.String(hiveType(&field.Type))
		column.Parameters = merged(column.Parameters, map[string]string{
			"iceberg.field.id":       strconv.Itoa(int(field.ID)),
			"iceberg.field.optional": strconv.FormatBool(!field.Required),
			"iceberg.field.current":  "true",
		})
		input.StorageDescriptor.Columns = append(input.StorageDescriptor.Columns, column)
	}
	return input, nil
}

func (c *glueCatalog) namespaceDir(ctx context.Context, id Identifier) (recorded, name string, err error) {
	reply, err := c.client.GetDatabase(ctx, &glue.GetDatabaseInput{CatalogId: c.id, Name: aws.String(id.namespace())})
	if glueCode(err) == "EntityNotFoundException" || err == nil && reply.Database == nil {
		return "", "", id.noNamespace()
	}
	if err != nil {
		return "", "", explainGlue(err)
	}
	return aws.ToString(reply.Database.LocationUri), id.namespace() + ".db", nil
}

func (c *glueCatalog) List(ctx context.Context, namespace []string, visit func(Identifier) error) error {
	if len(namespace) > 0 {
		return c.listDatabase(ctx, strings.Join(namespace, "."), visit)
	}
	for pages := glue.NewGetDatabasesPaginator(c.client, &glue.GetDatabasesInput{CatalogId: c.id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return explainGlue(err)
		}
		for _, database := range page.DatabaseList {
			if err := c.listDatabase(ctx, aws.ToString(database.Name), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *glueCatalog) listDatabase(ctx context.Context, database string, visit func(Identifier) error) error {
	for pages := glue.NewGetTablesPaginator(c.client, &glue.GetTablesInput{CatalogId: c.id, DatabaseName: &database}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if glueCode(err) == "EntityNotFoundException" {
			return nil
		}
		if err != nil {
			return explainGlue(err)
		}
		for _, table := range page.TableList {
			if !isIceberg(table.Parameters) {
				continue
			}
			if err := visit(Identifier{[]string{database}, aws.ToString(table.Name)}); err != nil {
				return err
			}
		}
	}
	return nil
}
