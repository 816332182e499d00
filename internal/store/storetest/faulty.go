package storetest

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/desilt/desilt/internal/store"
)

// ErrInjected is the error of a call that a Fault failed.
var ErrInjected = errors.New("injected fault")

// Call is one use of a store.
type Call struct {
	// Op is the name of a Store method, or "Write" or "Close" of a Writer.
	Op   string
	Path string
}

// Changes reports whether the call can change what the store holds.
func (c Call) Changes() bool {
	return c.Op == "Close" || c.Op == "CreateIfAbsent" || c.Op == "Move" || c.Op == "Clone" || c.Op == "Delete"
}

// Fault fails one call to the stores that it wraps. Each path of a Delete or a Clone is a call.
//
// To fail every call in turn, raise Nth from 1 until Fired reports false.
type Fault struct {
	// Nth is the call to fail, from 1. Zero fails none.
	Nth int
	// After lets the call take effect before it fails, as when a reply is lost.
	After bool
	// Crash also fails every later call, without effect, as if the process had died.
	Crash bool
	// Match, if set, selects the calls that count towards Nth.
	Match func(Call) bool
	// Before, if set, runs ahead of every call, so that a test can race it.
	Before func(Call)

	mu     sync.Mutex
	calls  []Call
	failed *Call
}

// Wrap returns s with the fault in it.
func (f *Fault) Wrap(s store.Store) store.Store { return faulty{s, f} }

// Fired returns the call that was failed, if the Nth came.
func (f *Fault) Fired() (Call, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed == nil {
		return Call{}, false
	}
	return *f.failed, true
}

// Calls returns the calls that have counted so far.
func (f *Fault) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[:len(f.calls):len(f.calls)]
}

// decide counts the call, and says whether it takes effect and whether it reports an error.
func (f *Fault) decide(call Call) (happens, fails bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed != nil && f.Crash {
		return false, true
	}
	if f.Match != nil && !f.Match(call) {
		return true, false
	}
	f.calls = append(f.calls, call)
	if len(f.calls) != f.Nth {
		return true, false
	}
	f.failed = &call
	return f.After, true
}

func (f *Fault) do(op, path string, effect func() error) error {
	if f.Before != nil {
		f.Before(Call{op, path})
	}
	var err error
	happens, fails := f.decide(Call{op, path})
	if happens {
		err = effect()
	}
	if fails {
		return ErrInjected
	}
	return err
}

type faulty struct {
	store.Store
	fault *Fault
}

func (s faulty) List(ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error) error {
	return s.fault.do("List", dir, func() error { return s.Store.List(ctx, dir, options, visit) })
}

func (s faulty) Stat(ctx context.Context, path string) (entry store.Entry, err error) {
	err = s.fault.do("Stat", path, func() (err error) {
		entry, err = s.Store.Stat(ctx, path)
		return err
	})
	return entry, err
}

func (s faulty) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	return s.fault.do("ReadAt", path, func() error { return s.Store.ReadAt(ctx, path, p, offset) })
}

func (s faulty) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	var r io.ReadCloser
	err := s.fault.do("Open", path, func() (err error) {
		r, err = s.Store.Open(ctx, path)
		return err
	})
	if err != nil && r != nil {
		r.Close()
		return nil, err
	}
	return r, err
}

func (s faulty) Create(ctx context.Context, path string) (store.Writer, error) {
	var w store.Writer
	err := s.fault.do("Create", path, func() (err error) {
		w, err = s.Store.Create(ctx, path)
		return err
	})
	if err != nil {
		if w != nil {
			w.Abort()
		}
		return nil, err
	}
	return &faultyWriter{Writer: w, fault: s.fault, path: path}, nil
}

func (s faulty) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	return s.fault.do("CreateIfAbsent", path, func() error { return s.Store.CreateIfAbsent(ctx, path, write) })
}

func (s faulty) Move(ctx context.Context, from, to string) error {
	return s.fault.do("Move", from, func() error { return s.Store.Move(ctx, from, to) })
}

func (s faulty) Clone(ctx context.Context, pairs []store.Pair) error {
	for _, pair := range pairs {
		err := s.fault.do("Clone", pair.From, func() error { return s.Store.Clone(ctx, []store.Pair{pair}) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (s faulty) Delete(ctx context.Context, paths []string) map[string]error {
	remaining := map[string]error{}
	for _, path := range paths {
		err := s.fault.do("Delete", path, func() error { return s.Store.Delete(ctx, []string{path})[path] })
		if err != nil {
			remaining[path] = err
		}
	}
	return remaining
}

type faultyWriter struct {
	store.Writer
	fault   *Fault
	path    string
	started bool
}

// Write counts only an object's first write, since failing any other has the same result.
func (w *faultyWriter) Write(p []byte) (n int, err error) {
	if w.started {
		return w.Writer.Write(p)
	}
	w.started = true
	err = w.fault.do("Write", w.path, func() (err error) {
		n, err = w.Writer.Write(p)
		return err
	})
	return n, err
}

func (w *faultyWriter) Close() error {
	defer w.Abort()
	return w.fault.do("Close", w.path, w.Writer.Close)
}
