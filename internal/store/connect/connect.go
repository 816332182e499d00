// Package connect finds the store that holds a location.
package connect

import (
	"context"
	"path/filepath"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
)

// Options configures object stores. The zero value uses each vendor's standard environment.
type Options struct {
	// Settings override the environment. Keys are environment variables in any
	// case (AWS_ENDPOINT_URL) or Iceberg's properties (s3.endpoint).
	Settings map[string]string
	// Meter, if set, counts requests.
	Meter *store.Meter
}

// Open returns the store of a path or URL, and the location in absolute form.
// It sends no request.
func Open(_ context.Context, location string, _ Options) (store.Store, string, error) {
	if location == "" {
		return nil, "", failure.Usagef("the location is empty; give a path or a URL")
	}
	location = store.LocalPath(location)
	if scheme, _, _ := store.ParseURL(location); scheme != "" {
		return nil, "", failure.Usagef("%s: no store is known for %s://", location, scheme)
	}
	absolute, err := filepath.Abs(location)
	return local.New(), filepath.ToSlash(absolute), err
}
