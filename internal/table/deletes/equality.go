package deletes

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const keyIndexBytes = 128 << 20

// equalityFiles matches rows against equality delete files. When the index of
// their keys is full, a new one takes its place and the data is scanned again.
type equalityFiles struct {
	store       store.Store
	layout      *table.Layout
	limit       int64
	index       atomic.Pointer[keyIndex]
	projections sync.Map // by the JSON of their fields
}

func newEqualityFiles(s store.Store, layout *table.Layout) *equalityFiles {
	e := &equalityFiles{store: s, layout: layout, limit: keyIndexBytes}
	e.index.Store(newKeyIndex())
	return e
}

// match adds to deleted the rows of file that any of the deletes names.
func (e *equalityFiles) match(
	ctx context.Context, deletes []*table.Delete, input *table.File, file *parquet.File, deleted *roaring64.Bitmap,
) error {
	for len(deletes) > 0 {
		var alike, others []*table.Delete
		for _, d := range deletes {
			if sameColumns(d.Keys, deletes[0].Keys) {
				alike = append(alike, d)
			} else {
				others = append(others, d)
			}
		}
		index := e.index.Load()
		if index.size() > e.limit {
			e.index.CompareAndSwap(index, newKeyIndex())
			index = e.index.Load()
		}
		files, included, err := e.include(ctx, index, alike)
		if err != nil {
			return err
		}
		projection, _ := e.project(alike[0].Keys, input.Constants)
		err = scanKeys(ctx, projection, file, func(first int64, batch *keyBatch) {
			index.find(batch, files, func(row int) { deleted.Add(uint64(first) + uint64(row)) })
		})
		if err != nil {
			return err
		}
		deletes = append(others, alike[included:]...)
	}
	return nil
}

// include adds delete files to the index until it is full. It returns their
// numbers and how many it took, which is at least one.
func (e *equalityFiles) include(
	ctx context.Context, index *keyIndex, deletes []*table.Delete,
) (map[int32]bool, int, error) {
	projection, columns := e.project(deletes[0].Keys, nil)
	if len(projection.Leaves) == 0 {
		return nil, 0, fmt.Errorf("the equality deletes in %s have no key columns", deletes[0].Path)
	}
	numbers := make([]int32, len(deletes))
	group, ctx := parallel.WithContext(ctx)
	group.SetLimit(e.store.Concurrency())
	taken := 0
	for ; taken < len(deletes) && (taken == 0 || index.size() <= e.limit); taken++ {
		d := deletes[taken]
		number := &numbers[taken]
		group.Go(func() (err error) {
			*number, err = index.include(ctx, deleteFile{d.Path, columns}, func(add func(*keyBatch)) error {
				return e.read(ctx, d, projection, add)
			})
			if err != nil {
				return fmt.Errorf("cannot read the equality deletes in %s: %w", d.Path, err)
			}
			return nil
		})
	}
	err := group.Wait()
	files := make(map[int32]bool, taken)
	for _, number := range numbers[:taken] {
		files[number] = true
	}
	return files, taken, err
}

func (e *equalityFiles) read(
	ctx context.Context, d *table.Delete, projection *parquet.Projection, add func(*keyBatch),
) error {
	file, err := parquet.Open(ctx, e.store, d.Path, d.Size)
	if err != nil {
		return err
	}
	defer file.Close()
	binding, err := projection.Bind(file)
	if err != nil {
		return err
	}
	// A key that is not found would read as null, and delete the rows that have no value.
	for i, leaf := range projection.Leaves {
		if binding.Stored(i) == nil {
			return fmt.Errorf("the file lacks its key column %s", leaf.Field.Name)
		}
	}
	return scanKeys(ctx, projection, file, func(_ int64, batch *keyBatch) { add(batch) })
}

// project returns a projection of the key columns, and a text that identifies it.
func (e *equalityFiles) project(keys []schema.Field, constants map[int32][]byte) (*parquet.Projection, string) {
	fields := readable(keys, constants)
	text, _ := json.Marshal(fields) // Fields are plain data.
	projection, known := e.projections.Load(string(text))
	if !known {
		fresh := parquet.NewProjection(fields, e.layout.ByID)
		fresh.Mapped = e.layout.Mapped
		projection, _ = e.projections.LoadOrStore(string(text), fresh)
	}
	return projection.(*parquet.Projection), string(text)
}

// readable makes key columns optional, and gives them the values they have in a file that lacks them.
func readable(keys []schema.Field, constants map[int32][]byte) []schema.Field {
	fields := slices.Clone(keys)
	for i := range fields {
		fields[i].Required = false
		fields[i].Fields = readable(fields[i].Fields, constants)
		if value, constant := constants[fields[i].ID]; constant {
			fields[i].Default = value
		}
	}
	return fields
}

func sameColumns(a, b []schema.Field) bool {
	return slices.EqualFunc(a, b, func(x, y schema.Field) bool {
		return x.ID == y.ID && x.Name == y.Name && sameColumns(x.Fields, y.Fields)
	})
}

// keyBatch holds one byte string per row, equal exactly for rows with equal keys.
type keyBatch struct {
	data []byte
	ends []int
}

func (b *keyBatch) all(yield func(row int, key []byte) bool) {
	start := 0
	for row, end := range b.ends {
		if !yield(row, b.data[start:end]) {
			return
		}
		start = end
	}
}

func scanKeys(
	ctx context.Context, projection *parquet.Projection, file *parquet.File, visit func(first int64, batch *keyBatch),
) error {
	var batch keyBatch
	return scanRows(ctx, projection, file, func(first int64, columns [][][]byte) error {
		batch.data = batch.data[:0]
		batch.ends = batch.ends[:0]
		for row := range columns[0] {
			for _, values := range columns {
				if value := values[row]; value == nil {
					batch.data = append(batch.data, 0)
				} else {
					batch.data = append(binary.AppendUvarint(batch.data, uint64(len(value))+1), value...)
				}
			}
			batch.ends = append(batch.ends, len(batch.data))
		}
		visit(first, &batch)
		return nil
	})
}
