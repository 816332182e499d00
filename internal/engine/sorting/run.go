package sorting

import (
	"context"
	"slices"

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
	rows               []int32
	weight, likelySize int
}

// add appends the rows of a sorted batch, as blocks.
func (r *run) add(b *Batch, size memoryPlan, workers int) error {
	parts := splitIntoBlocks(b, size.blockBytes)
	first := r.blocks()
	for _, part := range parts {
		r.maxBlockWeight = max(r.maxBlockWeight, part.weight)
	}
	// The more blocks are packed together, the less often each column is brought into the cache.
	together := (len(parts) + workers - 1) / workers
	if r.file == nil {
		column.Extend(&r.resident, len(parts))
	} else {
		column.Extend(&r.extents, len(parts))
		together = max(1, min(together, size.spillBytes/workers/parts[0].likelySize))
	}
	groups := slices.Collect(slices.Chunk(parts, together))
	return parallel.ForEach(context.Background(), len(groups), workers, func(_ context.Context, group int) error {
		g := gatherers.Get().(*gatherer)
		defer gatherers.Put(g)
		for i, packed := range g.pack(b, groups[group]) {
			if err := r.store(first+group*together+i, packed); err != nil {
				return err
			}
		}
		return nil
	})
}

// splitIntoBlocks goes by each row's own weight, because an order may bring all the large rows together.
func splitIntoBlocks(b *Batch, blockBytes int) (parts []blockRows) {
	weights := pool.Slice[int32](len(b.order))
	defer pool.PutSlice(&weights)
	common := b.weighRows(weights)
	start := 0
	weight := 0
	total := 0
	for i, row := range b.order {
		weight += common + int(weights[row])
		if weight >= blockBytes || i == len(b.order)-1 {
			parts = append(parts, blockRows{rows: b.order[start : i+1], weight: weight})
			total += weight
			start = i + 1
			weight = 0
		}
	}
	const margin = 1.02
	sizePerWeight := margin * float64(b.storedSize()) / float64(total)
	overhead := b.blockOverhead()
	for i := range parts {
		parts[i].likelySize = overhead + int(sizePerWeight*float64(parts[i].weight))
	}
	return parts
}

func (r *run) blocks() int { return len(r.resident) + len(r.extents) }

// store takes over a block.
func (r *run) store(i int, packed block) (err error) {
	if r.file == nil {
		r.resident[i] = packed.trimmed()
		return nil
	}
	defer pool.Put(packed)
	r.extents[i], err = r.file.write(packed)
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
