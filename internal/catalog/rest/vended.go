package rest

import (
	"context"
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
	return catalog.RenewingStore{Fresh: h.fresh, Parallel: h.current.store.Concurrency()}, nil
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
			next.renewAt = catalog.RenewalTime(time.UnixMilli(expiry))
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

// fresh falls back on the old credentials, which still have half their life, if new ones cannot be had.
func (h *restHandle) fresh(ctx context.Context) store.Store {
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
