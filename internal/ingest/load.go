package ingest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/shred"
	"github.com/desilt/desilt/internal/parquet"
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
	helpers     helpers[*worker]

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
	// flushed says that part of the file was handed on.
	flushed bool
	// rereader reads the file again, to settle what a value means.
	rereader *opener
}

func (l *load) all(ctx context.Context, files []*file) error {
	l.target.Budget = record.Budget{Memory: l.Memory}
	columns := len(parquet.Leaves(l.target.Fields))
	if err := l.checkWidth(columns); err != nil {
		return err
	}
	l.helpers.configure(l.Memory, columns, l.newHelper)
	err := runWorkers(ctx, files, l.workersFor(files, columns), func() (visitor, func() error) {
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

func (l *load) newShredder() *shred.Shredder {
	values := l.Values
	// Rounding would hide that a guessed type is too narrow.
	values.Coerce = values.Coerce && !l.provisional
	shredder := shred.New(l.target, values)
	shredder.Parser.Guessed = l.provisional && l.info == nil
	return shredder
}

func (l *load) newWorker(ctx context.Context) *worker {
	w := &worker{
		load:     l,
		ctx:      ctx,
		opener:   l.newOpener(),
		rereader: l.newOpener(),
		shredder: l.newShredder(),
	}
	// It reads under the reservation of the first opener, which would never give way to it.
	w.rereader.budget.Reserve = nil
	w.shredder.Survey = func() (*shred.Survey, error) {
		survey := l.newSurvey()
		whole := *w.file
		whole.from = 0
		return survey, w.rereader.survey(ctx, whole, survey, 0, nil)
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
	w.shredder.StartFile(f.labels())
	rows := w.shredder.Count
	rejected := w.rejected
	if err := w.helpers.read(w.ctx, w.opener, f, w, w.add); err != nil {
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
	// Helpers copy this, and may start after a bad record.
	w.shredder.Parser.Separator = w.opener.separator
	if fault == nil {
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
	return w.flushFrom(4 * flushBytes)
}

func (w *worker) flushFrom(size int64) error {
	if w.shredder.Bytes()+int64(len(w.rejected.lines)) < size {
		return nil
	}
	return w.flush()
}

// writeRows hands rows on, and clears them.
func (l *load) writeRows(rows *shred.Rows) error {
	if l.target.Budget.IsHuge(rows.Bytes()) {
		freeHugeCopies()
		defer freeHugeCopies()
	}
	defer rows.Clear()
	if rows.Count == 0 {
		return nil
	}
	l.rows.Add(int64(rows.Count))
	return l.write(rows.Vectors, rows.Count)
}

func (w *worker) flush() error {
	w.flushed = true
	if err := w.writeRows(&w.shredder.Rows); err != nil {
		return err
	}
	if w.rejected.count > 0 {
		if err := w.rejects.write(&w.rejected); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}
