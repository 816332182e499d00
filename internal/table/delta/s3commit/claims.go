package s3commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/dynamo"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/store/s3"
)

// claimLifetime is Spark's default.
const claimLifetime = 24 * time.Hour

// claims is the DynamoDB table of S3DynamoDBLogStore, for one Delta table.
type claims struct {
	client *dynamodb.Client
	table  string
	// tablePaths are all the spellings of the location. Each writer keys its claims
	// by the one that it was given, so ours are made under every one at once.
	tablePaths []string
}

type claim struct{ tablePath, fileName, tempPath string }

type item = map[string]types.AttributeValue

func openClaims(ctx context.Context, location, table string, settings object.Settings) (*claims, error) {
	cfg, err := s3.Config(ctx, settings)
	if err != nil {
		return nil, err
	}
	c := &claims{table: table, client: dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) {
		if endpoint := settings.Get("AWS_ENDPOINT_URL_DYNAMODB", "dynamodb.endpoint"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if region := settings.Get("AWS_REGION_DYNAMODB", "dynamodb.region"); region != "" {
			o.Region = region
		}
	})}
	for _, scheme := range []string{"s3", "s3a", "s3n"} {
		c.tablePaths = append(c.tablePaths, scheme+strings.TrimPrefix(store.Canonical(location), "s3"))
	}
	return c, nil
}

func textOf(value types.AttributeValue) string {
	if s, ok := value.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func (c claim) item(tablePath string, complete bool) item {
	fields := item{
		"tablePath": dynamo.Text(tablePath),
		"fileName":  dynamo.Text(c.fileName),
		"tempPath":  dynamo.Text(c.tempPath),
		"complete":  dynamo.Text(strconv.FormatBool(complete)),
	}
	if complete {
		fields["expireTime"] = &types.AttributeValueMemberN{
			Value: strconv.FormatInt(time.Now().Add(claimLifetime).Unix(), 10),
		}
	}
	return fields
}

// make returns fs.ErrExist if the version is claimed already.
func (cs *claims) make(ctx context.Context, c claim) error {
	var puts []types.TransactWriteItem
	for _, tablePath := range cs.tablePaths {
		puts = append(puts, types.TransactWriteItem{Put: &types.Put{
			TableName: &cs.table, Item: c.item(tablePath, false), ConditionExpression: new("attribute_not_exists(fileName)"),
		}})
	}
	_, err := cs.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: puts})
	taken := func(r types.CancellationReason) bool { return aws.ToString(r.Code) == "ConditionalCheckFailed" }
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	if ok && slices.ContainsFunc(cancelled.CancellationReasons, taken) {
		return fs.ErrExist
	}
	return cs.explain(err)
}

func (cs *claims) complete(ctx context.Context, c claim, tablePaths ...string) error {
	for _, tablePath := range tablePaths {
		_, err := cs.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: &cs.table, Item: c.item(tablePath, true)})
		if err != nil {
			return cs.explain(err)
		}
	}
	return nil
}

// open returns the newest claim under each spelling, if it is incomplete.
func (cs *claims) open(ctx context.Context) (open []claim, _ error) {
	for _, tablePath := range cs.tablePaths {
		reply, err := cs.client.Query(ctx, &dynamodb.QueryInput{
			TableName: &cs.table, ConsistentRead: new(true), ScanIndexForward: new(false), Limit: new(int32(1)),
			KeyConditionExpression:    new("tablePath = :path"),
			ExpressionAttributeValues: item{":path": dynamo.Text(tablePath)},
		})
		if err != nil {
			return nil, cs.explain(err)
		}
		for _, fields := range reply.Items {
			if textOf(fields["complete"]) != "true" {
				open = append(open, claim{tablePath, textOf(fields["fileName"]), textOf(fields["tempPath"])})
			}
		}
	}
	return open, nil
}

func (cs *claims) explain(err error) error {
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return fmt.Errorf(
			"DynamoDB table %s does not exist in %s; "+
				"give the table that the other writers use, and its region in AWS_REGION_DYNAMODB",
			cs.table, cs.client.Options().Region)
	}
	if err != nil {
		return fmt.Errorf("DynamoDB table %s: %w", cs.table, err)
	}
	return nil
}
