package connect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/azure"
	"github.com/desilt/desilt/internal/store/gcs"
	"github.com/desilt/desilt/internal/store/hdfs"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/store/s3"
)

// service is one kind of remote store.
type service struct {
	vocabulary *object.Vocabulary
	open       func(ctx context.Context, host string, settings object.Settings) (connection, error)
}

// connection makes the stores of one bucket or cluster, each with its own meter.
type connection func(*store.Meter) store.Store

// services is keyed by canonical scheme.
var services = map[string]service{
	"s3":    {&s3.Vocabulary, openBucket(s3.Open)},
	"gs":    {&gcs.Vocabulary, openBucket(gcs.Open)},
	"abfss": {&azure.Vocabulary, openBucket(azure.Open)},
	"hdfs":  {&hdfs.Vocabulary, openCluster},
}

func openCluster(_ context.Context, authority string, settings object.Settings) (connection, error) {
	cluster, err := hdfs.Open(authority, settings)
	return func(*store.Meter) store.Store { return cluster }, err
}

func openBucket(
	open func(context.Context, string, object.Settings) (object.Bucket, error),
) func(context.Context, string, object.Settings) (connection, error) {
	return func(ctx context.Context, host string, settings object.Settings) (connection, error) {
		bucket, err := open(ctx, host, settings)
		return func(meter *store.Meter) store.Store { return object.New(bucket, meter) }, err
	}
}

// connections lets the tables of a catalog, and the rounds of a daemon, share sockets and tokens.
var connections = memo.New[[sha256.Size]byte, connection](64)

// remotes finds the bucket of each path, since a table may refer to files in several.
type remotes struct {
	options Options
	// disk is nil unless local paths are allowed.
	disk   store.Store
	stores sync.Map
}

func (r *remotes) route(ctx context.Context, path string) (store.Store, error) {
	scheme, host, _ := store.ParseURL(store.Canonical(path))
	if scheme == "" && r.disk != nil {
		return r.disk, nil
	}
	name := [2]string{scheme, host}
	if s, found := r.stores.Load(name); found {
		return s.(store.Store), nil
	}
	kind, known := services[scheme]
	if !known || host == "" && scheme != "hdfs" {
		return nil, failure.Usagef(
			"%s is in no known object store; use s3://BUCKET/, gs://BUCKET/, "+
				"abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/ or hdfs://NAMESERVICE/",
			Redact(path))
	}
	_, host, _ = store.ParseURL(path)
	opened, err := r.open(ctx, kind, name, host)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(path), err)
	}
	s, _ := r.stores.LoadOrStore(name, opened)
	return s.(store.Store), nil
}

func (r *remotes) open(ctx context.Context, kind service, name [2]string, host string) (store.Store, error) {
	settings := object.NewSettings(r.options.Settings)
	warnings, err := settings.Review(*kind.vocabulary)
	if err != nil {
		return nil, err
	}
	if r.options.Warn != nil {
		for _, warning := range warnings {
			r.options.Warn(warning)
		}
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", name, r.options.Settings, os.Environ()))
	connect, err := connections.Get(ctx, identity, func() (connection, int64, error) {
		connect, err := kind.open(ctx, host, settings)
		return connect, 1, err
	})
	if err != nil {
		return nil, err
	}
	return connect(r.options.Meter), nil
}
