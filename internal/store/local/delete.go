package local

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/desilt/desilt/internal/store"
)

const deleteBatch = 256

func (d disk) Delete(ctx context.Context, paths []string) map[string]error {
	var mu sync.Mutex
	remaining := map[string]error{}
	var group errgroup.Group
	group.SetLimit(2 * d.Concurrency())
	for batch := range slices.Chunk(paths, deleteBatch) {
		group.Go(func() error {
			var r remover
			defer r.close()
			for _, file := range batch {
				if err := ignoreMissing(r.remove(ctx, store.LocalPath(file))); err != nil {
					mu.Lock()
					remaining[file] = &fs.PathError{Op: "delete", Path: file, Err: err}
					mu.Unlock()
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	return remaining
}

// remover keeps the last folder open, which spares the kernel a walk of each path.
type remover struct {
	dir    string
	folder *os.File
}

func (r *remover) remove(ctx context.Context, file string) (err error) {
	if err := check(ctx, file); err != nil {
		return err
	}
	dir, name := path.Split(file)
	if r.folder == nil || dir != r.dir {
		r.close()
		if r.folder, err = open(dir); err != nil {
			return err
		}
		r.dir = dir
	}
	// The checksum goes first, since nothing would find it afterwards. A stray one harms no reader.
	_ = removeIn(r.folder, checksumName(name))
	return removeIn(r.folder, name)
}

func (r *remover) close() {
	if r.folder != nil {
		r.folder.Close()
		r.folder = nil
	}
}
