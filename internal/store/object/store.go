package object

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/store"
)

// Concurrency keeps a store with 25 ms of latency near the 5,500 reads a second that S3 allows a prefix.
const Concurrency = 128

const (
	maxAttempts = 12
	// An endpoint that has never answered is more likely wrong than busy.
	firstContactAttempts = 3
	firstContactTime     = 8 * time.Second
)

// Store is one bucket. It takes no notice of the scheme and host of a path.
type Store struct {
	bucket Bucket
	meter  *store.Meter
	// answered means that the endpoint has replied to some request.
	answered atomic.Bool
	// uploading bounds the parts in flight, and so their memory.
	uploading chan struct{}

	proofMu sync.Mutex
	// proven means that the service was seen to honour create-if-absent.
	proven bool
}

// New returns the store of a bucket. The meter may be nil.
func New(bucket Bucket, meter *store.Meter) *Store {
	return &Store{bucket: bucket, meter: meter, uploading: make(chan struct{}, partsInFlight)}
}

// Concurrency is high, because latency is the cost.
func (s *Store) Concurrency() int { return Concurrency }

// verb is a kind of request.
type verb struct {
	name  string
	count func(*store.Requests)
}

var (
	get    = verb{"read", func(r *store.Requests) { r.Get++ }}
	head   = verb{"stat", func(r *store.Requests) { r.Head++ }}
	list   = verb{"list", func(r *store.Requests) { r.List++ }}
	put    = verb{"write", func(r *store.Requests) { r.Put++ }}
	remove = verb{"delete", func(r *store.Requests) { r.Delete++ }}
)

// send repeats a request, with growing random pauses, while its error is transient.
func (s *Store) send(ctx context.Context, v verb, path string, request func() error) error {
	backoff := retry.NewBackoff(40*time.Millisecond, 10*time.Second)
	start := time.Now()
	for attempt := 1; ctx.Err() == nil; attempt++ {
		s.meter.Count(v.count)
		err := request()
		if _, refused := errors.AsType[*Error](err); refused || err == nil {
			s.answered.Store(true)
		}
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		again := transient(err)
		if again {
			s.meter.Count(func(r *store.Requests) { r.Failed++ })
		}
		unreachable := !s.answered.Load() && (attempt == firstContactAttempts || time.Since(start) > firstContactTime)
		if !again || attempt == maxAttempts || unreachable {
			return &fs.PathError{Op: v.name, Path: path, Err: explain(err, s.bucket.Traits())}
		}
		backoff.Pause(ctx)
	}
	return ctx.Err()
}

func keyOf(path string) string {
	_, _, key := store.ParseURL(path)
	return key
}

// Stat finds objects only, since a bucket has no folders.
func (s *Store) Stat(ctx context.Context, path string) (entry store.Entry, err error) {
	if keyOf(path) == "" {
		return entry, &fs.PathError{Op: head.name, Path: path, Err: fs.ErrNotExist}
	}
	err = s.send(ctx, head, path, func() (err error) {
		entry, err = s.bucket.Stat(ctx, keyOf(path))
		return err
	})
	entry.Path = path
	return entry, err
}

// Move copies, and then deletes.
func (s *Store) Move(ctx context.Context, from, to string) error {
	if err := s.copy(ctx, from, to); err != nil {
		return err
	}
	return s.deleteOne(ctx, from)
}

// Clone copies each object.
func (s *Store) Clone(ctx context.Context, pairs []store.Pair) error {
	return parallel.ForEach(ctx, len(pairs), Concurrency, func(ctx context.Context, i int) error {
		err := s.copy(ctx, pairs[i].From, pairs[i].To)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// copy has the service copy the object or, if it cannot, reads the object and writes it again.
func (s *Store) copy(ctx context.Context, from, to string) error {
	err := s.send(ctx, put, to, func() error { return s.bucket.Copy(ctx, keyOf(from), keyOf(to)) })
	if errors.Is(err, errors.ErrUnsupported) {
		return store.Copy(ctx, s, from, to)
	}
	return err
}

// Section makes data the body of a request.
func Section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
