// Package glue is the AWS Glue Data Catalog.
package glue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/pointer"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// Catalog is the Glue catalog of one account and region.
type Catalog struct {
	client      *glue.Client
	id          *string
	skipArchive bool
	// locks is nil unless the writers use a lock table.
	locks *lockTable
}

// Open reads the configuration, and does not connect yet.
func Open(ctx context.Context, config catalog.Config) (*Catalog, error) {
	if config.Enabled("glue.lakeformation-enabled") {
		return nil, failure.Refusef("Lake Formation's credentials are not supported; " +
			"if your own may be used, set glue.lakeformation-enabled to false")
	}
	settings, err := catalog.LoadAWS(ctx, config, "glue")
	if err != nil {
		return nil, err
	}
	if settings.Region == "" {
		return nil, failure.Usagef("it has no AWS region; set glue.region or AWS_REGION")
	}
	c := &Catalog{skipArchive: !strings.EqualFold(config["glue.skip-archive"], "false")}
	c.locks, err = openLockTable(config, settings)
	if err != nil {
		return nil, err
	}
	if id := config["glue.id"]; id != "" {
		c.id = &id
	}
	c.client = glue.NewFromConfig(settings, func(options *glue.Options) {
		if endpoint := config["glue.endpoint"]; endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
		if client, ok := options.HTTPClient.(*awshttp.BuildableClient); ok {
			options.HTTPClient = client.WithTimeout(catalog.RequestTimeout)
		}
	})
	return c, nil
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errorCode(err) == "":
		return fmt.Errorf("cannot reach Glue: %w; check the endpoint, the region and that there are credentials", err)
	}
	return fmt.Errorf("%w; check the AWS credentials and what they may do in Glue", err)
}

func (c *Catalog) get(ctx context.Context, id catalog.Identifier) (*types.Table, error) {
	reply, err := c.client.GetTable(ctx,
		&glue.GetTableInput{CatalogId: c.id, DatabaseName: aws.String(id.Database()), Name: &id.Name})
	if errorCode(err) == "EntityNotFoundException" || err == nil && reply.Table == nil {
		return nil, id.Missing()
	}
	if err != nil {
		return nil, explain(err)
	}
	return reply.Table, nil
}

func (c *Catalog) Current(ctx context.Context, id catalog.Identifier) (string, error) {
	table, err := c.get(ctx, id)
	if err != nil {
		return "", err
	}
	return pointer.FileIn(id, table.Parameters)
}

func (c *Catalog) Swap(ctx context.Context, id catalog.Identifier, m pointer.Move) error {
	return c.locks.hold(ctx, id, func(ctx context.Context) error { return c.swap(ctx, id, m) })
}

func (c *Catalog) swap(ctx context.Context, id catalog.Identifier, m pointer.Move) error {
	table, err := c.get(ctx, id)
	switch {
	case m.From == "" && errors.Is(err, fs.ErrNotExist):
		table = &types.Table{TableType: aws.String(pointer.ExternalTable)}
	case err != nil:
		return err
	case m.From == "" || table.Parameters[pointer.Parameter] != m.From:
		return entry.ErrStale
	case table.VersionId == nil:
		return failure.Refusef("Glue gives %s no version id, so a commit could overwrite another writer's", id)
	}
	input, err := tableInput(id, table, m)
	if err != nil {
		return err
	}
	if database := aws.String(id.Database()); m.From == "" {
		_, err = c.client.CreateTable(ctx,
			&glue.CreateTableInput{CatalogId: c.id, DatabaseName: database, TableInput: input}, resendOnlyIfThrottled)
	} else {
		_, err = c.client.UpdateTable(ctx, &glue.UpdateTableInput{
			CatalogId:    c.id,
			DatabaseName: database,
			TableInput:   input,
			VersionId:    table.VersionId,
			SkipArchive:  &c.skipArchive,
		}, resendOnlyIfThrottled)
	}
	switch errorCode(err) {
	case "ConcurrentModificationException", "AlreadyExistsException":
		return entry.ErrStale
	case "AccessDeniedException", "InvalidInputException", "ValidationException":
		return explain(err)
	}
	return entry.Uncertain(explain(err))
}

// resendOnlyIfThrottled is for commits. After any other failure the first request may still land,
// and a refusal of the second would hide that.
func resendOnlyIfThrottled(options *glue.Options) {
	options.Retryer = throttleRetryer{options.Retryer.(aws.RetryerV2)}
}

type throttleRetryer struct{ aws.RetryerV2 }

func (throttleRetryer) IsErrorRetryable(err error) bool {
	_, throttled := retry.DefaultThrottleErrorCodes[errorCode(err)]
	return throttled
}

// tableInput repeats what the table has, because an update replaces all of it.
func tableInput(id catalog.Identifier, table *types.Table, m pointer.Move) (*types.TableInput, error) {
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
		Parameters:        m.Parameters(table.Parameters),
	}
	if !m.ChangesColumns() {
		return input, nil
	}
	next, err := m.Next()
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
		column.Type = aws.String(pointer.HiveType(&field.Type))
		column.Parameters = catalog.Merged(column.Parameters, map[string]string{
			"iceberg.field.id":       strconv.Itoa(int(field.ID)),
			"iceberg.field.optional": strconv.FormatBool(!field.Required),
			"iceberg.field.current":  "true",
		})
		input.StorageDescriptor.Columns = append(input.StorageDescriptor.Columns, column)
	}
	return input, nil
}

func (c *Catalog) NamespaceDir(ctx context.Context, id catalog.Identifier) (recorded, name string, err error) {
	reply, err := c.client.GetDatabase(ctx, &glue.GetDatabaseInput{CatalogId: c.id, Name: aws.String(id.Database())})
	if errorCode(err) == "EntityNotFoundException" || err == nil && reply.Database == nil {
		return "", "", id.NoNamespace()
	}
	if err != nil {
		return "", "", explain(err)
	}
	return aws.ToString(reply.Database.LocationUri), id.Database() + ".db", nil
}
