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
	numbers numbering
	// newestHeld gives, for the start of a run, its newest file that has keys in the index.
	newestHeld map[int32]int32
}

// matchInPasses returns the rows that equality deletes remove from each input.
func (e *equalityFiles) matchInPasses(
	ctx context.Context, inputs []table.File,
) (map[listing]*roaring64.Bitmap, error) {
	// One task at a time has the memory of the shared index.
	e.memory.Lock()
	defer e.memory.Unlock()
	e.shared = newSharedIndex()

	p := &passes{equalityFiles: e, inputs: inputs, newestHeld: map[int32]int32{}}
	matched := map[listing]*roaring64.Bitmap{}
	var all []*table.Delete
	for i := range inputs {
		p.deleted = append(p.deleted, roaring64.New())
		matched[listingOf(&inputs[i])] = p.deleted[i]
		all = append(all, equalitiesOf(&inputs[i])...)
	}
	for _, alike := range byColumns(all) {
		if err := p.match(ctx, alike[0].Keys); err != nil {
			return nil, err
		}
	}
	return matched, nil
}

// match applies the delete files that have the given key columns.
func (p *passes) match(ctx context.Context, keys []schema.Field) error {
	projection := p.project(keys, nil)
	files := distinctFiles(p.inputs, keys, projection, &p.numbers)
	p.index.reserve(p.likelyKeys(keys, claimedKeys(files)))
	var adding sync.Mutex
	var scanError error
	err := parallel.ForEach(ctx, len(files), p.store.Concurrency(), func(ctx context.Context, i int) error {
		file := files[i].span
		return p.read(ctx, files[i].Delete, projection, func(batch *keyBatch) error {
			adding.Lock()
			defer adding.Unlock()
			for scanError == nil && !p.index.add(file, batch, p.limit) {
				scanError = p.scanInputs(ctx, keys, projection)
			}
			p.newestHeld[file.start] = max(p.newestHeld[file.start], file.first)
			return scanError
		})
	})
	if err != nil {
		return cmp.Or(scanError, err)
	}
	return p.scanInputs(ctx, keys, projection)
}

// scanInputs looks up the inputs' rows, and then empties the index.
func (p *passes) scanInputs(ctx context.Context, keys []schema.Field, columns *parquet.Projection) error {
	defer p.index.empty()
	defer clear(p.newestHeld)
	return parallel.ForEach(ctx, len(p.inputs), p.store.Concurrency(), func(ctx context.Context, i int) error {
		input := &p.inputs[i]
		var spans []span
		for _, d := range equalitiesBy(input, keys) {
			s := p.numbers.spanOf(d, columns) // It has its numbers already, so this only reads.
			if newest, held := p.newestHeld[s.start]; held && newest >= s.first {
				spans = append(spans, s)
			}
		}
		if spans == nil {
			return nil
		}
		file, err := parquet.OpenFooter(ctx, p.store, input.Path, input.Size)
		if err != nil {
			return err
		}
		defer file.Close()
		return p.scanData(ctx, keys, input, file, p.deleted[i], spans, p.index.find)
	})
}
