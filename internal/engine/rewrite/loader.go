package rewrite

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

const (
	// loadBytes is how much one goroutine reads in a row from a store where requests are cheap.
	loadBytes = 512 << 10
	// rangedBytes is the size above which reading just a few columns is worth the further requests.
	rangedBytes = 1 << 20
)

// input is an open input file.
type input struct {
	*table.File
	data    *parquet.File
	binding *parquet.Binding
	deleted *roaring64.Bitmap
}

// load is some consecutive inputs, which are open once ready is closed.
type load struct {
	inputs []input
	weight int64
	ready  chan struct{}
	err    error
}

// loader opens inputs ahead of their use, many at a time, and hands them over in order.
type loader struct {
	loads   chan *load
	ahead   *semaphore.Weighted
	current []input
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// opening says how a loader opens its inputs.
type opening struct {
	// first is the first input, if that is open already.
	first *parquet.File
	// fewColumns says that most of each input is not wanted.
	fewColumns bool
	// prepare is called on each open input, concurrently.
	prepare func(context.Context, *input) error
}

func (e *Engine) startLoader(ctx context.Context, files []table.File, how opening) *loader {
	budget := e.readAhead()
	l := &loader{loads: make(chan *load, 4*cap(e.requests)+64), ahead: semaphore.NewWeighted(budget)}
	ctx, l.cancel = context.WithCancel(ctx)
	l.running.Go(func() {
		defer close(l.loads)
		for first := how.first; len(files) > 0; first = nil {
			next := e.nextLoad(files)
			next.inputs[0].data = first
			files = files[len(next.inputs):]
			next.weight = min(next.weight, budget)
			if l.ahead.Acquire(ctx, next.weight) != nil {
				return
			}
			e.requests <- struct{}{}
			l.running.Go(func() {
				for i := 0; i < len(next.inputs) && next.err == nil; i++ {
					next.err = failure.Catch(func() error { return e.open(ctx, &next.inputs[i], how) })
				}
				<-e.requests
				close(next.ready)
			})
			l.loads <- next
		}
	})
	return l
}

func (e *Engine) nextLoad(files []table.File) *load {
	const leastWeight = 4 << 10
	next := &load{ready: make(chan struct{})}
	for i := range files {
		next.inputs = append(next.inputs, input{File: &files[i]})
		next.weight += max(leastWeight, min(files[i].Size, parquet.WholeFileLimit))
		if e.remote() || next.weight >= loadBytes {
			break
		}
	}
	return next
}

func (e *Engine) open(ctx context.Context, in *input, how opening) (err error) {
	open := parquet.Open
	if in.Size > e.inputBytes() || how.fewColumns && in.Size > rangedBytes {
		open = parquet.OpenFooter
	}
	if in.data == nil {
		in.data, err = open(ctx, e.store, in.Path, in.Size)
		if err != nil {
			return err
		}
	}
	in.data.Window = min(in.data.Window, e.inputBytes())
	if in.Rows >= 0 && in.Rows != in.data.Rows {
		return fmt.Errorf("%s holds %d rows, but the table says %d: restore the file or repair the table",
			in.Path, in.data.Rows, in.Rows)
	}
	return how.prepare(ctx, in)
}

// next returns nil at the end. The caller closes the input's data.
func (l *loader) next(ctx context.Context) (*input, error) {
	if len(l.current) == 0 {
		next, ok := <-l.loads
		if !ok {
			return nil, ctx.Err()
		}
		<-next.ready
		l.ahead.Release(next.weight)
		if next.err != nil {
			return nil, next.err
		}
		l.current = next.inputs
	}
	in := &l.current[0]
	l.current = l.current[1:]
	return in, nil
}

func (l *loader) stop() {
	l.cancel()
	for range l.loads {
	}
	l.running.Wait()
}
