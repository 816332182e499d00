package deletes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	defaultKeyMemory = 128 << 20
	// maxKeyMemory keeps every position in an index below 2^32.
	maxKeyMemory = 1<<31 - 1
)

var errIndexFull = errors.New("the index of keys is full")

// equalityFiles matches rows against equality delete files.
type equalityFiles struct {
	store  store.Store
	layout *table.Layout
	// limit is the most bytes of an index.
	limit       int64
	projections sync.Map // by the JSON of their fields

	// memory is read-locked while the shared index is in use, and locked by whoever needs its memory.
	memory sync.RWMutex
	shared *sharedIndex
}

// sharedIndex has the keys of the delete files that any input has needed so far.
type sharedIndex struct {
	// loading lets one input read a file while the others wait.
	loading *memo.Cache[deleteFile, int32]

	mutex sync.RWMutex
	keys  keyIndex
	// numbers has the files that were read whole, and count counts all that were begun.
	numbers map[deleteFile]int32
	count   int32
}

// deleteFile is a file and the way its keys were read.
type deleteFile struct {
	path    string
	columns *parquet.Projection
}

func newEqualityFiles(s store.Store, layout *table.Layout) *equalityFiles {
	return &equalityFiles{store: s, layout: layout, limit: defaultKeyMemory, shared: newSharedIndex()}
}

func newSharedIndex() *sharedIndex {
	return &sharedIndex{loading: memo.New[deleteFile, int32](0), numbers: map[deleteFile]int32{}}
}

func equalitiesOf(input *table.File) (deletes []*table.Delete) {
	for _, d := range input.Deletes {
		if d.Kind == table.EqualityDeletes {
			deletes = append(deletes, d)
		}
	}
	return deletes
}

// byColumns groups the delete files that have the same key columns.
func byColumns(deletes []*table.Delete) (groups [][]*table.Delete) {
	for _, d := range deletes {
		i := slices.IndexFunc(groups, func(group []*table.Delete) bool { return sameColumns(group[0].Keys, d.Keys) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], d)
	}
	return groups
}

// match adds to deleted the rows of file that the input's equality deletes name. It may return errIndexFull.
// The task has all the inputs that are rewritten with this one.
func (e *equalityFiles) match(
	ctx context.Context, task []table.File, input *table.File, file *parquet.File, deleted *roaring64.Bitmap,
) error {
	for _, alike := range byColumns(equalitiesOf(input)) {
		if err := e.matchAlike(ctx, alike, task, input, file, deleted); err != nil {
			return err
		}
	}
	return nil
}

func (e *equalityFiles) matchAlike(
	ctx context.Context, deletes []*table.Delete, task []table.File, input *table.File, file *parquet.File,
	deleted *roaring64.Bitmap,
) error {
	e.memory.RLock()
	defer e.memory.RUnlock()
	x := e.shared
	projection := e.project(deletes[0].Keys, nil)
	applies, missing := x.lookUp(deletes, projection)
	if len(missing) > 0 {
		if err := e.include(ctx, missing, projection, task); err != nil {
			return err
		}
		applies, _ = x.lookUp(deletes, projection)
	}
	return e.scanData(ctx, deletes[0].Keys, input, file, deleted, func(found []uint64, first int64, b *keyBatch) []uint64 {
		x.mutex.RLock()
		defer x.mutex.RUnlock()
		return x.keys.find(found, first, b, applies)
	})
}

// lookUp marks the numbers of the delete files that the index has, and returns the others.
func (x *sharedIndex) lookUp(
	deletes []*table.Delete, columns *parquet.Projection,
) (applies []bool, missing []*table.Delete) {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	applies = make([]bool, x.count)
	for _, d := range deletes {
		if number, found := x.numbers[deleteFile{d.Path, columns}]; found {
			applies[number] = true
		} else {
			missing = append(missing, d)
		}
	}
	return applies, missing
}

