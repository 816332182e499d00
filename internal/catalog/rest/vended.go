package rest

import (
	"context"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
)

// lease is a store with the settings that a REST catalog gave for it.
type lease struct {
	store    store.Store
	location string
	settings catalog.Config
	// renewAt is halfway to the expiry of the credentials, or zero if they last.
	renewAt time.Time
}

// storeFor returns a store that uses the credentials in the reply, and renews them if they expire.
func (h *restHandle) storeFor(ctx context.Context, location string, reply *loadReply) (store.Store, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.accept(ctx, location, reply); err != nil || h.current.renewAt.IsZero() {
		return h.current.store, err
	}
	return renewingStore{h}, nil
}

func (h *restHandle) accept(ctx context.Context, location string, reply *loadReply) error {
	var credentials map[string]string
	longest := -1
	for _, offered := range reply.Credentials {
		if strings.HasPrefix(location+"/", offered.Prefix) && len(offered.Prefix) > longest {
			credentials = offered.Config
			longest = len(offered.Prefix)
		}
	}
	next := lease{store: h.current.store, location: location, settings: catalog.Merged(h.config, reply.Config, credentials)}
	for key, value := range next.settings {
		if expiry, err := strconv.ParseInt(value, 10, 64); err == nil && strings.Contains(key, "token-expires-at") {
			next.renewAt = time.Now().Add(max(time.Second, time.Until(time.UnixMilli(expiry))/2))
		}
	}
	if next.store == nil || !maps.Equal(next.settings, h.current.settings) {
		var err error
		next.store, err = h.connect(ctx, location, next.settings)
		if err != nil {
			return err
		}
	}
	h.current = next
	return nil
}

// renewingStore outlives the credentials that it started with.
type renewingStore struct{ handle *restHandle }

// fresh falls back on the old credentials, which still have half their life, if new ones cannot be had.
func (s renewingStore) fresh(ctx context.Context) store.Store {
	h := s.handle
	h.mu.Lock()
	defer h.mu.Unlock()
	if renewAt := h.current.renewAt; !renewAt.IsZero() && time.Now().After(renewAt) {
		var reply loadReply
		if h.get(ctx, h.path(), nil, &reply) != nil || h.accept(ctx, h.current.location, &reply) != nil {
			h.current.renewAt = time.Now().Add(time.Minute)
		}
	}
	return h.current.store
}

func (s renewingStore) List(
	ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error,
) error {
	return s.fresh(ctx).List(ctx, dir, options, visit)
}

func (s renewingStore) Stat(ctx context.Context, path string) (store.Entry, error) {
	return s.fresh(ctx).Stat(ctx, path)
}

func (s renewingStore) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	return s.fresh(ctx).ReadAt(ctx, path, p, offset)
}

func (s renewingStore) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return s.fresh(ctx).Open(ctx, path)
}

func (s renewingStore) Create(ctx context.Context, path string) (store.Writer, error) {
	return s.fresh(ctx).Create(ctx, path)
}

func (s renewingStore) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	return s.fresh(ctx).CreateIfAbsent(ctx, path, write)
}

func (s renewingStore) Move(ctx context.Context, from, to string) error {
	return s.fresh(ctx).Move(ctx, from, to)
}

func (s renewingStore) Clone(ctx context.Context, pairs []store.Pair) error {
	return s.fresh(ctx).Clone(ctx, pairs)
}

func (s renewingStore) Delete(ctx context.Context, paths []string) map[string]error {
	return s.fresh(ctx).Delete(ctx, paths)
}

func (s renewingStore) Concurrency() int {
	s.handle.mu.Lock()
	defer s.handle.mu.Unlock()
	return s.handle.current.store.Concurrency()
}
