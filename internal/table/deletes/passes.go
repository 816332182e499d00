package deletes

import (
	"cmp"
	"context"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// passes matches all the inputs of a task against equality deletes whose keys do not fit in memory together.
// Each time that the index is full, it scans the inputs' keys and empties the index. So each delete file is read
// once for the task, and not once for each input.
type passes struct {
	*equalityFiles
	inputs []table.File
	// deleted has the inputs' matching rows.
	deleted []*roaring64.Bitmap
	index   keyIndex
}

// matchInPasses returns the rows that equality deletes remove from each input.
func (e *equalityFiles) matchInPasses(
	ctx context.Context, inputs []table.File,
) (map[listing]*roaring64.Bitmap, error) {
	// One task at a time has the memory of the shared index.
	e.memory.Lock()
	defer e.memory.Unlock()
	e.shared = newSharedIndex()

	p := &passes{equalityFiles: e, inputs: inputs}
	matched := map[listing]*roaring64.Bitmap{}
	seen := map[string]bool{}
	var distinct []*table.Delete
	for i := range inputs {
		p.deleted = append(p.deleted, roaring64.New())
		matched[listingOf(&inputs[i])] = p.deleted[i]
		for _, d := range equalitiesOf(&inputs[i]) {
			if !seen[d.Path] {
				seen[d.Path] = true
				distinct = append(distinct, d)
			}
		}
	}
	for _, alike := range byColumns(distinct) {
		if err := p.match(ctx, alike); err != nil {
			return nil, err
		}
	}
	return matched, nil
}

// match applies delete files that have the same columns.
func (p *passes) match(ctx context.Context, deletes []*table.Delete) error {
	numbers := map[string]int{}
	for number, d := range deletes {
		numbers[d.Path] = number
	}
	p.index.reserve(p.likelyKeys(deletes[0].Keys, claimedKeys(deletes)))
	projection := p.project(deletes[0].Keys, nil)
	// held marks the files that have keys in the index.
	held := make([]bool, len(deletes))
	var adding sync.Mutex
	var scanError error
	err := parallel.ForEach(ctx, len(deletes), p.store.Concurrency(), func(ctx context.Context, number int) error {
		return p.read(ctx, deletes[number], projection, func(batch *keyBatch) error {
			adding.Lock()
			defer adding.Unlock()
			for scanError == nil && !p.index.add(int32(number), batch, p.limit) {
				scanError = p.scanInputs(ctx, numbers, held)
			}
			held[number] = true
			return scanError
		})
	})
	if err != nil {
		return cmp.Or(scanError, err)
	}
	return p.scanInputs(ctx, numbers, held)
}

// scanInputs looks up the inputs' rows, and then empties the index.
func (p *passes) scanInputs(ctx context.Context, numbers map[string]int, held []bool) error {
	defer p.index.empty()
	defer clear(held)
	return parallel.ForEach(ctx, len(p.inputs), p.store.Concurrency(), func(ctx context.Context, i int) error {
		input := &p.inputs[i]
		applies := make([]bool, len(held))
		var keys []schema.Field
		for _, d := range equalitiesOf(input) {
			if number, found := numbers[d.Path]; found && held[number] {
				applies[number] = true
				keys = d.Keys
			}
		}
		if keys == nil {
			return nil
		}
		file, err := parquet.OpenFooter(ctx, p.store, input.Path, input.Size)
		if err != nil {
			return err
		}
		defer file.Close()
		return p.scanData(ctx, keys, input, file, p.deleted[i], func(found []uint64, first int64, b *keyBatch) []uint64 {
			return p.index.find(found, first, b, applies)
		})
	})
}
