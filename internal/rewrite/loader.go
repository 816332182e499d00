package rewrite

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

// loadBytes is how much one goroutine reads in a row from a store where requests are cheap.
const loadBytes = 512 << 10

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

// startLoader calls prepare on each open input, concurrently. The first file may be open already.
func (e *Engine) startLoader(ctx context.Context, files []table.File, first *parquet.File, prepare func(context.Context, *input) error) *loader {
	budget := e.readAhead()
	l := &loader{loads: make(chan *load, 4*cap(e.requests)+64), ahead: semaphore.NewWeighted(budget)}
	ctx, l.cancel = context.WithCancel(ctx)
	l.running.Go(func() {
		defer close(l.loads)
		for len(files) > 0 {
			next := e.nextLoad(files)
			next.inputs[0].data, first = first, nil
			files, next.weight = files[len(next.inputs):], min(next.weight, budget)
			if l.ahead.Acquire(ctx, next.weight) != nil {
				return
			}
			e.requests <- struct{}{}
			l.running.Go(func() {
				for i := 0; i < len(next.inputs) && next.err == nil; i++ {
					next.err = e.open(ctx, &next.inputs[i], prepare)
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
		if next.weight += max(leastWeight, min(files[i].Size, parquet.WholeFileLimit)); e.remote() || next.weight >= loadBytes {
			break
		}
	}
	return next
}

func (e *Engine) open(ctx context.Context, in *input, prepare func(context.Context, *input) error) (err error) {
	open := parquet.Open
	if in.Size > e.memory/32 {
		open = parquet.OpenFooter
	}
	if in.data == nil {
		if in.data, err = open(ctx, e.store, in.Path, in.Size); err != nil {
			return err
		}
	}
	in.data.Window = min(in.data.Window, e.memory/32)
	if in.Rows >= 0 && in.Rows != in.data.Rows {
		return fmt.Errorf("%s holds %d rows, but the table says %d: restore the file or repair the table", in.Path, in.data.Rows, in.Rows)
	}
	return prepare(ctx, in)
}

// next returns nil at the end. The caller closes the input's data.
func (l *loader) next(ctx context.Context) (*input, error) {
	if len(l.current) == 0 {
		next, ok := <-l.loads
		if !ok {
			return nil, ctx.Err()
		}
		<-next.ready
		if l.ahead.Release(next.weight); next.err != nil {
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
