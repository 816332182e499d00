package local

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const deleteBatch = 256

func (d disk) Delete(ctx context.Context, paths []string) map[string]error {
	var mu sync.Mutex
	remaining := map[string]error{}
	var group parallel.Group
	group.SetLimit(2 * d.Concurrency())
	checksums := checksumFinders(paths)
	for batch := range slices.Chunk(paths, deleteBatch) {
		group.Go(func() error {
			r := remover{checksums: checksums}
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
	// Only a panic fails the group, and then no path is known to be gone.
	if err := group.Wait(); err != nil {
		for _, file := range paths {
			remaining[file] = err
		}
	}
	return remaining
}

// checksumFinders returns, for each folder that loses many files, a function that lists its checksum files once.
// That is cheaper than trying to remove a checksum for every file.
func checksumFinders(paths []string) map[string]func() map[string]bool {
	counts := map[string]int{}
	finders := map[string]func() map[string]bool{}
	for _, file := range paths {
		dir, _ := path.Split(store.LocalPath(file))
		counts[dir]++
		if counts[dir] == deleteBatch {
			finders[dir] = sync.OnceValue(func() map[string]bool { return checksumsIn(dir) })
		}
	}
	return finders
}

func checksumsIn(dir string) map[string]bool {
	found := map[string]bool{}
	if folder, err := open(dir); err == nil {
		defer folder.Close()
		names, _ := folder.Readdirnames(0)
		for _, name := range names {
			if isChecksum(name) {
				found[name] = true
			}
		}
	}
	return found
}

// remover keeps the last folder open, which spares the kernel a walk of each path.
type remover struct {
	dir       string
	folder    *os.File
	checksums map[string]func() map[string]bool
}

func (r *remover) remove(ctx context.Context, file string) (err error) {
	if err := check(ctx, file); err != nil {
		return err
	}
	dir, name := path.Split(file)
	if r.folder == nil || dir != r.dir {
		r.close()
		r.folder, err = open(dir)
		if err != nil {
			return err
		}
		r.dir = dir
	}
	// The checksum goes first, since nothing would find it afterwards. A stray one harms no reader.
	if find := r.checksums[dir]; find == nil || find()[checksumName(name)] {
		_ = removeIn(r.folder, checksumName(name))
	}
	return removeIn(r.folder, name)
}

func (r *remover) close() {
	if r.folder != nil {
		r.folder.Close()
		r.folder = nil
	}
}
