package rewrite

import (
	"cmp"
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

const (
	// loadBytes is how much one goroutine reads, file after file, from a store where requests are cheap.
	loadBytes = 512 << 10
	// minInputWeight is what even the smallest open file counts against the read-ahead.
	minInputWeight = 4 << 10
	// rangedBytes is the size above which reading just a few columns is worth the further requests.
	rangedBytes       = 128 << 10
	remoteRangedBytes = 1 << 20
)

// input is an open input file.
type input struct {
	*table.File
	data    *parquet.File
	binding *parquet.Binding
	deleted *roaring64.Bitmap
	// groupBytes is what all its row groups take.
	groupBytes int64
}

// loader opens inputs ahead of their use, many at a time, and hands them over in order.
type loader struct {
	ahead *parallel.ReadAhead[[]input]
	// ready is open, and not yet handed over.
	ready []input
}

// opening says how a loader opens its inputs.
type opening struct {
	// first is the first input, if that is open already.
	first *parquet.File
	// fewColumns says that most of each input is not wanted.
	fewColumns bool
	// prepare, if set, is called on each open input, concurrently.
	prepare func(context.Context, *input) error
}

func (e *Engine) startLoader(ctx context.Context, files []table.File, how opening) *loader {
	produce := func(ctx context.Context, start parallel.StartFunc[[]input]) error {
		for done := 0; done < len(files); {
			inputs, weight := e.nextLoad(files[done:])
			if done == 0 {
				inputs[0].data = how.first
			}
			done += len(inputs)
			if err := start(weight, func() ([]input, error) { return inputs, e.openAll(ctx, inputs, how) }); err != nil {
				return err
			}
		}
		return nil
	}
	window := parallel.Window{Tasks: 4*cap(e.requests) + 64, Weight: e.readAhead()}
	return &loader{ahead: parallel.StartReadAhead(ctx, window, produce)}
}

// nextLoad returns the first files, as many as one goroutine should open, and the memory that they take.
func (e *Engine) nextLoad(files []table.File) (inputs []input, weight int64) {
	for i := range files {
		inputs = append(inputs, input{File: &files[i]})
		weight += max(minInputWeight, min(files[i].Size, parquet.WholeFileLimit))
		if e.remote() || weight >= loadBytes {
			break
		}
	}
	return inputs, weight
}

func (e *Engine) openAll(ctx context.Context, inputs []input, how opening) error {
	select {
	case e.requests <- struct{}{}:
		defer func() { <-e.requests }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for i := range inputs {
		if err := e.open(ctx, &inputs[i], how); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) open(ctx context.Context, in *input, how opening) (err error) {
	open := parquet.Open
	ranged := in.Size > remoteRangedBytes || in.Size > rangedBytes && !e.remote()
	if in.Size > e.inputBytes() || how.fewColumns && ranged {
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
	if how.prepare == nil {
		return nil
	}
	return how.prepare(ctx, in)
}

// next returns nil at the end. The caller closes the input's data.
func (l *loader) next(ctx context.Context) (*input, error) {
	if len(l.ready) == 0 {
		inputs, more, err := l.ahead.Next()
		if !more || err != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		l.ready = inputs
	}
	in := &l.ready[0]
	l.ready = l.ready[1:]
	return in, nil
}

func (l *loader) stop() { l.ahead.Close() }
