package hdfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/store"
)

// closeTries gives the data nodes about a minute to report the last block.
const closeTries = 70

// renameFunc is one of the two ways to rename: over any target, or only to a free name.
type renameFunc func(client *hdfs.Client, from, to string) error

// Create implements store.Store.
func (c *Cluster) Create(ctx context.Context, url string) (store.Writer, error) {
	return c.newWriter(ctx, url, (*hdfs.Client).Rename)
}

// CreateIfAbsent implements store.Store.
func (c *Cluster) CreateIfAbsent(ctx context.Context, url string, write func(io.Writer) error) error {
	w, err := c.newWriter(ctx, url, renameIfAbsent)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(w); err != nil {
		return err
	}
	return w.Close()
}

// writer fills a hidden draft, and renames it when it is whole.
type writer struct {
	ctx        context.Context
	cluster    *Cluster
	url, draft string
	rename     renameFunc
	file       *hdfs.FileWriter
	// closed is set once the library's writer has been closed, and settled once the draft is published or removed.
	closed, settled bool
}

func (c *Cluster) newWriter(ctx context.Context, url string, rename renameFunc) (store.Writer, error) {
	w := &writer{ctx: ctx, cluster: c, url: url, rename: rename}
	dir, _ := store.Split(url)
	err := c.do(ctx, "write", url, func(client *hdfs.Client) error {
		folder, err := c.makeFolder(client, nameOf(dir))
		if err != nil {
			return err
		}
		if err := checkReplicated(folder); err != nil {
			return err
		}
		defaults, err := client.ServerDefaults()
		if err != nil {
			return err
		}
		w.draft = store.Join(dir, ".desilt-"+rand.Text()+".tmp")
		w.file, err = client.CreateFile(nameOf(w.draft), defaults.Replication, defaults.BlockSize, 0o666&^c.umask)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// makeFolder returns a folder, which it makes if need be.
func (c *Cluster) makeFolder(client *hdfs.Client, name string) (fs.FileInfo, error) {
	info, err := client.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) || name == "/" {
		return info, err
	}
	parent, err := c.makeFolder(client, path.Dir(name))
	if err != nil {
		return nil, err
	}
	mode := fs.ModePerm &^ c.umask
	// As in Hadoop, the umask must not cut down an inherited ACL, which would lock out the table's other writers.
	if parent.(*hdfs.FileInfo).HasAcl() {
		mode = parent.Mode().Perm()
	}
	if err := client.MkdirAll(name, mode); err != nil {
		return nil, err
	}
	return client.Stat(name)
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil || len(p) == 0 {
		return 0, err
	}
	if err := w.file.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return 0, w.failed(err)
	}
	n, err := w.file.Write(p)
	if err != nil {
		w.Abort()
		return n, w.failed(err)
	}
	return n, nil
}

func (w *writer) failed(err error) error {
	return &fs.PathError{Op: "write", Path: w.url, Err: w.cluster.explain(err)}
}

func (w *writer) Close() error {
	defer w.Abort()
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if w.closed {
		return &fs.PathError{Op: "write", Path: w.url, Err: fs.ErrClosed}
	}
	w.closed = true
	if err := w.file.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return w.failed(err)
	}
	backoff := retry.NewBackoff(2*time.Millisecond, time.Second)
	if err := backoff.Do(w.ctx, closeTries, hdfs.IsErrReplicating, w.file.Close); err != nil {
		return w.failed(err)
	}
	err := w.cluster.move(w.ctx, w.draft, w.url, w.rename)
	w.settled = err == nil
	return err
}

// Abort leaves for vacuum a draft that it cannot remove.
func (w *writer) Abort() {
	if w.settled {
		return
	}
	w.settled = true
	if !w.closed {
		w.closed = true
		_ = w.file.SetDeadline(time.Now().Add(dialTimeout))
		_ = w.file.Close() // This frees the connection to the data node.
	}
	ctx, release := interrupt.WithGrace(w.ctx)
	defer release()
	_ = w.cluster.remove(ctx, w.draft)
}

// Move implements store.Store.
func (c *Cluster) Move(ctx context.Context, from, to string) error {
	return c.move(ctx, from, to, func(client *hdfs.Client, from, to string) error {
		if _, err := c.makeFolder(client, path.Dir(to)); err != nil {
			return err
		}
		return client.Rename(from, to)
	})
}

// move tells by the file's id whether a rename whose reply was lost took effect.
func (c *Cluster) move(ctx context.Context, from, to string, rename renameFunc) error {
	var id uint64
	return c.do(ctx, "rename to", to, func(client *hdfs.Client) error {
		source, err := client.Stat(nameOf(from))
		if err == nil {
			id = statusOf(source).GetFileId()
			err = rename(client, nameOf(from), nameOf(to))
		}
		if id == 0 || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		target, targetErr := client.Stat(nameOf(to))
		if targetErr != nil || statusOf(target).GetFileId() == id {
			return targetErr
		}
		return err
	})
}

// Clone implements store.Store by copying, since HDFS has no hard links.
func (c *Cluster) Clone(ctx context.Context, pairs []store.Pair) error {
	return parallel.ForEach(ctx, len(pairs), concurrency, func(ctx context.Context, i int) error {
		err := store.Copy(ctx, c, pairs[i].From, pairs[i].To)
		if errors.Is(err, fs.ErrNotExist) {
			if _, err := c.Stat(ctx, pairs[i].From); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
		}
		return err
	})
}

// Delete implements store.Store. Files do not go to Hadoop's trash.
func (c *Cluster) Delete(ctx context.Context, urls []string) map[string]error {
	var mu sync.Mutex
	remaining := make(map[string]error, len(urls))
	for _, url := range urls {
		remaining[url] = nil
	}
	err := parallel.ForEach(ctx, len(urls), connections, func(ctx context.Context, i int) error {
		err := c.remove(ctx, urls[i])
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			delete(remaining, urls[i])
			return nil
		}
		remaining[urls[i]] = err
		// Each further file would wait as long for a cluster that is away.
		if isConnectionFault(err) {
			return err
		}
		return nil
	})
	for url, reason := range remaining {
		if reason == nil {
			remaining[url] = err
		}
	}
	return remaining
}

func (c *Cluster) remove(ctx context.Context, url string) error {
	err := c.do(ctx, "delete", url, func(client *hdfs.Client) error { return translate(client.Remove(nameOf(url))) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
