package ingest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/shred"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/store"
)

const (
	// Rows are handed on between files from flushBytes, and within a file from four times that.
	flushBytes = 512 << 10
	// cutPatience is how long a file on a disk that ends in mid-record is taken to be still growing.
	cutPatience = 5 * time.Minute
)

var (
	// errMisfit means that a record does not fit a provisional schema.
	errMisfit = errors.New("the schema is too narrow")
	// errTainted means that rows were handed on from a file that then had to be left out.
	errTainted = errors.New("the batch holds part of a file")
)

// load is one pass over the files of a batch.
type load struct {
	*run
	target      *shred.Target
	provisional bool
	write       func(columns []*column.Vector, rows int) error
	rejects     *rejects

	rows, done atomic.Int64
	tainted    atomic.Bool
}

// worker loads files on one goroutine.
type worker struct {
	*load
	ctx      context.Context
	opener   *opener
	shredder *shred.Shredder
	rejected rejectBuffer
	file     *file
	// flushed says that part of the file was handed on, and checked is where in it the size was last looked at.
	flushed bool
	checked int64
	// rereader reads the file again, to settle what a value means.
	rereader *opener
}

func (l *load) all(ctx context.Context, files []*file) error {
	err := l.inParallel(ctx, files, func() (visitor, func() error) {
		w := l.newWorker(ctx)
		return func(_ int, f *file) error {
			err := w.loadFile(f)
			done := l.done.Add(1)
			if l.Progress != nil && done%64 == 1 {
				l.Progress(done, int64(len(files)))
			}
			return err
		}, w.flush
	})
	if err == nil && l.tainted.Load() {
		return errTainted
	}
	return err
}

func (l *load) newWorker(ctx context.Context) *worker {
	values := l.Values
	// Rounding would hide that a guessed type is too narrow.
	values.Coerce = values.Coerce && !l.provisional
	w := &worker{
		load:     l,
		ctx:      ctx,
		opener:   l.newOpener(),
		rereader: l.newOpener(),
		shredder: shred.New(l.target, values),
	}
	w.shredder.Parser.Guessed = l.provisional && l.info == nil
	w.shredder.Survey = func() (*shred.Survey, error) {
		survey := l.newSurvey()
		whole := *w.file
		whole.from = 0
		return survey, w.rereader.survey(ctx, whole, survey, 0)
	}
	return w
}

func (w *worker) loadFile(f *file) error {
	if f.waiting || f.touched {
		return nil
	}
	if f.spoiled != nil {
		w.rejected.add(f.spoiled)
		return nil
	}
	w.file = f
	w.flushed = false
	w.checked = 0
	w.shredder.StartFile(f.labels())
	rows := w.shredder.Count
	rejected := w.rejected
	if err := w.opener.read(w.ctx, f, w.add); err != nil {
		if err := w.leaveOut(f, err); err != nil {
			return err
		}
		if w.flushed {
			w.tainted.Store(true)
			return nil
		}
		w.shredder.Truncate(rows)
		w.rejected = rejected
		if f.spoiled != nil {
			w.rejected.add(f.spoiled)
		}
	}
	return w.flushFrom(flushBytes)
}

// leaveOut marks a file as waiting or spoiled, or gives the error back if it must stop the batch.
func (w *worker) leaveOut(f *file, err error) error {
	p, _ := errors.AsType[*problem](err)
	switch {
	case errors.Is(err, errMoving) || p != nil && w.mayBeGrowing(&p.Fault):
		f.waiting = true
	case p != nil && p.Scope == record.WholeFile && w.rejects != nil && f.prior.Taken == 0:
		f.spoiled = p
		p.text = nil
	default:
		return err
	}
	return nil
}

func (w *worker) mayBeGrowing(fault *record.Fault) bool {
	_, inPlace := w.Source.Store.(store.InPlace)
	return fault.Cut && inPlace && time.Since(w.file.Modified) < max(cutPatience, w.Settle)
}

func (w *worker) add(tokens []record.Token, fault *record.Fault) error {
	if fault == nil {
		w.shredder.Parser.Separator = w.opener.separator
		if err := w.shredder.Add(tokens); err != nil {
			fault, _ = errors.AsType[*record.Fault](err)
			if fault == nil {
				return err
			}
			if w.provisional {
				return errMisfit
			}
		}
	}
	if fault != nil {
		p := w.opener.locate(w.file, fault)
		if w.rejects == nil || fault.Scope != record.OneRecord || w.mayBeGrowing(fault) {
			return p
		}
		w.rejected.add(p)
	}
	if _, end := w.opener.reader.Span(); end-w.checked > flushBytes/8 || w.shredder.Count%64 == 63 {
		w.checked = end
		return w.flushFrom(4 * flushBytes)
	}
	return nil
}

func (w *worker) flushFrom(size int) error {
	if w.shredder.Bytes()+len(w.rejected.lines) < size {
		return nil
	}
	return w.flush()
}

func (w *worker) flush() error {
	w.flushed = true
	if rows := w.shredder.Count; rows > 0 {
		if err := w.write(w.shredder.Vectors, rows); err != nil {
			return err
		}
		w.rows.Add(int64(rows))
		w.shredder.Clear()
	}
	if w.rejected.count > 0 {
		if err := w.rejects.write(&w.rejected); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}
