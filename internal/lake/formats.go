package lake

import (
	"context"
	"errors"

	"github.com/desilt/desilt/internal/s3commit"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
)

// detect returns the table at p if it has a log, or nil.
func (o Options) detect(ctx context.Context, p place) (table.Table, error) {
	logged, err := store.Find(ctx, p.store, store.Join(p.location, "_delta_log"), store.ListOptions{NamesOnly: true}, nil)
	if err != nil {
		return nil, err
	}
	if logged != "" {
		return o.openDelta(ctx, p)
	}
	return nil, nil
}

func (o Options) openDelta(ctx context.Context, p place) (table.Table, error) {
	s, guard, err := s3commit.Protect(ctx, p.store, p.location, o.Coordination, o.Store.Settings)
	if err != nil {
		return nil, err
	}
	return delta.Open(s, p.location, delta.Options{Guard: guard}), nil
}

func (o Options) inCatalog(context.Context, string) (bool, error) { return false, nil }

func (o Options) openInCatalog(context.Context, string) (table.Table, error) {
	return nil, errors.ErrUnsupported
}

func (o Options) createInCatalog(context.Context, string) (Appendable, error) {
	return nil, errors.ErrUnsupported
}

func (o Options) listCatalog(context.Context, string, func(string) error) error {
	return errors.ErrUnsupported
}
