package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/pointer"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	lockPatience = time.Minute
	lockPoll     = 100 * time.Millisecond
)

// Swap implements pointer.Registry.
func (c *Catalog) Swap(ctx context.Context, id catalog.Identifier, m pointer.Move) error {
	next, err := m.Next()
	if err != nil {
		return err
	}
	return c.session(ctx, func(client thriftClient) error {
		if m.From == "" {
			return c.create(ctx, client, id, m, next)
		}
		if strings.EqualFold(next.Properties["engine.hive.lock-enabled"], "false") {
			return alterTable(ctx, client, id, m, next)
		}
		return c.locked(ctx, client, id, func() error { return alterTable(ctx, client, id, m, next) })
	})
}

// locked holds the table's exclusive lock, which is how Iceberg writers take turns on older metastores.
func (c *Catalog) locked(ctx context.Context, client thriftClient, id catalog.Identifier, work func() error) error {
	component := hms.NewLockComponent()
	component.Type = hms.LockType_EXCLUSIVE
	component.Level = hms.LockLevel_TABLE
	component.Dbname = id.Database()
	component.Tablename = &id.Name
	host, _ := os.Hostname() // It only labels the lock.
	lock, err := client.Lock(ctx, &hms.LockRequest{
		Component: []*hms.LockComponent{component}, User: c.owner(), Hostname: host, AgentInfo: "desilt",
	})
	if err != nil {
		return explain(err)
	}
	// A lock that cannot be released expires by itself.
	defer func(id int64) { _ = client.Unlock(ctx, &hms.UnlockRequest{Lockid: id}) }(lock.Lockid)
	deadline := time.Now().Add(lockPatience)
	for lock.State == hms.LockState_WAITING && time.Now().Before(deadline) {
		time.Sleep(lockPoll)
		lock, err = client.CheckLock(ctx, &hms.CheckLockRequest{Lockid: lock.Lockid})
		if err != nil {
			return explain(err)
		}
	}
	if lock.State != hms.LockState_ACQUIRED {
		return fmt.Errorf("%w: another writer holds the metastore's lock on %s", entry.ErrStale, id)
	}
	if err := work(); err != nil {
		return err
	}
	// Had the lock expired, another writer could have overwritten the commit.
	return entry.Uncertain(explain(client.Heartbeat(ctx, &hms.HeartbeatRequest{Lockid: &lock.Lockid})))
}

func (c *Catalog) owner() string { return cmp.Or(c.user, os.Getenv("USER"), "desilt") }

func alterTable(
	ctx context.Context, client thriftClient, id catalog.Identifier, m pointer.Move, next *metadata.Table,
) error {
	table, err := getTable(ctx, client, id)
	if err != nil {
		return err
	}
	if table.Parameters[pointer.Parameter] != m.From {
		return entry.ErrStale
	}
	describe(table, m, next)
	// Newer metastores check the expected pointer themselves, which protects against writers that take no lock.
	conditions := &hms.EnvironmentContext{Properties: map[string]string{
		"DO_NOT_UPDATE_STATS":      "true",
		"expected_parameter_key":   pointer.Parameter,
		"expected_parameter_value": m.From,
	}}
	err = client.AlterTableWithEnvironmentContext(ctx, table.DbName, table.TableName, table, conditions)
	if err != nil && strings.Contains(err.Error(), "The table has been modified") {
		return entry.ErrStale
	}
	return entry.Uncertain(explain(err))
}

func (c *Catalog) create(
	ctx context.Context, client thriftClient, id catalog.Identifier, m pointer.Move, next *metadata.Table,
) error {
	table := hms.NewTable()
	table.DbName = id.Database()
	table.TableName = id.Name
	table.Owner = c.owner()
	table.TableType = pointer.ExternalTable
	table.Parameters = map[string]string{"EXTERNAL": "TRUE"}
	table.Sd = &hms.StorageDescriptor{
		Location:     next.Location,
		InputFormat:  "org.apache.hadoop.mapred.FileInputFormat",
		OutputFormat: "org.apache.hadoop.mapred.FileOutputFormat",
		SerdeInfo:    &hms.SerDeInfo{SerializationLib: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"},
	}
	describe(table, m, next)
	err := client.CreateTable(ctx, table)
	if _, exists := errors.AsType[*hms.AlreadyExistsException](err); exists {
		return entry.ErrStale
	}
	return entry.Uncertain(explain(err))
}

// summaryKeys says where a snapshot's summary has each of Hive's statistics.
var summaryKeys = map[string]string{
	"numFiles": "total-data-files", "numRows": "total-records", "totalSize": "total-files-size",
}

// describe updates the pointer, and the copies of the metadata that Hive shows and plans by.
func describe(table *hms.Table, m pointer.Move, next *metadata.Table) {
	table.Parameters = m.Parameters(table.Parameters)
	table.Parameters["snapshot-count"] = strconv.Itoa(len(next.Snapshots))
	if snapshot := m.Change.Snapshot; snapshot != nil {
		table.Parameters["current-snapshot-id"] = strconv.FormatInt(snapshot.ID, 10)
		table.Parameters["current-snapshot-timestamp-ms"] = strconv.FormatInt(snapshot.Time, 10)
		delete(table.Parameters, "current-snapshot-summary")
		for parameter, total := range summaryKeys {
			if value, known := snapshot.Summary[total]; known {
				table.Parameters[parameter] = value
			}
		}
	}
	if m.ChangesColumns() && table.Sd != nil {
		delete(table.Parameters, "current-schema")
		table.Sd.Cols = nil
		for i, column := range next.Schema.Columns {
			table.Sd.Cols = append(table.Sd.Cols, &hms.FieldSchema{
				Name: column.Name, Type: pointer.HiveType(&column.Type), Comment: next.Schema.Fields[i].Doc,
			})
		}
	}
}
