package sorting

import (
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	// gatherRows and gatherBytes keep what one gather produces within the processor's cache.
	gatherRows  = 1 << 14
	gatherBytes = 256 << 10
	// rowOverhead is what a row takes beside its columns and key: two sort items, its place and its weight.
	rowOverhead = 2*8 + 4 + 4
)

// Batch is rows in memory. Once sorted, it gives them out in order.
type Batch struct {
	// columns ends with the keys.
	columns []heldColumn
	order   []int32
	// bytes is about the memory that all rows take without dictionaries.
	bytes int
}

func newBatch(leaves []parquet.Leaf) *Batch {
	b := &Batch{columns: make([]heldColumn, len(leaves)+1)}
	for i, leaf := range leaves {
		b.columns[i] = heldColumn{maxDef: leaf.MaxDef, maxRep: leaf.MaxRep}
	}
	for i := range b.columns {
		b.columns[i].reset(0, nil)
	}
	return b
}

func (b *Batch) leaves() []heldColumn { return b.columns[:len(b.columns)-1] }

func (b *Batch) keys() *heldColumn { return &b.columns[len(b.columns)-1] }

// Rows returns how many rows are held.
func (b *Batch) Rows() int { return b.columns[0].rows }

// Bytes returns about the memory that the rows take without dictionaries.
func (b *Batch) Bytes() int { return b.bytes }

// narrow finds the bytes that blocks may leave out.
func (b *Batch) narrow() {
	for i := range b.columns {
		h := &b.columns[i]
		h.narrowing = h.narrowing.fit(h.buffer.Values)
	}
}

// blockOverhead returns about what each block takes beside its headers and rows.
func (b *Batch) blockOverhead() (size int) {
	for i := range b.columns {
		size += b.columns[i].narrowing.overhead()
	}
	return size
}

// storedSize returns the most that the rows take in blocks.
func (b *Batch) storedSize() (size int) {
	for i := range b.columns {
		size += b.columns[i].storedSize()
	}
	return size
}

// MaxDistinct returns an upper bound on the number of distinct values in a leaf.
func (b *Batch) MaxDistinct(leaf int) int { return b.columns[leaf].values().Len() }

// Sample offers each sampler the values of its leaf.
func (b *Batch) Sample(samplers []*Sampler) {
	var g gatherer
	for _, s := range samplers {
		h := &b.columns[s.Leaf]
		v := column.Vector{Entries: h.rows, Values: h.buffer.Values}
		if h.coded {
			g.decode(&v, &h.dictionary)
		}
		s.Add(&v, 1)
	}
}

// SortFirst sorts the given number of rows, from the first on.
func (b *Batch) SortFirst(rows int, order Order) {
	for i := range b.leaves() {
		b.columns[i].index()
		b.columns[i].dictionary.Restamp()
	}
	keys := b.keys()
	order.makeKeys(keys.buffer.Values, b.columns, rows)
	keys.rows = rows
	b.sortByKeys()
}

func (b *Batch) sortByKeys() {
	keys := b.keys().buffer.Values
	b.order = pool.ResizeSlice(b.order, keys.Len())
	sortRows(b.order, keys)
}

// Gather passes one leaf of the sorted rows [from, to) to sink, in pieces.
// It may be called concurrently.
func (b *Batch) Gather(leaf, from, to int, sink func(*column.Vector) error) error {
	g := gatherers.Get().(*gatherer)
	h := &b.columns[leaf]
	defer gatherers.Put(g)
	h.warm(to - from)
	step := max(1, min(gatherRows, gatherBytes*h.rows/(h.storedSize()+1)))
	for ; from < to; from += step {
		v := g.stored(h, b.order[from:min(to, from+step)])
		if h.coded {
			g.decode(v, &h.dictionary)
			v.Sole = true
		}
		if err := sink(v); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) release() {
	for i := range b.columns {
		b.columns[i].release()
	}
	pool.PutSlice(&b.order)
}
