package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const listBatch = 1024

type listing struct {
	store.ListOptions
	root  string
	ctx   context.Context
	group *parallel.Group

	mu       sync.Mutex
	visit    func(store.Entry) error
	visitErr error
}

func (d disk) List(ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error) error {
	if err := check(ctx, dir); err != nil {
		return err
	}
	l := &listing{ListOptions: options, root: store.Join(dir), visit: visit}
	l.group, l.ctx = parallel.WithContext(ctx)
	l.group.SetLimit(d.Concurrency())
	// A small folder is listed without starting a goroutine.
	if err := l.folder(l.root); err != nil {
		l.group.Go(func() error { return err }) // This cancels the subfolders that are being listed.
	}
	return l.group.Wait()
}

// folder lists dir, which ends with a slash.
func (l *listing) folder(dir string) error {
	f, err := open(store.LocalPath(dir))
	if err != nil {
		return ignoreMissing(err)
	}
	defer f.Close()
	var batches sync.WaitGroup
	defer batches.Wait()
	for l.ctx.Err() == nil {
		names, err := f.ReadDir(listBatch)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return ignoreMissing(err)
		}
		if len(names) < listBatch {
			err = l.batch(f, dir, names)
		} else {
			batches.Add(1)
			err = l.group.GoOrRun(func() error {
				defer batches.Done()
				return l.batch(f, dir, names)
			})
		}
		if err != nil {
			return err
		}
	}
	return l.ctx.Err()
}

func (l *listing) batch(f *os.File, dir string, names []fs.DirEntry) error {
	entries := make([]store.Entry, 0, len(names))
	for _, name := range names {
		entry := store.Entry{Path: dir + name.Name(), Dir: name.IsDir()}
		if entry.Dir && l.Recursive {
			if dir == l.root && name.Name() == l.Unwanted {
				continue
			}
			if err := l.group.GoOrRun(func() error { return l.folder(entry.Path + "/") }); err != nil {
				return err
			}
			continue
		}
		if isChecksum(name.Name()) || strings.TrimPrefix(entry.Path, l.root) <= l.After {
			continue
		}
		if !l.NamesOnly || name.Type()&fs.ModeSymlink != 0 {
			err := statIn(f, name.Name(), &entry)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return &fs.PathError{Op: "stat", Path: entry.Path, Err: err}
			}
		}
		entry.Link = name.Type()&fs.ModeSymlink != 0
		if entry.Dir && l.Recursive {
			// Following it gives files a second name, and skipping it hides them.
			return failure.Refusef(
				"%s is a symbolic link to a folder, so its files cannot be accounted for; replace the link with the folder",
				entry.Path)
		}
		entries = append(entries, entry)
	}
	return l.deliver(entries)
}

func (l *listing) deliver(entries []store.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := 0; i < len(entries) && l.visitErr == nil; i++ {
		l.visitErr = l.visit(entries[i])
	}
	return l.visitErr
}

// ignoreMissing also takes a file to be an empty folder, as object stores do.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
