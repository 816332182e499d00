package retry

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func isEOF(err error) bool { return errors.Is(err, io.EOF) }

func TestOnlyTransientErrorsAreRetried(t *testing.T) {
	for failure, want := range map[error]int{nil: 1, io.ErrClosedPipe: 1, io.EOF: 4} {
		calls := 0
		err := NewBackoff(1, 1).Do(t.Context(), 4, isEOF, func() error {
			calls++
			return failure
		})
		if !errors.Is(err, failure) || calls != want {
			t.Errorf("%v: got %v after %d calls", failure, err, calls)
		}
	}
}

func TestTheEndOfTheContextEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		err := NewBackoff(time.Hour, time.Hour).Do(ctx, 4, isEOF, func() error { return io.EOF })
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
