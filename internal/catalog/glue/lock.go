package glue

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store/dynamo"
)

const (
	// lockLease is how long rivals wait before they take our lock for abandoned. It is Java's default.
	lockLease = 15 * time.Second
	// lockUse is how much of the lease a commit may use. The rest allows for a request that is under way.
	lockUse = 10 * time.Second
	// lockPatience is Java's default too.
	lockPatience = 3 * time.Minute
)

// lockTable is the table of Iceberg's DynamoDbLockManager. A writer that uses
// one updates Glue without a version id, so only the lock keeps it from overwriting our commit.
type lockTable struct {
	client *dynamodb.Client
	name   *string
}

// openLockTable returns nil if the configuration names none.
func openLockTable(config catalog.Config, settings aws.Config) (*lockTable, error) {
	manager := config["lock-impl"]
	name := config["lock.table"]
	if name == "" && manager == "" {
		return nil, nil
	}
	isDynamo := manager == "" || strings.HasPrefix(manager, "org.apache.iceberg.aws.")
	if name == "" || !isDynamo {
		return nil, failure.Refusef("its writers take turns through %s, which Desilt cannot join; "+
			"only a DynamoDB table in lock.table is supported", manager)
	}
	client := dynamodb.NewFromConfig(settings, func(options *dynamodb.Options) {
		if endpoint := config["dynamodb.endpoint"]; endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
	})
	return &lockTable{client: client, name: &name}, nil
}

type item = map[string]types.AttributeValue

// hold calls work while it has a table's lock. A nil lockTable just calls it.
func (l *lockTable) hold(ctx context.Context, id catalog.Identifier, work func(context.Context) error) error {
	if l == nil {
		return work(ctx)
	}
	owner := "desilt-" + uuid.NewString()
	defer l.release(ctx, id, owner)
	since, err := l.acquire(ctx, id, owner)
	if err != nil {
		return fmt.Errorf("cannot lock %s in the DynamoDB table %s: %w", id, *l.name, err)
	}
	ctx, cancel := context.WithDeadline(ctx, since.Add(lockUse))
	defer cancel()
	return work(ctx)
}

// acquire returns a time at or before the start of the lease. It takes over a lock whose
// version has not changed for the length of its lease, since a live holder keeps changing that.
func (l *lockTable) acquire(ctx context.Context, id catalog.Identifier, owner string) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	backoff := retry.NewBackoff(50*time.Millisecond, time.Second)
	var watched string
	var expires time.Time
	for {
		reply, err := l.client.GetItem(ctx, &dynamodb.GetItemInput{
			TableName: l.name, Key: item{"entityId": dynamo.Text(id.String())}, ConsistentRead: new(true),
		})
		if err != nil {
			return time.Time{}, err
		}
		version, lease := describeLock(reply.Item)
		if version != watched {
			watched = version
			expires = time.Now().Add(lease)
		}
		if len(reply.Item) == 0 || time.Now().After(expires) {
			since := time.Now()
			err := l.put(ctx, id, owner, version)
			if errorCode(err) != "ConditionalCheckFailedException" {
				return since, err
			}
		}
		backoff.Pause(ctx)
	}
}

func describeLock(lock item) (version string, lease time.Duration) {
	if value, ok := lock["version"].(*types.AttributeValueMemberS); ok {
		version = value.Value
	}
	if value, ok := lock["leaseDurationMs"].(*types.AttributeValueMemberN); ok {
		milliseconds, _ := strconv.Atoi(value.Value)
		lease = time.Duration(milliseconds) * time.Millisecond
	}
	return version, lease
}

// put writes our lock if there is none, or the abandoned one, or ours from a request that was resent.
func (l *lockTable) put(ctx context.Context, id catalog.Identifier, owner, abandoned string) error {
	_, err := l.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: l.name,
		Item: item{
			"entityId":        dynamo.Text(id.String()),
			"ownerId":         dynamo.Text(owner),
			"version":         dynamo.Text(uuid.NewString()),
			"leaseDurationMs": &types.AttributeValueMemberN{Value: fmt.Sprint(lockLease.Milliseconds())},
		},
		ConditionExpression:       new("attribute_not_exists(entityId) OR version = :abandoned OR ownerId = :owner"),
		ExpressionAttributeValues: item{":abandoned": dynamo.Text(abandoned), ":owner": dynamo.Text(owner)},
	})
	return err
}

// release may fail, since the lease ends by itself.
func (l *lockTable) release(ctx context.Context, id catalog.Identifier, owner string) {
	ctx, cancel := interrupt.WithGrace(ctx)
	defer cancel()
	_, _ = l.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName:                 l.name,
		Key:                       item{"entityId": dynamo.Text(id.String())},
		ConditionExpression:       new("ownerId = :owner"),
		ExpressionAttributeValues: item{":owner": dynamo.Text(owner)},
	})
}
