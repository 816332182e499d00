// Package hive is the Hive metastore, reached over Thrift.
package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/pointer"
)

// capabilities lets Hive 3 show its insert-only tables, which Desilt measures and never changes.
var capabilities = &hms.ClientCapabilities{Values: []hms.ClientCapability{hms.ClientCapability_INSERT_ONLY_TABLES}}

const bufferSize = 8192

type thriftClient = *hms.ThriftHiveMetastoreClient

// Catalog is one metastore, which may have several addresses.
type Catalog struct {
	addresses   []string
	user, group string
}

// Open reads the configuration, and does not connect yet.
func Open(config catalog.Config) (*Catalog, error) {
	if config.Enabled("hive.kerberos-authentication") {
		return nil, failure.Refusef("Kerberos is not supported; reach the metastore through a REST catalog")
	}
	c := &Catalog{}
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
func (c *Catalog) session(ctx context.Context, work func(thriftClient) error) error {
	var conn net.Conn
	var err error
	for _, address := range c.addresses {
		conn, err = (&net.Dialer{Timeout: catalog.ConnectTimeout}).DialContext(ctx, "tcp", address)
		if err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reach the Hive metastore: %w; check the catalog's uri", err)
	}
	defer conn.Close()
	// Closing the connection is the only way to interrupt a call.
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	defer stopWatching()
	settings := &thrift.TConfiguration{SocketTimeout: catalog.RequestTimeout}
	transport := thrift.NewTBufferedTransport(thrift.NewTSocketFromConnConf(conn, settings), bufferSize)
	protocol := thrift.NewTBinaryProtocolConf(transport, settings)
	client := hms.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(protocol, protocol))
	if c.user != "" {
		if _, err := client.SetUgi(ctx, c.user, []string{c.group}); err != nil {
			return explain(err)
		}
	}
	return work(client)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the Hive metastore failed: %w; see its log", err)
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*hms.NoSuchObjectException](err)
	return missing
}

func getTable(ctx context.Context, client thriftClient, id catalog.Identifier) (*hms.Table, error) {
	request := hms.NewGetTableRequest()
	request.DbName = id.Database()
	request.TblName = id.Name
	request.Capabilities = capabilities
	reply, err := client.GetTableReq(ctx, request)
	if isMissing(err) {
		return nil, id.Missing()
	}
	if err != nil {
		return nil, explain(err)
	}
	return reply.Table, nil
}

// Current implements pointer.Registry.
func (c *Catalog) Current(ctx context.Context, id catalog.Identifier) (file string, err error) {
	err = c.session(ctx, func(client thriftClient) error {
		table, err := getTable(ctx, client, id)
		if err == nil {
			file, err = pointer.FileIn(id, table.Parameters)
		}
		return err
	})
	return file, err
}

// NamespaceDir implements pointer.Registry.
func (c *Catalog) NamespaceDir(ctx context.Context, id catalog.Identifier) (recorded, name string, err error) {
	err = c.session(ctx, func(client thriftClient) error {
		database, err := client.GetDatabase(ctx, id.Database())
		if isMissing(err) {
			return id.NoNamespace()
		}
		if err == nil {
			recorded = database.LocationUri
		}
		return explain(err)
	})
	return recorded, id.Database() + ".db", err
}