// include adds delete files to the shared index.
func (e *equalityFiles) include(
	ctx context.Context, deletes []*table.Delete, projection *parquet.Projection, task []table.File,
) error {
	x := e.shared
	if claimedKeys(deletes) > e.limit/entryBytes {
		return errIndexFull
	}
	x.mutex.Lock()
	if cap(x.keys.entries) == 0 {
		// Any input may come first, and an index that has to grow holds its old arrays beside the new ones.
		x.keys.reserve(e.likelyKeys(deletes[0].Keys, mostClaimedKeys(task)))
	}
	x.mutex.Unlock()
	return parallel.ForEach(ctx, len(deletes), e.store.Concurrency(), func(ctx context.Context, i int) error {
		file := deleteFile{deletes[i].Path, projection}
		_, err := x.loading.Get(ctx, file, func() (int32, int64, error) {
			number, err := e.load(ctx, deletes[i], file)
			return number, 0, err
		})
		return err
	})
}

func (e *equalityFiles) load(ctx context.Context, d *table.Delete, file deleteFile) (int32, error) {
	x := e.shared
	x.mutex.Lock()
	number := x.count
	x.count++
	x.mutex.Unlock()
	err := e.read(ctx, d, file.columns, func(batch *keyBatch) error {
		x.mutex.Lock()
		defer x.mutex.Unlock()
		if !x.keys.add(number, batch, e.limit) {
			return errIndexFull
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.numbers[file] = number
	return number, nil
}

// claimedKeys is what the table says that delete files hold. It only sizes the index.
func claimedKeys(deletes []*table.Delete) (keys int64) {
	for _, d := range deletes {
		keys += max(0, min(d.Rows, maxKeyMemory))
	}
	return keys
}

// mostClaimedKeys is claimedKeys for the input that has the most.
func mostClaimedKeys(inputs []table.File) (most int64) {
	for i := range inputs {
		most = max(most, claimedKeys(equalitiesOf(&inputs[i])))
	}
	return most
}

// likelyKeys returns how many keys to make room for. Spellings need a share of the memory too.
func (e *equalityFiles) likelyKeys(columns []schema.Field, claimed int64) int {
	room := e.limit / entryBytes
	if leaves := e.project(columns, nil).Leaves; len(leaves) != 1 || !isNumber(leaves[0].Field.Width()) {
		room /= 3
	}
	return int(min(room, claimed))
}

// scanData adds to deleted the rows that find appends for each batch of a data file's keys.
func (e *equalityFiles) scanData(
	ctx context.Context, keys []schema.Field, input *table.File, file *parquet.File, deleted *roaring64.Bitmap,
	find func(found []uint64, first int64, batch *keyBatch) []uint64,
) error {
	var found []uint64
	return scanKeys(ctx, e.project(keys, input.Constants), file, func(first int64, batch *keyBatch) error {
		found = find(found[:0], first, batch)
		deleted.AddMany(found)
		return nil
	})
}

// read visits the keys of a delete file.
func (e *equalityFiles) read(
	ctx context.Context, d *table.Delete, projection *parquet.Projection, visit func(*keyBatch) error,
) (err error) {
	if len(projection.Leaves) == 0 {
		return fmt.Errorf("the equality deletes in %s have no key columns", d.Path)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot read the equality deletes in %s: %w", d.Path, err)
		}
	}()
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
	return scanKeys(ctx, projection, file, func(_ int64, batch *keyBatch) error { return visit(batch) })
}

// project returns a projection of the key columns. It is the same one for the same columns.
func (e *equalityFiles) project(keys []schema.Field, constants map[int32][]byte) *parquet.Projection {
	fields := readable(keys, constants)
	text, _ := json.Marshal(fields) // Fields are plain data.
	projection, known := e.projections.Load(string(text))
	if !known {
		fresh := parquet.NewProjection(fields, e.layout.ByID)
		fresh.Mapped = e.layout.Mapped
		projection, _ = e.projections.LoadOrStore(string(text), fresh)
	}
	return projection.(*parquet.Projection)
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
	if len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] {
		return true
	}
	return slices.EqualFunc(a, b, func(x, y schema.Field) bool {
		return x.ID == y.ID && x.Name == y.Name && sameColumns(x.Fields, y.Fields)
	})
}
