package sorting

import (
	"context"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/pool"
)

// Merge yields the rows of several runs in order. It prepares the next batches while one is in use.
type Merge struct {
	slabs   chan *slab
	spare   chan *Batch
	current *slab
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// slab is segments, which are a sorted batch once ready is closed.
type slab struct {
	segments []segment
	batch    *Batch
	ready    chan struct{}
	err      error
}

func (s *Sorter) startMerge(ctx context.Context, runs []*run) *Merge {
	size := s.plan()
	m := &Merge{slabs: make(chan *slab, size.slabs), spare: make(chan *Batch, size.slabs)}
	for range size.slabs {
		m.spare <- newBatch(s.leaves)
	}
	ctx, m.cancel = context.WithCancel(ctx)
	slicer := newSlicer(runs, len(s.leaves))
	m.running.Go(func() {
		defer close(m.slabs)
		for {
			next := &slab{ready: make(chan struct{})}
			select {
			case next.batch = <-m.spare:
			case <-ctx.Done():
				return
			}
			next.err = failure.Catch(func() (err error) {
				next.segments, err = slicer.next(size.slabBytes)
				return err
			})
			m.slabs <- next
			if len(next.segments) == 0 {
				close(next.ready)
				return
			}
			m.running.Go(func() {
				next.err = failure.Catch(func() error {
					next.batch.assemble(next.segments, s.coders)
					return nil
				})
				close(next.ready)
			})
		}
	})
	return m
}

// Next returns the next rows, sorted, or nil at the end. They are valid until the next call.
func (m *Merge) Next(ctx context.Context) (*Batch, error) {
	if done := m.current; done != nil {
		if done.err != nil || len(done.segments) == 0 {
			return nil, done.err
		}
		// Only now is it certain that no earlier slab still reads these blocks.
		for _, s := range done.segments {
			if s.to == s.header().rows {
				pool.Put(s.block)
			}
		}
		m.spare <- done.batch
	}
	m.current = <-m.slabs
	if m.current == nil {
		return nil, ctx.Err()
	}
	<-m.current.ready
	if m.current.err != nil || len(m.current.segments) == 0 {
		return nil, m.current.err
	}
	return m.current.batch, nil
}

// Close stops the merge.
func (m *Merge) Close() {
	m.cancel()
	m.running.Wait()
	close(m.spare)
	for b := range m.spare {
		b.release()
	}
}

// assemble makes the batch hold the segments' rows, sorted.
func (b *Batch) assemble(segments []segment, coders []coder) {
	g := gatherers.Get().(*gatherer)
	reader := new(segmentReader)
	defer gatherers.Put(g)
	rows := 0
	b.bytes = 0
	for _, s := range segments {
		b.bytes += s.header().weight * (s.to - s.from) / s.header().rows
		rows = rows + s.to - s.from
	}
	for leaf := range b.columns {
		h := &b.columns[leaf]
		if leaf < len(coders) {
			coders[leaf].begin(h)
		} else {
			h.reset(segments[0].values(leaf).Width, nil)
		}
		h.makeRoom(segments, leaf)
		for _, s := range segments {
			v := reader.read(s, leaf, h.maxDef)
			if s.piece(leaf).coded && !h.coded {
				g.decode(v, &coders[leaf].entries)
			}
			h.buffer.Append(v)
		}
		h.rows = rows
		h.index()
	}
	b.sortByKeys()
}

// makeRoom gives an empty column what its share of the segments' blocks takes, and some more.
func (h *heldColumn) makeRoom(segments []segment, leaf int) {
	size := 0
	for _, s := range segments {
		size += len(s.values(leaf).Data) * (s.to - s.from) / s.header().rows
	}
	if data := &h.buffer.Values.Data; cap(*data) < size+size/16 {
		*data = pool.Resize(*data, size+size/4)[:0]
	}
}
