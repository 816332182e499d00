package rest

import (
	"context"
	"net/http"
	"net/url"

	"github.com/desilt/desilt/internal/catalog"
)

// API is another catalog's JSON interface, reached with the same settings for TLS, tokens and retries.
type API struct{ client *restClient }

// NewAPI sends no request. Root is the path below the uri, between slashes, and service is its name in messages.
func NewAPI(ctx context.Context, config catalog.Config, root, service string) (*API, error) {
	client, err := newRESTClient(ctx, config)
	if err != nil {
		return nil, err
	}
	client.root = root
	client.service = service
	return &API{client}, nil
}

// Get decodes the reply for an escaped path.
func (a *API) Get(ctx context.Context, path string, query url.Values, reply any) error {
	return a.client.get(ctx, path, query, reply)
}

// Post sends body as JSON, and decodes the reply.
func (a *API) Post(ctx context.Context, path string, body, reply any) error {
	return a.client.send(ctx, http.MethodPost, path, body, reply)
}

// Status returns the HTTP status in an error of Get or Post, or 0 if there was no reply.
func Status(err error) int { return statusOf(err) }
