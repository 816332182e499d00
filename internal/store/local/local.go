// Package local is the store for local and mounted disks.
//
// Hadoop keeps a hidden .NAME.crc beside each file and fails on a mismatch.
// This store treats that checksum as part of NAME: it is never listed, and it
// goes when NAME is replaced, moved or deleted.
package local

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
)

type disk struct{}

// New returns the store. It also accepts file: URLs.
func New() store.Store { return disk{} }

func (disk) Concurrency() int { return 2 * runtime.GOMAXPROCS(0) }

// check keeps a URL in a table's metadata from being taken for a relative path.
func check(ctx context.Context, file string) error {
	if scheme, _, _ := store.ParseURL(file); scheme != "" && scheme != "file" {
		return failure.Refusef("%s is not on a local disk, as its table is; keep a table's files in one kind of store",
			file)
	}
	return ctx.Err()
}

func (disk) Stat(ctx context.Context, file string) (store.Entry, error) {
	if err := check(ctx, file); err != nil {
		return store.Entry{}, err
	}
	info, err := os.Stat(store.LocalPath(file))
	if err != nil {
		return store.Entry{}, err
	}
	return entryOf(file, info), nil
}

func entryOf(file string, info fs.FileInfo) store.Entry {
	return store.Entry{Path: file, Size: info.Size(), Modified: info.ModTime(), Dir: info.IsDir()}
}

func (disk) ReadAt(ctx context.Context, file string, p []byte, offset int64) error {
	if err := check(ctx, file); err != nil {
		return err
	}
	return readAt(store.LocalPath(file), p, offset)
}

func (disk) Open(ctx context.Context, file string) (io.ReadCloser, error) {
	if err := check(ctx, file); err != nil {
		return nil, err
	}
	f, err := open(store.LocalPath(file))
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (disk) Move(ctx context.Context, from, to string) error {
	if err := check(ctx, to); err != nil {
		return err
	}
	from = store.LocalPath(from)
	to = store.LocalPath(to)
	if err := makeFolder(path.Dir(to)); err != nil {
		return err
	}
	if err := replace(from, to); err != nil {
		return err
	}
	if err := removeChecksum(from); err != nil {
		return err
	}
	return syncFolder(path.Dir(to))
}

func replace(from, to string) error {
	if err := removeChecksum(to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func checksumName(name string) string { return "." + name + ".crc" }

func isChecksum(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc")
}

func removeChecksum(file string) error {
	dir, name := path.Split(file)
	return ignoreMissing(os.Remove(dir + checksumName(name)))
}
