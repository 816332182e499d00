package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/desilt/desilt/internal/store"
)

var (
	errRangeIgnored = store.Mark(errors.New("the store ignored the range of a read"), errors.ErrUnsupported)
	errReplaced     = errors.New("the object was replaced while it was being read; run again")
)

func (s *Store) get(ctx context.Context, path string, offset, length int64) (Body, error) {
	body, err := s.bucket.Get(ctx, keyOf(path), offset, length)
	if err == nil && offset > 0 && !body.Ranged {
		body.Close()
		return Body{}, errRangeIgnored
	}
	return body, err
}

// ReadAt asks again if the reply breaks off.
func (s *Store) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	if len(p) == 0 {
		return ctx.Err()
	}
	short := false
	err := s.send(ctx, get, path, func() error {
		body, err := s.get(ctx, path, offset, int64(len(p)))
		if err != nil {
			return err
		}
		defer body.Close()
		// io.ReadFull would not tell a short object from a broken connection.
		filled := 0
		for filled < len(p) && err == nil {
			var n int
			n, err = body.Read(p[filled:])
			filled += n
		}
		short = filled < len(p)
		if short && !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	})
	if err == nil && short {
		return &fs.PathError{Op: get.name, Path: path, Err: io.ErrUnexpectedEOF}
	}
	return err
}

// Open resumes where a reply broke off.
func (s *Store) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	r := &reader{store: s, ctx: ctx, path: path}
	if err := r.request(); err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	Body
	store  *Store
	ctx    context.Context
	path   string
	offset int64
	err    error
}

func (r *reader) request() error {
	return r.store.send(r.ctx, get, r.path, func() error {
		body, err := r.store.get(r.ctx, r.path, r.offset, 0)
		if err == nil {
			r.Body = body
		}
		return err
	})
}

func (r *reader) Read(p []byte) (n int, err error) {
	for breaks := 1; n == 0 && len(p) > 0 && r.err == nil; breaks++ {
		n, err = r.Body.Read(p)
		r.offset += int64(n)
		switch {
		case err == nil || errors.Is(err, io.EOF):
			return n, err
		case breaks == maxAttempts:
			r.err = fmt.Errorf("read %s: %w", r.path, withoutURL(err))
		default:
			r.err = r.resume()
		}
	}
	return n, r.err
}

func (r *reader) resume() error {
	r.store.meter.Count(func(requests *store.Requests) { requests.Failed++ })
	tag := r.Tag
	r.Close()
	if err := r.request(); err != nil {
		return err
	}
	if r.Tag != tag && r.offset > 0 {
		return &fs.PathError{Op: get.name, Path: r.path, Err: errReplaced}
	}
	return nil
}
