package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/desilt/desilt/internal/store"
)

func (disk) Create(ctx context.Context, file string) (store.Writer, error) {
	w, err := newWriter(ctx, store.LocalPath(file))
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (disk) CreateIfAbsent(ctx context.Context, file string, write func(io.Writer) error) error {
	w, err := newWriter(ctx, store.LocalPath(file))
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(w); err != nil {
		return err
	}
	return w.publish(func() error { return w.draft.link(w.path) })
}

type writer struct {
	blockWriter
	ctx   context.Context
	path  string
	draft *draft
}

func newWriter(ctx context.Context, file string) (*writer, error) {
	if err := check(ctx, file); err != nil {
		return nil, err
	}
	if err := makeFolder(path.Dir(file)); err != nil {
		return nil, err
	}
	d, err := newDraftFor(ctx, file)
	if err != nil {
		return nil, err
	}
	return &writer{blockWriter: blockWriter{file: d.file}, ctx: ctx, path: file, draft: d}, nil
}

func (w *writer) Close() error {
	defer w.Abort()
	return w.publish(func() error { return w.draft.replace(w.path) })
}

func (w *writer) Abort() {
	_ = w.queued.Wait() // What fails to reach a discarded file does not matter.
	w.draft.discard()
}

// publish makes the content durable, and then calls giveName to make it visible.
func (w *writer) publish(giveName func() error) error {
	err := errors.Join(w.ctx.Err(), w.flush())
	if err == nil {
		err = w.draft.file.Sync()
	}
	if err == nil {
		err = giveName()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", w.path, err)
	}
	return syncFolder(path.Dir(w.path))
}

// draft is a file that readers cannot see yet. Where the system allows, it has
// no name at all, so that a killed process leaves nothing behind.
type draft struct {
	file *os.File
	name string
}

// newDraftFor settles who may read the file before it holds a byte.
func newDraftFor(ctx context.Context, file string) (*draft, error) {
	origin, derived := ctx.Value(originKey{}).(*origin)
	if !derived {
		return newDraft(path.Dir(file), 0o666)
	}
	allowed, err := origin.accessAt(file)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(path.Dir(file), 0o600)
	if err != nil {
		return nil, err
	}
	if err := grant(d.file, allowed); err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

func newDraft(dir string, mode fs.FileMode) (*draft, error) {
	if f := createUnnamed(dir, mode); f != nil {
		return &draft{file: f}, nil
	}
	name := hiddenName(dir)
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &draft{file: f, name: name}, err
}

func hiddenName(dir string) string { return path.Join(dir, ".desilt-"+rand.Text()+".tmp") }

// link gives the draft a name that must be free.
func (d *draft) link(file string) (err error) {
	if d.name == "" {
		err = linkUnnamed(d.file, file)
	} else {
		err = d.file.Close()
		if err == nil {
			err = os.Link(d.name, file)
		}
	}
	if err != nil {
		return err
	}
	return removeChecksum(file)
}

func (d *draft) replace(file string) error {
	if d.name == "" {
		if err := d.link(file); !errors.Is(err, fs.ErrExist) {
			return err
		}
		d.name = hiddenName(path.Dir(file))
		if err := linkUnnamed(d.file, d.name); err != nil {
			return err
		}
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	return replace(d.name, file)
}

func (d *draft) discard() {
	d.file.Close()
	if d.name != "" {
		os.Remove(d.name)
	}
}

// makeFolder creates dir and its parents, durably.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == path.Dir(dir) {
		return err
	}
	if err := makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(path.Dir(dir))
}
