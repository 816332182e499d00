package sorting

import (
	"context"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
)

// Merge yields the rows of several runs in order. It prepares the next batches while one is in use.
type Merge struct {
	ahead *parallel.ReadAhead[*slab]
	// idle has the batches that no slab uses. It bounds how far the merge runs ahead.
	idle    chan *Batch
	current *slab
	// spare is the batch that was given out before the current one, until it is idle.
	spare *Batch
}

// slab is one range of keys: the segments of the runs that hold it, and their rows in order.
type slab struct {
	segments []segment
	batch    *Batch
}

func (s *Sorter) startMerge(ctx context.Context, runs []*run) *Merge {
	size := s.memoryPlan()
	m := &Merge{idle: make(chan *Batch, size.slabs)}
	for range size.slabs {
		m.idle <- newBatch(s.leaves)
	}
	slicer := newSlicer(runs, len(s.leaves))
	produce := func(ctx context.Context, start parallel.StartFunc[*slab]) error {
		for {
			var batch *Batch
			select {
			case batch = <-m.idle:
			case <-ctx.Done():
				return ctx.Err()
			}
			segments, err := slicer.next(size.slabBytes)
			if err != nil || len(segments) == 0 {
				m.idle <- batch
				return err
			}
			err = start(0, func() (*slab, error) {
				batch.assemble(segments, s.coders)
				return &slab{segments: segments, batch: batch}, nil
			})
			if err != nil {
				return err
			}
		}
	}
	m.ahead = parallel.StartReadAhead(ctx, parallel.Window{Tasks: size.slabs}, produce)
	return m
}

// Next returns the next rows, sorted, or nil at the end. They are valid until the next call.
func (m *Merge) Next() (*Batch, error) {
	m.PrepareMore()
	if done := m.current; done != nil {
		// Only now is it certain that no earlier slab still reads these blocks.
		for _, s := range done.segments {
			if s.to == s.header().rows {
				pool.Put(s.block)
			}
		}
		m.spare = done.batch
		m.current = nil
	}
	next, more, err := m.ahead.Next()
	if !more || err != nil {
		return nil, err
	}
	m.current = next
	return next.batch, nil
}

// PrepareMore starts on one more batch, which otherwise waits for Next. It is for the moment when cores fall idle.
func (m *Merge) PrepareMore() {
	if m.spare != nil {
		m.idle <- m.spare
		m.spare = nil
	}
}

// Close stops the merge.
func (m *Merge) Close() {
	m.ahead.Close()
	m.PrepareMore()
	close(m.idle)
	for b := range m.idle {
		b.release()
	}
}

// assemble makes the batch hold the segments' rows, sorted.
func (b *Batch) assemble(segments []segment, coders []dictionaryCoder) {
	g := gatherers.Get().(*gatherer)
	reader := new(segmentReader)
	defer gatherers.Put(g)
	rows := 0
	b.bytes = 0
	for _, s := range segments {
		b.bytes += s.header().weight * (s.to - s.from) / s.header().rows
		rows += s.to - s.from
	}
	for leaf := range b.columns {
		h := &b.columns[leaf]
		if leaf < len(coders) {
			coders[leaf].begin(h)
		} else {
			h.reset(int(segments[0].columnHeader(leaf).width), nil)
		}
		h.reserveForSegments(segments, leaf)
		for _, s := range segments {
			v := reader.read(s, leaf, h.maxDef)
			switch p := s.columnHeader(leaf); {
			case p.narrowed > 0:
				h.addNarrowed(v, s.narrowedValues(p))
			case p.coded && !h.coded:
				g.decode(v, &coders[leaf].entries)
				h.add(v)
			case p.coded && v.Values.Width != h.buffer.Values.Width:
				g.ids = readIDs(g.ids, v.Values)
				h.addLevels(v)
				appendIDs(h.buffer.Values, g.ids)
			default:
				h.add(v)
			}
		}
		h.rows = rows
		h.index()
	}
	b.sortByKeys()
}

// reserveForSegments gives an empty column room for its share of the segments' blocks.
func (h *heldColumn) reserveForSegments(segments []segment, leaf int) {
	var sizes sectionSizes
	for _, s := range segments {
		p := s.columnHeader(leaf)
		share := float64(s.to-s.from) / float64(s.header().rows)
		for i := range sizes {
			size := float64(p.ends[i] - p.starts[i])
			if i == 0 && p.narrowed > 0 {
				size = float64(p.narrowed) * float64(p.width)
			}
			sizes[i] += int(share * size)
		}
	}
	h.reserveSizes(sizes)
}
