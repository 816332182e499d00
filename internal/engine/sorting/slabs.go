package sorting

import (
	"bytes"
	"cmp"
	"container/heap"
	"sort"
)

// slicer cuts runs into slabs: segments of them whose rows come after those of
// every earlier slab. Sorting a slab in the cache is quicker than merging row by row.
type slicer struct {
	keyLeaf int
	cursors []*cursor
	// open has the cursors whose runs have rows beyond the slabs so far.
	open cursorHeap
	// probe is the memory for the key that a search looks at.
	probe []byte
}

// cursor is how far a run has been read.
type cursor struct {
	*run
	number, loaded int
	// pending is what has been read and is in no slab yet.
	pending []segment
	// lastKey and lastWeight are those of the last block read.
	lastKey    []byte
	lastWeight int
	ended      bool
}

func newSlicer(runs []*run, keyLeaf int) *slicer {
	s := &slicer{keyLeaf: keyLeaf}
	for i, r := range runs {
		c := &cursor{run: r, number: i}
		s.cursors = append(s.cursors, c)
		s.open = append(s.open, c)
	}
	return s
}

// next returns a slab of about slabBytes, and at most one block of each run more. It is empty at the end.
// Its segments are in the order of their runs, which keeps the sort stable.
func (s *slicer) next(slabBytes int) (slab []segment, err error) {
	for passed := 0; passed < slabBytes && len(s.open) > 0; {
		least := s.open[0]
		passed += least.lastWeight
		if least.loaded == least.blocks() {
			least.ended = true
			heap.Pop(&s.open)
			continue
		}
		if err := s.load(least); err != nil {
			return nil, err
		}
		heap.Fix(&s.open, 0)
	}
	for _, c := range s.cursors {
		if len(c.pending) == 0 {
			continue
		}
		last := c.pending[len(c.pending)-1]
		slab = append(slab, c.pending[:len(c.pending)-1]...)
		c.pending = c.pending[:0]
		end := s.end(c, last)
		if end > last.from {
			slab = append(slab, segment{last.block, last.from, end})
		}
		if end < last.to {
			c.pending = append(c.pending, segment{last.block, end, last.to})
		}
	}
	return slab, nil
}

func (s *slicer) load(c *cursor) error {
	b, err := c.take(c.loaded)
	if err != nil {
		return err
	}
	header := b.header()
	c.loaded++
	c.pending = append(c.pending, segment{b, 0, header.rows})
	c.lastKey = b.key(c.lastKey, s.keyLeaf, header.rows-1)
	c.lastWeight = header.weight
	return nil
}

// end returns how much of a cursor's last segment belongs to this slab.
// That is the rows up to the least of the cursors' last keys, since no unread row comes before that key.
func (s *slicer) end(c *cursor, last segment) int {
	if c.ended {
		return last.to
	}
	least := s.open[0]
	return last.from + sort.Search(last.to-last.from, func(i int) bool {
		s.probe = last.key(s.probe, s.keyLeaf, last.from+i)
		return least.precedes(s.probe, c.number)
	})
}

// precedes compares the cursor's last row with a row of another run. Earlier runs win ties.
func (c *cursor) precedes(key []byte, number int) bool {
	return cmp.Or(bytes.Compare(c.lastKey, key), cmp.Compare(c.number, number)) < 0
}

type cursorHeap []*cursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return h[i].precedes(h[j].lastKey, h[j].number) }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
