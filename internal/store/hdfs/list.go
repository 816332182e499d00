package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// pageSize is the default of dfs.ls.limit, the most that a name node lists at once.
const pageSize = 1000

type listing struct {
	store.ListOptions
	cluster *Cluster
	root    string
	ctx     context.Context
	group   *parallel.Group

	mu       sync.Mutex
	visit    func(store.Entry) error
	visitErr error
}

// List implements store.Store.
func (c *Cluster) List(
	ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error,
) error {
	l := &listing{ListOptions: options, cluster: c, root: store.Join(dir), visit: visit}
	l.group, l.ctx = parallel.WithContext(ctx)
	l.group.SetLimit(connections)
	l.group.Go(func() error { return l.folder(l.root) })
	return l.group.Wait()
}

// folder lists dir, which ends with a slash.
func (l *listing) folder(dir string) error {
	pages := &pager{name: nameOf(dir)}
	for !pages.done {
		var page []fs.FileInfo
		err := l.cluster.do(l.ctx, "list", dir, func(client *hdfs.Client) (err error) {
			page, err = pages.next(client)
			return err
		})
		if err != nil {
			return err
		}
		for _, info := range page {
			if err := l.found(dir, info); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *listing) found(dir string, info fs.FileInfo) error {
	entry := entryOf(dir+info.Name(), info)
	if entry.Dir && l.Recursive {
		if dir == l.root && info.Name() == l.Unwanted {
			return nil
		}
		return l.group.GoOrRun(func() error { return l.folder(entry.Path + "/") })
	}
	if strings.TrimPrefix(entry.Path, l.root) <= l.After {
		return nil
	}
	whole, err := l.isWhole(entry, info)
	if err != nil || !whole {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.visitErr == nil {
		l.visitErr = l.visit(entry)
	}
	return l.visitErr
}

// isWhole is false for a file that is still being written, which must not pass for an empty or a short one.
// The name node counts only the full blocks of such a file, so only those sizes cost a request.
func (l *listing) isWhole(entry store.Entry, info fs.FileInfo) (whole bool, _ error) {
	blockSize := max(1, int64(statusOf(info).GetBlocksize()))
	if l.NamesOnly || entry.Dir || entry.Size%blockSize != 0 {
		return true, nil
	}
	err := l.cluster.do(l.ctx, "list", entry.Path, func(client *hdfs.Client) error {
		closed, err := isClosed(client, nameOf(entry.Path))
		if err != nil || !closed {
			return err
		}
		// It may have been closed since it was listed.
		now, err := client.Stat(nameOf(entry.Path))
		whole = err == nil && now.Size() == entry.Size
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, fs.ErrPermission):
		return true, nil
	}
	return whole, err
}

// pager reads a folder in order of name. After a fault it starts again, and passes over what it has returned.
type pager struct {
	name   string
	folder *hdfs.FileReader
	last   string
	done   bool
}

func (p *pager) next(client *hdfs.Client) ([]fs.FileInfo, error) {
	page, err := p.read(client)
	if errors.Is(err, fs.ErrNotExist) {
		p.done = true
		return nil, nil
	}
	if err != nil {
		p.folder = nil
		return nil, err
	}
	p.done = len(page) < pageSize
	for len(page) > 0 && page[0].Name() <= p.last {
		page = page[1:]
	}
	if len(page) > 0 {
		p.last = page[len(page)-1].Name()
	}
	return page, nil
}

// read takes a file, and a path below one, to be a missing folder.
func (p *pager) read(client *hdfs.Client) ([]fs.FileInfo, error) {
	if p.folder == nil {
		folder, err := client.Open(p.name)
		if errors.Is(err, fs.ErrPermission) && isFile(client, path.Dir(p.name)) {
			return nil, fs.ErrNotExist
		}
		if err != nil {
			return nil, err
		}
		if !folder.Stat().IsDir() {
			return nil, fs.ErrNotExist
		}
		p.folder = folder
	}
	page, err := p.folder.Readdir(pageSize)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is that of a connection.
		return nil, nil
	}
	return page, err
}

func isFile(client *hdfs.Client, name string) bool {
	info, err := client.Stat(name)
	return err == nil && !info.IsDir()
}
