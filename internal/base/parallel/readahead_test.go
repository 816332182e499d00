package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// countTo starts tasks of one weight that return 0 to count-1. The earlier a task, the longer it takes.
func countTo(count int, weight int64, started *atomic.Int64) func(context.Context, StartFunc[int]) error {
	return func(_ context.Context, start StartFunc[int]) error {
		for i := range count {
			err := start(weight, func() (int, error) {
				started.Add(1)
				time.Sleep(time.Duration(count - i))
				return i, nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func TestReadAheadKeepsTheOrderWithinItsWindow(t *testing.T) {
	for _, c := range []struct {
		window        Window
		weight, ahead int64
	}{
		{Window{Tasks: 3}, 100, 3},
		{Window{Tasks: 5, Weight: 10}, 4, 2},
		{Window{Tasks: 5, Weight: 10}, 99, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			ahead := StartReadAhead(t.Context(), c.window, countTo(6, c.weight, &started))
			defer ahead.Close()
			time.Sleep(time.Second)
			if started.Load() != c.ahead {
				t.Errorf("%+v: %d tasks started", c, started.Load())
			}
			var got []int
			err := ahead.Each(func(i int) error {
				got = append(got, i)
				return nil
			})
			if err != nil || !slices.Equal(got, []int{0, 1, 2, 3, 4, 5}) {
				t.Errorf("%+v: got %v, %v", c, got, err)
			}
		})
	}
}

func TestACancelledReadAheadDoesNotLookComplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ahead := StartReadAhead(ctx, Window{Tasks: 2}, countTo(100, 0, new(atomic.Int64)))
	defer ahead.Close()
	err := ahead.Each(func(int) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAPanicInATaskReachesTheConsumerAndCloseEndsTheRest(t *testing.T) {
	ahead := StartReadAhead(t.Context(), Window{Tasks: 2}, func(ctx context.Context, start StartFunc[int]) error {
		err := start(0, func() (int, error) { panic("out of range") })
		for err == nil {
			err = start(0, func() (int, error) {
				<-ctx.Done()
				return 0, nil
			})
		}
		return err
	})
	defer ahead.Close()
	if _, _, err := ahead.Next(); err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v", err)
	}
}
