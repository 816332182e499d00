package connect

import (
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

// Route returns the store that serves a path. The stores that it returns must be comparable.
type Route func(ctx context.Context, path string) (store.Store, error)

// Routed returns a store that passes each call on to the store of its path.
func Routed(route Route, concurrency int) store.Store {
	return &router{route: route, concurrency: concurrency}
}

type router struct {
	route       Route
	concurrency int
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
