package rest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	objectstore "github.com/desilt/desilt/internal/store/object"
)

// lease is what a REST catalog gave with a table for reaching it.
type lease struct {
	location string
	// grants are in order of precedence. The last is for the paths that no prefix covers.
	grants []*grant
	// token, if set, is for commits to this table.
	token string
	// renewAt is halfway to the first expiry of the credentials, or zero if they last.
	renewAt time.Time
}

// grant is the settings for the paths that start with a prefix.
type grant struct {
	prefix   string
	settings map[string]string
	// store is nil until a path needs it.
	store store.Store
}

// covers allows for the spellings of a scheme, such as s3a for s3.
func (g *grant) covers(path string) bool {
	prefix := store.Canonical(g.prefix)
	if strings.HasSuffix(g.prefix, "/") {
		prefix = store.Join(prefix)
	}
	return strings.HasPrefix(path+"/", g.prefix) || strings.HasPrefix(store.Canonical(path)+"/", prefix)
}

// storeFor returns a store that uses the credentials in the reply, and renews them if they expire.
func (h *restHandle) storeFor(ctx context.Context, location string, reply *loadReply) (store.Store, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accept(location, reply)
	home, err := h.granted(ctx, location)
	if err != nil || len(h.current.grants) == 1 && h.current.renewAt.IsZero() {
		return home, err
	}
	return connect.Routed(h.route, home.Concurrency()), nil
}

// accept keeps the stores whose settings have not changed.
func (h *restHandle) accept(location string, reply *loadReply) {
	next := lease{location: location, token: reply.Config["token"]}
	for _, offered := range reply.Credentials {
		settings := objectstore.Offer(h.own, h.config, reply.Config, offered.Config)
		next.grants = append(next.grants, &grant{prefix: offered.Prefix, settings: settings})
	}
	slices.SortStableFunc(next.grants, func(a, b *grant) int { return len(b.prefix) - len(a.prefix) })
	next.grants = append(next.grants, &grant{settings: objectstore.Offer(h.own, h.config, reply.Config)})
	for _, g := range next.grants {
		for _, old := range h.current.grants {
			if old.store != nil && maps.Equal(old.settings, g.settings) {
				g.store = old.store
			}
		}
		for key, value := range g.settings {
			expiry, err := strconv.ParseInt(value, 10, 64)
			if err != nil || !strings.Contains(key, "token-expires-at") {
				continue
			}
			due := catalog.RenewalTime(time.UnixMilli(expiry))
			if next.renewAt.IsZero() || due.Before(next.renewAt) {
				next.renewAt = due
			}
		}
	}
	h.current = next
}

// granted returns the store of the longest prefix that covers a path.
func (h *restHandle) granted(ctx context.Context, path string) (store.Store, error) {
	g := h.current.grants[slices.IndexFunc(h.current.grants, func(g *grant) bool { return g.covers(path) })]
	if g.store != nil {
		return g.store, nil
	}
	// A table in a bucket must not reach the disk, so the location decides which kind of store this is.
	target := h.current.location
	if scheme, _, _ := store.ParseURL(store.LocalPath(path)); scheme != "" && g.prefix != "" {
		target = path
	}
	opened, err := h.connect(ctx, target, g.settings)
	if err == nil {
		g.store = opened
	}
	return opened, err
}

// route falls back on the old credentials, which still have half their life, if new ones cannot be had.
func (h *restHandle) route(ctx context.Context, path string) (store.Store, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if renewAt := h.current.renewAt; !renewAt.IsZero() && time.Now().After(renewAt) {
		var reply loadReply
		if err := h.get(ctx, h.path(), nil, &reply); err == nil {
			h.accept(h.current.location, &reply)
		} else {
			h.current.renewAt = time.Now().Add(time.Minute)
		}
	}
	return h.granted(ctx, path)
}

// committer returns the client for commits to this table.
func (h *restHandle) committer() *restClient {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.withToken(h.current.token)
}
