// Package rest is Iceberg's REST catalog.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/catalog"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// Catalog is one warehouse of a server.
type Catalog struct {
	*restClient
	// own is the configuration without the server's part.
	own catalog.Config
}

// Open asks the server for its part of the configuration.
func Open(ctx context.Context, config catalog.Config) (*Catalog, error) {
	client, err := newRESTClient(ctx, config)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	if warehouse := config["warehouse"]; warehouse != "" {
		query.Set("warehouse", warehouse)
	}
	var reply struct{ Defaults, Overrides map[string]string }
	err = client.get(ctx, "config", query, &reply)
	if statusOf(err) == http.StatusNotFound {
		return nil, fmt.Errorf("%w; check the catalog's uri and warehouse", err)
	}
	if err != nil {
		return nil, err
	}
	merged, err := newRESTClient(ctx, catalog.Merged(reply.Defaults, config, reply.Overrides))
	if err != nil {
		return nil, err
	}
	if err := checkOwnToken(client, merged); err != nil {
		return nil, err
	}
	if client.auth.fetch != nil {
		merged.auth = client.auth // It holds a fresh token.
	}
	return &Catalog{restClient: merged, own: config}, nil
}

func (c *Catalog) separator() string {
	separator, _ := url.PathUnescape(c.config["namespace-separator"])
	return cmp.Or(separator, "\x1f")
}

func (c *Catalog) namespacesPath() string {
	return strings.TrimPrefix(strings.Trim(c.config["prefix"], "/")+"/namespaces", "/")
}

func (c *Catalog) tablesPath(namespace []string) string {
	return c.namespacesPath() + "/" + escape(strings.Join(namespace, c.separator())) + "/tables"
}

// escape suits servers that decode a plus sign as a space, and those that do not.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

func (c *Catalog) Table(id catalog.Identifier, connect entry.Connect) entry.Handle {
	return &restHandle{Catalog: c, id: id, connect: connect}
}

type restHandle struct {
	*Catalog
	id      catalog.Identifier
	connect entry.Connect

	mu      sync.Mutex
	current lease
}

type loadReply struct {
	File        string            `json:"metadata-location"`
	Metadata    json.RawMessage   `json:"metadata"`
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string
		Config map[string]string
	} `json:"storage-credentials"`
}

func (h *restHandle) path() string { return h.tablesPath(h.id.Namespace) + "/" + escape(h.id.Name) }

func (h *restHandle) Load(ctx context.Context, _ *entry.State) (*entry.State, error) {
	var reply loadReply
	err := h.get(ctx, h.path(), nil, &reply)
	if statusOf(err) == http.StatusNotFound {
		return nil, h.id.Missing()
	}
	if err != nil {
		return nil, err
	}
	return h.state(ctx, &reply, cmp.Or(reply.File, h.id.String()))
}

func (h *restHandle) state(ctx context.Context, reply *loadReply, file string) (*entry.State, error) {
	table, err := metadata.Parse(reply.Metadata)
	if err != nil {
		return nil, fmt.Errorf("cannot use the metadata that the catalog sent: %w", err)
	}
	s, err := h.storeFor(ctx, table.Location, reply)
	return &entry.State{Metadata: table, File: file, Store: s}, err
}
