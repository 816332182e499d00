package object

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const (
	// PartSize is the same for every part but the last, as some services demand.
	PartSize      = 8 << 20
	maxParts      = 10_000
	partsInFlight = 8
)

var partBuffers = sync.Pool{New: func() any { return new([PartSize]byte) }}

// Create sends a small object with one request, and streams a large one in parts.
func (s *Store) Create(ctx context.Context, path string) (store.Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &writer{store: s, path: path}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	if s.bucket.Traits().PartsInOrder {
		w.sending.SetLimit(1)
	}
	return w, nil
}

type writer struct {
	store  *Store
	path   string
	ctx    context.Context
	cancel context.CancelCauseFunc

	buffer  []byte
	parts   int
	sending parallel.Group
	// upload is nil before the first part, and once it is completed or aborted.
	upload Upload
}

func (w *writer) Write(p []byte) (written int, err error) {
	for written < len(p) && w.ctx.Err() == nil {
		if len(w.buffer) == PartSize {
			w.sendPart(false)
			w.buffer = partBuffers.Get().(*[PartSize]byte)[:0]
		}
		n := min(len(p)-written, PartSize-len(w.buffer))
		if need := len(w.buffer) + n; need > cap(w.buffer) && need > PartSize/8 {
			w.buffer = append(partBuffers.Get().(*[PartSize]byte)[:0], w.buffer...)
		}
		w.buffer = append(w.buffer, p[written:written+n]...)
		written += n
	}
	return written, context.Cause(w.ctx)
}

// sendPart sends the buffer in the background. A failure cancels the writer.
func (w *writer) sendPart(last bool) {
	if err := w.start(); err != nil {
		w.cancel(err)
		return
	}
	data := w.buffer
	index := w.parts
	w.buffer = nil
	w.parts++
	w.store.uploading <- struct{}{}
	w.sending.Go(func() error {
		defer func() { <-w.store.uploading }()
		failed := false
		err := w.store.send(w.ctx, put, w.path, func() error {
			err := w.upload.Part(w.ctx, index, data, last)
			failed = failed || err != nil
			return err
		})
		if err != nil {
			w.cancel(err)
		} else if !failed { // The transport may still be reading for a request that failed early.
			partBuffers.Put((*[PartSize]byte)(data[:PartSize]))
		}
		return nil
	})
}

func (w *writer) start() error {
	if w.parts == maxParts {
		return fmt.Errorf("write %s: an object may hold at most %d MB; choose a smaller target size",
			w.path, maxParts*PartSize>>20)
	}
	if w.upload != nil {
		return nil
	}
	return w.store.send(w.ctx, put, w.path, func() error {
		upload, err := w.store.bucket.StartUpload(w.ctx, keyOf(w.path))
		if err == nil {
			w.upload = upload
		}
		return err
	})
}

func (w *writer) Close() error {
	defer w.Abort()
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	if w.parts == 0 {
		return w.store.send(w.ctx, put, w.path, func() error {
			return w.store.bucket.Put(w.ctx, keyOf(w.path), Section(w.buffer), false)
		})
	}
	w.sendPart(true)
	if err := w.sending.Wait(); err != nil {
		return err
	}
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	err := w.store.send(w.ctx, put, w.path, func() error { return w.upload.Complete(w.ctx, w.parts) })
	if err == nil {
		w.upload = nil
	}
	return err
}

// Abort outlives the caller's context, since the service charges for parts until it is told.
func (w *writer) Abort() {
	w.cancel(fs.ErrClosed)
	_ = w.sending.Wait()
	if w.upload != nil {
		ctx, release := interrupt.WithGrace(w.ctx)
		defer release()
		_ = w.store.send(ctx, remove, w.path, func() error { return w.upload.Abort(ctx) })
	}
	w.upload = nil
	w.buffer = nil
}
