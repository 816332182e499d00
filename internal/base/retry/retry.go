// Package retry spaces out the attempts at something that may succeed later.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Backoff is a series of pauses that double. Each varies at random by half, so that rivals do not retry in step.
type Backoff struct{ pauses backoff.ExponentialBackOff }

// NewBackoff returns pauses that grow from about first to about longest.
func NewBackoff(first, longest time.Duration) *Backoff {
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval:     first,
		MaxInterval:         longest,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}}
}

// Pause waits for the next pause to pass, or until ctx ends. The next attempt is left to report an ended context.
func (b *Backoff) Pause(ctx context.Context) {
	_ = Sleep(ctx, b.pauses.NextBackOff())
}

// Do calls try until it succeeds, fails with an error that is not transient, or has been called tries times.
// It returns the last error, which is that of ctx if it ended between attempts.
func (b *Backoff) Do(ctx context.Context, tries int, transient func(error) bool, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil || attempt >= tries || !transient(err) {
			return err
		}
		b.Pause(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// Sleep is time.Sleep that ends early, with an error, if ctx does.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
