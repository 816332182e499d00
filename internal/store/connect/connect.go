// Package connect finds the store that holds a location.
package connect

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/azure"
	"github.com/desilt/desilt/internal/store/hdfs"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/object"
)

// Options configures object stores. The zero value uses each vendor's standard environment.
type Options struct {
	// Settings override the environment. Keys are environment variables in any
	// case (AWS_ENDPOINT_URL) or Iceberg's properties (s3.endpoint).
	Settings map[string]string
	// Meter, if set, counts requests.
	Meter *store.Meter
	// Warn, if set, is told of each setting that has no effect. It may be told more than once, and concurrently.
	Warn func(warning string)
}

// Open returns the store of a path or URL, and the location in absolute form.
// The store of a URL reaches every bucket, but no disk. Open sends no request.
func Open(ctx context.Context, location string, options Options) (store.Store, string, error) {
	if location == "" {
		return nil, "", failure.Usagef("the location is empty; give a path or a URL")
	}
	location, err := withNameNode(store.LocalPath(location), options)
	if err != nil {
		return nil, "", err
	}
	if scheme, _, _ := store.ParseURL(location); scheme == "" {
		absolute, err := filepath.Abs(location)
		return local.New(), filepath.ToSlash(absolute), err
	}
	if redacted := Redact(location); redacted != location {
		return nil, "", failure.Usagef("%s: credentials do not belong in a URL; put them in the environment", redacted)
	}
	location = strings.TrimRight(fromHTTPS(location), "/")
	remote := &remotes{options: options}
	if _, err := remote.route(ctx, location); err != nil {
		return nil, "", err
	}
	return Routed(remote.route, object.Concurrency), location, nil
}

// Anywhere returns a store that reaches disks and buckets alike, and is read as concurrently as main.
func Anywhere(main store.Store, options Options) store.Store {
	remote := &remotes{options: options, disk: local.New()}
	return Routed(remote.route, main.Concurrency())
}

// withNameNode completes hdfs:/path and hdfs:///path from Hadoop's configuration.
func withNameNode(location string, options Options) (string, error) {
	rest, inHDFS := strings.CutPrefix(location, "hdfs:/")
	hasAuthority := strings.HasPrefix(rest, "/") && !strings.HasPrefix(rest, "//")
	if !inHDFS || hasAuthority {
		return location, nil
	}
	authority, err := hdfs.DefaultAuthority(object.NewSettings(options.Settings))
	return "hdfs://" + authority + "/" + strings.TrimLeft(rest, "/"), err
}

// fromHTTPS turns the https URLs that Azure's portal and Fabric show into abfss ones.
func fromHTTPS(location string) string {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "https" || !azure.IsHost(u.Host) {
		return location
	}
	container, key, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	return "abfss://" + container + "@" + u.Host + "/" + key
}

// Redact hides a password or a signature in a URL, so that it can be shown.
func Redact(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL || strings.Contains(scheme, "/") {
		return location
	}
	host, _, _ := strings.Cut(rest, "/")
	if user, _, _ := strings.Cut(host, "@"); strings.Contains(user, ":") && strings.Contains(rest, "@") {
		rest = "***" + rest[strings.LastIndexByte(rest, '@'):]
	}
	before, query, _ := strings.Cut(rest, "?")
	if strings.Contains(query, "sig=") || strings.Contains(query, "Signature=") {
		rest = before + "?***"
	}
	return scheme + "://" + rest
}
