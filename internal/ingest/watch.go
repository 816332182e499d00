package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/table"
)

// looksPerPeriod is how often between commits the source is listed, to see whether a full batch has arrived.
const looksPerPeriod = 5

// Watch loads what the source has, and then again every period, or sooner once a
// whole batch is waiting. It ends without error when ctx does. It rides out
// failures of stores and catalogs, but not those that need a person.
func Watch(ctx context.Context, t table.Logged, options Options, period time.Duration) (*Result, error) {
	r := newRun(t, options)
	due := time.Now().Add(period)
	if err := r.catchUp(ctx, 0); err != nil && ctx.Err() == nil {
		return r.end(err)
	}
	for retry.Sleep(ctx, min(time.Until(due), max(period/looksPerPeriod, time.Second))) == nil {
		least := r.BatchSize
		if now := time.Now(); !now.Before(due) {
			least = 0
			due = now.Add(period)
		}
		err := r.catchUp(ctx, least)
		if err == nil || ctx.Err() != nil {
			continue
		}
		if needsPerson(err) {
			return r.end(err)
		}
		r.logf("will try again: %v", err)
	}
	return r.end(nil)
}

func needsPerson(err error) bool {
	_, badContent := errors.AsType[*problem](err)
	return badContent || errors.Is(err, failure.ErrUsage) || errors.Is(err, failure.ErrRefused)
}
