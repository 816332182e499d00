package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestMapKeepsTheOrderWithinItsLimit(t *testing.T) {
	items := make([]int, 500)
	for i := range items {
		items[i] = i
	}
	for _, limit := range []int64{1, 3, 1000} {
		var running atomic.Int64
		got, err := Map(t.Context(), items, int(limit), func(_ context.Context, item int) (int, error) {
			defer running.Add(-1)
			if now := running.Add(1); now > limit {
				t.Errorf("%d calls ran at once, with a limit of %d", now, limit)
			}
			return item, nil
		})
		if err != nil || !slices.Equal(got, items) {
			t.Errorf("limit %d: got %v, %v", limit, got, err)
		}
	}
}

func TestTheFirstErrorCancelsTheOtherCalls(t *testing.T) {
	broken := errors.New("broken")
	var started atomic.Int64
	err := ForEach(t.Context(), 100, 4, func(ctx context.Context, i int) error {
		started.Add(1)
		if i == 3 {
			return broken
		}
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, broken) || started.Load() != 4 {
		t.Errorf("got %v after %d calls", err, started.Load())
	}
}

func TestAPanicBecomesAnErrorAtAnyLimit(t *testing.T) {
	for _, limit := range []int{1, 4} {
		err := ForEach(t.Context(), 8, limit, func(context.Context, int) error { panic("out of range") })
		if err == nil || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("limit %d: got %v", limit, err)
		}
	}
}
