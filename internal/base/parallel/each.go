package parallel

import (
	"context"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
)

// ForEach calls work for 0 to count-1, starting them in that order, with at most limit running at once.
// The first error, or the end of ctx, cancels the running calls and starts no more.
func ForEach(ctx context.Context, count, limit int, work func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	worker := func(ctx context.Context) error {
		for {
			i := int(next.Add(1) - 1)
			if i >= count {
				return nil
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := work(ctx, i); err != nil {
				return err
			}
		}
	}
	workers := min(count, limit)
	if workers <= 1 {
		return failure.Catch(func() error { return worker(ctx) })
	}
	group, ctx := WithContext(ctx)
	for range workers {
		group.Go(func() error { return worker(ctx) })
	}
	return group.Wait()
}

// Map is ForEach over items, and returns the results in the order of the items.
func Map[In, Out any](
	ctx context.Context, items []In, limit int, work func(context.Context, In) (Out, error),
) ([]Out, error) {
	results := make([]Out, len(items))
	err := ForEach(ctx, len(items), limit, func(ctx context.Context, i int) error {
		var err error
		results[i], err = work(ctx, items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
