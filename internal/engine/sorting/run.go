package sorting

import (
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// run is blocks in sorted order: in memory, or if it has a file, there.
type run struct {
	resident []block
	file     *spillFile
	extents  []extent
	// heaviest is the weight of the block that a merge needs most room for.
	heaviest int
}

// cut is the sorted rows that make one block.
type cut struct {
	rows   []int32
	weight int
}

// add appends the rows of a sorted batch, in blocks of about blockBytes.
func (r *run) add(b *Batch, blockBytes, workers int) error {
	cuts := cutBlocks(b, blockBytes)
	first := r.blocks()
	for _, c := range cuts {
		r.heaviest = max(r.heaviest, c.weight)
	}
	if r.file == nil {
		column.Extend(&r.resident, len(cuts))
	} else {
		column.Extend(&r.extents, len(cuts))
	}
	var taken atomic.Int64
	var packers parallel.Group
	for range min(workers, len(cuts)) {
		packers.Go(func() (err error) {
			g := gatherers.Get().(*gatherer)
			packed := block(nil)
			for i := int(taken.Add(1) - 1); i < len(cuts) && err == nil; i = int(taken.Add(1) - 1) {
				packed = g.pack(packed, b, cuts[i].rows, cuts[i].weight)
				err = r.store(first+i, packed)
			}
			gatherers.Put(g)
			pool.Put(packed)
			return err
		})
	}
	return packers.Wait()
}

// cutBlocks goes by each row's own weight, because an order may bring all the large rows together.
func cutBlocks(b *Batch, blockBytes int) (cuts []cut) {
	weights := pool.Slice[int32](len(b.order))
	defer pool.PutSlice(&weights)
	b.weighRows(weights)
	start, weight := 0, 0
	for i, row := range b.order {
		weight += int(weights[row])
		if weight >= blockBytes || i == len(b.order)-1 {
			cuts = append(cuts, cut{b.order[start : i+1], weight})
			start, weight = i+1, 0
		}
	}
	return cuts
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
