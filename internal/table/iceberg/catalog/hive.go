package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/desilt/desilt/internal/base/failure"
)

const hiveListBatch = 100

type hiveClient = *hms.ThriftHiveMetastoreClient

type hiveCatalog struct {
	addresses   []string
	user, group string
}

func openHive(config Config) (*hiveCatalog, error) {
	if config.enabled("hive.kerberos-authentication") {
		return nil, failure.Refusef("Kerberos is not supported; reach the metastore through a REST catalog")
	}
	c := &hiveCatalog{}
	c.user, c.group, _ = strings.Cut(config["ugi"], ":")
	for uri := range strings.SplitSeq(config["uri"], ",") {
		parsed, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || parsed.Hostname() == "" {
			return nil, failure.Usagef("its uri must look like thrift://host:9083")
		}
		c.addresses = append(c.addresses, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "9083")))
	}
	return c, nil
}

// session runs work on a connection of its own, to the first metastore that answers.
func (c *hiveCatalog) session(ctx context.Context, work func(hiveClient) error) error {
	var conn net.Conn
	var err error
	for _, address := range c.addresses {
		conn, err = (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
		if err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reach the Hive metastore: %w; check the catalog's uri", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	settings := &thrift.TConfiguration{SocketTimeout: requestTimeout}
	protocol := thrift.NewTBinaryProtocolConf(
		thrift.NewTBufferedTransport(thrift.NewTSocketFromConnConf(conn, settings), 8192), settings)
	client := hms.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(protocol, protocol))
	if c.user != "" {
		if _, err := client.SetUgi(ctx, c.user, []string{c.group}); err != nil {
			return explainHive(err)
		}
	}
	return work(client)
}

func explainHive(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the Hive metastore failed: %w; see its log", err)
}

func hiveLacks(err error) bool {
	_, lacks := errors.AsType[*hms.NoSuchObjectException](err)
	return lacks
}

func getHiveTable(ctx context.Context, client hiveClient, id Identifier) (*hms.Table, error) {
	request := hms.NewGetTableRequest()
	request.DbName = id.namespace()
	request.TblName = id.Name
	reply, err := client.GetTableReq(ctx, request)
	if hiveLacks(err) {
		return nil, id.missing()
	}
	if err != nil {
		return nil, explainHive(err)
	}
	return reply.Table, nil
}

func (c *hiveCatalog) current(ctx context.Context, id Identifier) (file string, err error) {
	err = c.session(ctx, func(client hiveClient) error {
		table, err := getHiveTable(ctx, client, id)
		if err == nil {
			file, err = pointerIn(id, table.Parameters)
		}
		return err
	})
	return file, err
}

func (c *hiveCatalog) namespaceDir(ctx context.Context, id Identifier) (recorded, name string, err error) {
	err = c.session(ctx, func(client hiveClient) error {
		database, err := client.GetDatabase(ctx, id.namespace())
		if hiveLacks(err) {
			return id.noNamespace()
		}
		if err == nil {
			recorded = database.LocationUri
		}
		return explainHive(err)
	})
	return recorded, id.namespace() + ".db", err
}

func (c *hiveCatalog) List(ctx context.Context, namespace []string, visit func(Identifier) error) error {
	var found []Identifier
	err := c.session(ctx, func(client hiveClient) error {
		databases, err := client.GetAllDatabases(ctx)
		for _, database := range databases {
			if err == nil && (len(namespace) == 0 || strings.EqualFold(database, strings.Join(namespace, "."))) {
				found, err = appendHiveTables(ctx, client, database, found)
			}
		}
		return explainHive(err)
	})
	for i := 0; i < len(found) && err == nil; i++ {
		err = visit(found[i])
	}
	return err
}

func appendHiveTables(
	ctx context.Context, client hiveClient, database string, found []Identifier,
) ([]Identifier, error) {
	names, err := client.GetAllTables(ctx, database)
	for batch := range slices.Chunk(names, hiveListBatch) {
		reply, err := client.GetTableObjectsByNameReq(ctx, &hms.GetTablesRequest{DbName: database, TblNames: batch})
		if err != nil {
			return nil, err
		}
		for _, table := range reply.Tables {
			if isIceberg(table.Parameters) {
				found = append(found, Identifier{[]string{database}, table.TableName})
			}
		}
	}
	return found, err
}
