package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/desilt/desilt/internal/store"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func (h *restHandle) Stage(ctx context.Context, definition *metadata.Definition) (*entry.State, error) {
	reply, err := h.create(ctx, definition, object{"stage-create": true})
	switch statusOf(err) {
	// Glue and S3 Tables answer 400. If the fault is another, Create meets it too.
	case http.StatusBadRequest, http.StatusNotAcceptable, http.StatusNotImplemented:
		return nil, store.Mark(err, entry.ErrNoStaging)
	}
	if err != nil {
		return nil, err
	}
	return h.state(ctx, reply, "")
}

// Create implements entry.Creator.
func (h *restHandle) Create(ctx context.Context, definition *metadata.Definition) (*entry.State, error) {
	request := object{"stage-create": false}
	// Glue needs to be told the location. A catalog that chooses one gives its namespaces none, or may not show them.
	var namespace struct{ Properties map[string]string }
	_ = h.get(ctx, strings.TrimSuffix(h.tablesPath(h.id.Namespace), "/tables"), nil, &namespace)
	if dir := cmp.Or(namespace.Properties["location"], namespace.Properties["locationUri"]); dir != "" {
		request["location"] = store.Join(dir, h.id.Name)
	}
	reply, err := h.create(ctx, definition, request)
	if err != nil {
		return nil, err
	}
	return h.state(ctx, reply, cmp.Or(reply.File, h.id.String()))
}

// create completes the request with the table's definition, and sends it.
func (h *restHandle) create(ctx context.Context, definition *metadata.Definition, request object) (*loadReply, error) {
	request["name"] = h.id.Name
	request["schema"] = definition.Schema
	request["partition-spec"] = definition.Spec
	request["properties"] = map[string]string{"format-version": fmt.Sprint(definition.Version)}
	reply := &loadReply{}
	err := h.send(ctx, http.MethodPost, h.tablesPath(h.id.Namespace), request, reply)
	switch statusOf(err) {
	case http.StatusNotFound:
		return nil, h.id.NoNamespace()
	case http.StatusConflict:
		return nil, entry.ErrStale
	}
	return reply, err
}
