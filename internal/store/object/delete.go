package object

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"
)

// parallelBatches is low because S3 counts each key against 3,500 deletes a second.
const parallelBatches = 4

// Delete sends batches, and then one request for each key that a batch left, since not every service takes them.
func (s *Store) Delete(ctx context.Context, paths []string) map[string]error {
	var mu sync.Mutex
	remaining := map[string]error{}
	record := func(err error, paths ...string) {
		mu.Lock()
		defer mu.Unlock()
		for _, path := range paths {
			remaining[path] = err
		}
	}
	var batches, singles parallel.Group
	batches.SetLimit(parallelBatches)
	singles.SetLimit(Concurrency)
	for batch := range slices.Chunk(paths, s.bucket.Traits().DeleteBatch) {
		batches.Go(func() error {
			left, err := s.deleteBatch(ctx, batch)
			if err != nil {
				record(err, batch...)
			}
			for _, path := range left {
				singles.Go(func() error {
					if err := s.deleteOne(ctx, path); err != nil {
						record(err, path)
					}
					return nil
				})
			}
			return nil
		})
	}
	// Only a panic fails a group, and then no path is known to be gone.
	if err := cmp.Or(batches.Wait(), singles.Wait()); err != nil {
		record(err, paths...)
	}
	return remaining
}

// deleteBatch returns the paths to try singly, or an error that single requests would meet too.
func (s *Store) deleteBatch(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 1 {
		return paths, nil
	}
	keys := make([]string, len(paths))
	byKey := map[string]string{}
	for i, path := range paths {
		keys[i] = keyOf(path)
		byKey[keys[i]] = path
	}
	var left []string
	err := s.send(ctx, remove, paths[0], func() (err error) {
		left, err = s.bucket.DeleteBatch(ctx, keys)
		return err
	})
	if refusal, ok := errors.AsType[*Error](err); ok && !transient(refusal) && !refusal.badCredentials() {
		return paths, nil
	}
	if err != nil {
		return nil, err
	}
	for i, key := range left {
		left[i] = byKey[key]
		if left[i] == "" {
			return paths, nil
		}
	}
	return left, nil
}

func (s *Store) deleteOne(ctx context.Context, path string) error {
	err := s.send(ctx, remove, path, func() error { return s.bucket.Delete(ctx, keyOf(path)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
