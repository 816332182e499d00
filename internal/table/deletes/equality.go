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
	loading *memo.Cache[int32, struct{}]

	mutex   sync.RWMutex
	keys    keyIndex
	numbers numbering
	// loadedFrom gives, for the start of a run, the number from which on all its files were read whole.
	loadedFrom map[int32]int32
}

func newEqualityFiles(s store.Store, layout *table.Layout) *equalityFiles {
	return &equalityFiles{store: s, layout: layout, limit: defaultKeyMemory, shared: newSharedIndex()}
}

func newSharedIndex() *sharedIndex {
	return &sharedIndex{loading: memo.New[int32, struct{}](0), loadedFrom: map[int32]int32{}}
}

func equalitiesOf(input *table.File) (deletes []*table.Delete) {
	for _, d := range input.Deletes {
		if d.Kind == table.EqualityDeletes {
			deletes = append(deletes, d)
		}
	}
	return deletes
}

func equalitiesBy(input *table.File, keys []schema.Field) []*table.Delete {
	return slices.DeleteFunc(equalitiesOf(input), func(d *table.Delete) bool { return !sameColumns(d.Keys, keys) })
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
	spans, missing := x.lookUp(deletes, projection)
	if len(missing) > 0 {
		if err := e.include(ctx, missing, projection, task); err != nil {
			return err
		}
		x.markLoaded(spans)
	}
	return e.scanData(ctx, deletes[0].Keys, input, file, deleted, spans, x.find)
}

func (x *sharedIndex) find(found []uint64, first int64, batch *keyBatch, applies spanSet) []uint64 {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return x.keys.find(found, first, batch, applies)
}

// lookUp returns the spans of some deletes, and those of their files that the index may lack.
func (x *sharedIndex) lookUp(
	deletes []*table.Delete, columns *parquet.Projection,
) (spans []span, missing []numberedFile) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	for _, d := range deletes {
		s := x.numbers.spanOf(d, columns)
		spans = append(spans, s)
		missing = appendNumbered(missing, filesOf(d)[:x.unloaded(s)], s)
	}
	return spans, missing
}

// unloaded returns how many files at the start of a span the index may lack.
func (x *sharedIndex) unloaded(s span) int32 {
	from, begun := x.loadedFrom[s.start]
	if !begun {
		from = s.end
	}
	return max(0, from-s.first)
}

func (x *sharedIndex) markLoaded(spans []span) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	for _, s := range spans {
		if x.unloaded(s) > 0 {
			x.loadedFrom[s.start] = s.first
		}
	}
}

// include adds delete files to the shared index.
func (e *equalityFiles) include(
	ctx context.Context, files []numberedFile, projection *parquet.Projection, task []table.File,
) error {
	x := e.shared
	if claimedKeys(files) > e.limit/entryBytes {
		return errIndexFull
	}
	x.mutex.Lock()
	if cap(x.keys.entries) == 0 {
		// Any input may come first, and an index that has to grow holds its old arrays beside the new ones.
		all := distinctFiles(task, files[0].Keys, projection, new(numbering))
		x.keys.reserve(e.likelyKeys(files[0].Keys, claimedKeys(all)))
	}
	x.mutex.Unlock()
	return parallel.ForEach(ctx, len(files), e.store.Concurrency(), func(ctx context.Context, i int) error {
		_, err := x.loading.Get(ctx, files[i].span.first, func() (struct{}, int64, error) {
			return struct{}{}, 0, e.load(ctx, files[i], projection)
		})
		return err
	})
}

func (e *equalityFiles) load(ctx context.Context, file numberedFile, projection *parquet.Projection) error {
	x := e.shared
	return e.read(ctx, file.Delete, projection, func(batch *keyBatch) error {
		x.mutex.Lock()
		defer x.mutex.Unlock()
		if !x.keys.add(file.span, batch, e.limit) {
			return errIndexFull
		}
		return nil
	})
}

// distinctFiles returns once each equality delete file of the inputs that has the given key columns.
func distinctFiles(
	inputs []table.File, keys []schema.Field, columns *parquet.Projection, numbers *numbering,
) (files []numberedFile) {
	var walk table.DeleteWalk
	seen := map[span]bool{}
	for i := range inputs {
		for _, d := range equalitiesBy(&inputs[i], keys) {
			s := numbers.spanOf(d, columns)
			if !seen[s] {
				seen[s] = true
				files = appendNumbered(files, walk.Unseen(d), s)
			}
		}
	}
	return files
}

// claimedKeys is what the table says that delete files hold. It only sizes the index.
func claimedKeys(files []numberedFile) (keys int64) {
	for _, file := range files {
		keys += max(0, min(file.Rows, maxKeyMemory))
	}
	return keys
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
	spans []span, find func(found []uint64, first int64, batch *keyBatch, applies spanSet) []uint64,
) error {
	sets := bySalt(spans)
	var found []uint64
	return scanKeys(ctx, e.project(keys, input.Constants), file, func(first int64, batch *keyBatch) error {
		for _, applies := range sets {
			found = find(found[:0], first, batch, applies)
			deleted.AddMany(found)
		}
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
