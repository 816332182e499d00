package connect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/azure"
	"github.com/desilt/desilt/internal/store/gcs"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/store/s3"
)

// vendors is keyed by canonical scheme.
var vendors = map[string]func(context.Context, string, object.Settings) (object.Bucket, error){
	"s3": s3.Open, "gs": gcs.Open, "abfss": azure.Open,
}

// buckets lets the tables of a catalog, and the rounds of a daemon, share connections and tokens.
var buckets = memo.New[[sha256.Size]byte, object.Bucket](64)

// router sends each path to its bucket, since a table may refer to files in several.
type router struct {
	options     Options
	concurrency int
	// disk is nil unless local paths are allowed.
	disk   store.Store
	stores sync.Map
}

func (r *router) route(ctx context.Context, path string) (store.Store, error) {
	scheme, host, _ := store.ParseURL(store.Canonical(path))
	if scheme == "" && r.disk != nil {
		return r.disk, nil
	}
	name := [2]string{scheme, host}
	if s, found := r.stores.Load(name); found {
		return s.(store.Store), nil
	}
	if vendors[scheme] == nil || host == "" {
		return nil, failure.Usagef(
			"%s is in no known object store; use s3://BUCKET/, gs://BUCKET/ or "+
				"abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/",
			Redact(path))
	}
	_, host, _ = store.ParseURL(path)
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", name, r.options.Settings, os.Environ()))
	bucket, err := buckets.Get(ctx, identity, func() (object.Bucket, int64, error) {
		bucket, err := vendors[scheme](ctx, host, object.NewSettings(r.options.Settings))
		return bucket, 1, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(path), err)
	}
	s, _ := r.stores.LoadOrStore(name, object.New(bucket, r.options.Meter))
	return s.(store.Store), nil
}

func (r *router) Concurrency() int { return r.concurrency }

func (r *router) List(ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error) error {
	s, err := r.route(ctx, dir)
	if err != nil {
		return err
	}
	return s.List(ctx, dir, options, visit)
}

func (r *router) Stat(ctx context.Context, path string) (store.Entry, error) {
	s, err := r.route(ctx, path)
	if err != nil {
		return store.Entry{}, err
	}
	return s.Stat(ctx, path)
}

func (r *router) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	s, err := r.route(ctx, path)
	if err != nil {
		return err
	}
	return s.ReadAt(ctx, path, p, offset)
}

func (r *router) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	s, err := r.route(ctx, path)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, path)
}

func (r *router) Create(ctx context.Context, path string) (store.Writer, error) {
	s, err := r.route(ctx, path)
	if err != nil {
		return nil, err
	}
	return s.Create(ctx, path)
}

func (r *router) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	s, err := r.route(ctx, path)
	if err != nil {
		return err
	}
	return s.CreateIfAbsent(ctx, path, write)
}

func (r *router) Move(ctx context.Context, from, to string) error {
	s, err := r.routeBoth(ctx, from, to)
	if err != nil {
		return err
	}
	return s.Move(ctx, from, to)
}

func (r *router) Clone(ctx context.Context, pairs []store.Pair) error {
	byStore := map[store.Store][]store.Pair{}
	for _, pair := range pairs {
		s, err := r.routeBoth(ctx, pair.From, pair.To)
		if err != nil {
			return err
		}
		byStore[s] = append(byStore[s], pair)
	}
	for s, pairs := range byStore {
		if err := s.Clone(ctx, pairs); err != nil {
			return err
		}
	}
	return nil
}

func (r *router) routeBoth(ctx context.Context, from, to string) (store.Store, error) {
	s, err := r.route(ctx, from)
	if err != nil {
		return nil, err
	}
	if other, _ := r.route(ctx, to); other != s {
		return nil, fmt.Errorf("%s cannot be moved to another store, as %s", from, to)
	}
	return s, nil
}

func (r *router) Delete(ctx context.Context, paths []string) map[string]error {
	remaining := map[string]error{}
	byStore := map[store.Store][]string{}
	for _, path := range paths {
		if s, err := r.route(ctx, path); err != nil {
			remaining[path] = err
		} else {
			byStore[s] = append(byStore[s], path)
		}
	}
	for s, paths := range byStore {
		maps.Copy(remaining, s.Delete(ctx, paths))
	}
	return remaining
}

// ProveConditions implements object.Prover.
func (r *router) ProveConditions(ctx context.Context, dir string) error {
	s, err := r.route(ctx, dir)
	if prover, ok := s.(object.Prover); ok {
		return prover.ProveConditions(ctx, dir)
	}
	return err
}
