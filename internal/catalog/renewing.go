package catalog

import (
	"context"
	"io"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

// RenewalTime returns when to renew credentials: halfway to their expiry. It is zero if that is.
func RenewalTime(expiry time.Time) time.Time {
	if expiry.IsZero() {
		return expiry
	}
	return time.Now().Add(max(time.Second, time.Until(expiry)/2))
}

// RenewingStore outlives the credentials that it started with.
type RenewingStore struct {
	// Fresh returns the store for the next request, renewing its credentials if that is due.
	Fresh func(context.Context) store.Store
	// Parallel is the Concurrency of those stores.
	Parallel int
}

// List implements store.Store.
func (s RenewingStore) List(
	ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error,
) error {
	return s.Fresh(ctx).List(ctx, dir, options, visit)
}

// Stat implements store.Store.
func (s RenewingStore) Stat(ctx context.Context, path string) (store.Entry, error) {
	return s.Fresh(ctx).Stat(ctx, path)
}

// ReadAt implements store.Store.
func (s RenewingStore) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	return s.Fresh(ctx).ReadAt(ctx, path, p, offset)
}

// Open implements store.Store.
func (s RenewingStore) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return s.Fresh(ctx).Open(ctx, path)
}

// Create implements store.Store.
func (s RenewingStore) Create(ctx context.Context, path string) (store.Writer, error) {
	return s.Fresh(ctx).Create(ctx, path)
}

// CreateIfAbsent implements store.Store.
func (s RenewingStore) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	return s.Fresh(ctx).CreateIfAbsent(ctx, path, write)
}

// Move implements store.Store.
func (s RenewingStore) Move(ctx context.Context, from, to string) error {
	return s.Fresh(ctx).Move(ctx, from, to)
}

// Clone implements store.Store.
func (s RenewingStore) Clone(ctx context.Context, pairs []store.Pair) error {
	return s.Fresh(ctx).Clone(ctx, pairs)
}

// Delete implements store.Store.
func (s RenewingStore) Delete(ctx context.Context, paths []string) map[string]error {
	return s.Fresh(ctx).Delete(ctx, paths)
}

// Concurrency implements store.Store.
func (s RenewingStore) Concurrency() int { return s.Parallel }

// ProveConditions implements object.Prover.
func (s RenewingStore) ProveConditions(ctx context.Context, dir string) error {
	if prover, ok := s.Fresh(ctx).(object.Prover); ok {
		return prover.ProveConditions(ctx, dir)
	}
	return nil
}
