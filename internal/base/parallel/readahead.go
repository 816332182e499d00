package parallel

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/base/failure"
)

// Window bounds the tasks that have started and whose results the consumer has not yet taken.
type Window struct {
	// Tasks is their greatest number, at least 1.
	Tasks int
	// Weight is their greatest total weight, or 0 for no limit. A heavier task runs alone.
	Weight int64
}

// StartFunc waits for room in the window, and then runs task on a goroutine of its own.
// It fails only when the read-ahead is closed or its context has ended.
type StartFunc[T any] func(weight int64, task func() (T, error)) error

// ReadAhead runs tasks before their results are needed, and hands the results over in the order of their start.
// It has one consumer.
type ReadAhead[T any] struct {
	window  Window
	slots   *semaphore.Weighted
	weights *semaphore.Weighted
	started chan *future[T]
	// produceErr may be read once started is closed.
	produceErr error
	cancel     context.CancelFunc
	running    Group
}

type future[T any] struct {
	weight int64
	done   chan struct{}
	value  T
	err    error
}

// StartReadAhead calls produce on another goroutine. Produce calls start for each task, and stops if that fails.
// Its context ends at Close, and is the one for the tasks to use. The caller must call Close.
func StartReadAhead[T any](
	ctx context.Context, window Window, produce func(ctx context.Context, start StartFunc[T]) error,
) *ReadAhead[T] {
	ctx, cancel := context.WithCancel(ctx)
	r := &ReadAhead[T]{
		window:  window,
		slots:   semaphore.NewWeighted(int64(window.Tasks)),
		weights: semaphore.NewWeighted(window.Weight),
		started: make(chan *future[T], window.Tasks),
		cancel:  cancel,
	}
	start := func(weight int64, task func() (T, error)) error { return r.start(ctx, weight, task) }
	r.running.Go(func() error {
		defer close(r.started)
		r.produceErr = failure.Catch(func() error { return produce(ctx, start) })
		return nil
	})
	return r
}

func (r *ReadAhead[T]) start(ctx context.Context, weight int64, task func() (T, error)) error {
	next := &future[T]{weight: min(weight, r.window.Weight), done: make(chan struct{})}
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := r.weights.Acquire(ctx, next.weight); err != nil {
		return err
	}
	r.running.Go(func() error {
		defer close(next.done)
		next.err = failure.Catch(func() (err error) {
			next.value, err = task()
			return err
		})
		return nil
	})
	r.started <- next
	return nil
}

// Next waits for the next task, and returns what it returned. After the last task, ok is false and err is what
// produce returned.
func (r *ReadAhead[T]) Next() (value T, ok bool, err error) {
	next, ok := <-r.started
	if !ok {
		return value, false, r.produceErr
	}
	<-next.done
	r.weights.Release(next.weight)
	r.slots.Release(1)
	return next.value, true, next.err
}

// Each visits the remaining results in order, and stops at the first error.
func (r *ReadAhead[T]) Each(visit func(T) error) error {
	for {
		value, ok, err := r.Next()
		if !ok || err != nil {
			return err
		}
		if err := visit(value); err != nil {
			return err
		}
	}
}

// Close cancels the producer and the tasks, and waits for them to end.
func (r *ReadAhead[T]) Close() {
	r.cancel()
	_ = r.running.Wait() // Errors reach the consumer through Next.
}
