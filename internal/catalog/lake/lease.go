package lake

import (
	"context"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/store/object"
)

// lease keeps a store supplied with the credentials that a catalog lends for one table.
type lease struct {
	options Options
	table   *named

	mu      sync.Mutex
	current place
	// renewAt is halfway to the expiry of the credentials, or zero if they last.
	renewAt time.Time
}

func (l *lease) start(ctx context.Context) (p place, readOnly bool, err error) {
	lent, err := l.renew(ctx)
	if err != nil {
		return place{}, false, err
	}
	renewing := connect.Routed(l.fresh, l.current.store.Concurrency())
	return place{renewing, l.current.location}, lent.ReadOnly, nil
}

func (l *lease) renew(ctx context.Context) (catalog.Credentials, error) {
	lent, err := l.table.Credentials(ctx)
	if err != nil {
		return lent, err
	}
	p, err := l.options.withSettings(object.Offer(l.table.config, lent.Settings)).locate(ctx, l.table.Location)
	if err != nil {
		return lent, err
	}
	l.current = p
	l.renewAt = catalog.RenewalTime(lent.Expires)
	return lent, nil
}

// fresh falls back on the old credentials, which still have half their life, if new ones cannot be had.
func (l *lease) fresh(ctx context.Context, _ string) (store.Store, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.renewAt.IsZero() && time.Now().After(l.renewAt) {
		if _, err := l.renew(ctx); err != nil {
			l.renewAt = time.Now().Add(time.Minute)
		}
	}
	return l.current.store, nil
}
