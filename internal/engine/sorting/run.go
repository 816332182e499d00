package sorting

import (
	"context"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// run is blocks in sorted order. They are resident in memory, or else are extents of a file.
type run struct {
	resident []block
	file     *spillFile
	extents  []extent
	// maxBlockWeight is the weight of the block that a merge needs most room for.
	maxBlockWeight int
}

// blockRows is the sorted rows that make one block.
type blockRows struct {
	rows   []int32
	weight int
}

// add appends the rows of a sorted batch, in blocks of about blockBytes.
func (r *run) add(b *Batch, blockBytes, workers int) error {
	blocks := splitIntoBlocks(b, blockBytes)
	first := r.blocks()
	for _, c := range blocks {
		r.maxBlockWeight = max(r.maxBlockWeight, c.weight)
	}
	if r.file == nil {
		column.Extend(&r.resident, len(blocks))
	} else {
		column.Extend(&r.extents, len(blocks))
	}
	return parallel.ForEach(context.Background(), len(blocks), workers, func(_ context.Context, i int) error {
		g := gatherers.Get().(*gatherer)
		defer gatherers.Put(g)
		packed := g.pack(b, blocks[i].rows, blocks[i].weight)
		defer pool.Put(packed)
		return r.store(first+i, packed)
	})
}

// splitIntoBlocks goes by each row's own weight, because an order may bring all the large rows together.
func splitIntoBlocks(b *Batch, blockBytes int) (blocks []blockRows) {
	weights := pool.Slice[int32](len(b.order))
	defer pool.PutSlice(&weights)
	b.weighRows(weights)
	start := 0
	weight := 0
	for i, row := range b.order {
		weight += int(weights[row])
		if weight >= blockBytes || i == len(b.order)-1 {
			blocks = append(blocks, blockRows{rows: b.order[start : i+1], weight: weight})
			start = i + 1
			weight = 0
		}
	}
	return blocks
}

func (r *run) blocks() int { return len(r.resident) + len(r.extents) }

func (r *run) store(i int, packed block) (err error) {
	if r.file == nil {
		r.resident[i] = append(pool.Get(len(packed))[:0], packed...)
	} else {
		r.extents[i], err = r.file.write(packed)
	}
	return err
}

// take hands over a block, for the caller to return to the pool.
func (r *run) take(i int) (block, error) {
	if r.file != nil {
		return r.file.read(r.extents[i])
	}
	taken := r.resident[i]
	r.resident[i] = nil
	return taken, nil
}
