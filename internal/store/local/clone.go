package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const cloneBatch = 256

// Clone makes hard links, and copies the files that the system will not link.
func (d disk) Clone(ctx context.Context, pairs []store.Pair) error {
	folders := map[string]bool{}
	for _, pair := range pairs {
		if err := check(ctx, pair.To); err != nil {
			return err
		}
		folders[path.Dir(store.LocalPath(pair.To))] = true
	}
	for dir := range folders {
		if err := makeFolder(dir); err != nil {
			return err
		}
	}
	batches := slices.Collect(slices.Chunk(pairs, cloneBatch))
	err := parallel.ForEach(ctx, len(batches), d.Concurrency(), func(ctx context.Context, i int) error {
		for _, pair := range batches[i] {
			if err := d.clone(ctx, store.LocalPath(pair.From), store.LocalPath(pair.To)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for dir := range folders {
		if err := syncFolder(dir); err != nil {
			return err
		}
	}
	return nil
}

func (d disk) clone(ctx context.Context, from, to string) error {
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := store.Copy(Derived(ctx, []string{from}), d, from, to); err != nil {
		return ignoreMissing(err)
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
