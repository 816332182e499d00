// Package sorting orders rows of any number within a memory budget, one column at a time.
//
// Rows are sorted in runs small enough for the processor's cache, and packed into blocks that
// stay in memory while there is room and otherwise go to a temporary file. The runs are then
// cut by key into slabs, each of which holds one range of keys from all runs and is sorted by itself.
//
// The weight of rows is the memory that they would take without dictionaries.
package sorting

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// ErrTooLarge means that rows were added beyond MaxAddedBytes.
var ErrTooLarge = errors.New("the rows are far larger than those before")

// Options configure a Sorter.
type Options struct {
	Memory, Workers int
	// MaxAddedBytes, if set, is the most that the rows may take that are added between two calls of Full.
	MaxAddedBytes int64
	// TempDir is where the sort spills. Empty means the system's temporary folder.
	TempDir string
}

// Sorter takes rows, ends a run whenever it is full, and at last merges them. Equal rows keep their order.
type Sorter struct {
	// Order may be changed until the first run ends.
	Order Order

	leaves  []parquet.Leaf
	options Options
	coders  []dictionaryCoder

	filling *Batch
	// rowsWanted is the last answer of RowsWanted.
	rowsWanted int
	// addedBytes counts since the last call of Full.
	addedBytes atomic.Int64
	// idle yields the batches whose rows have been packed into a run, and batches counts all that exist.
	idle    chan *Batch
	batches int
	// packing is the batches that are being sorted and packed, and firstError the first failure among them.
	packing    sync.WaitGroup
	firstError atomic.Pointer[error]

	runs []*run
	// placing guards file and residentBytes while batches are packed.
	placing       sync.Mutex
	file          *spillFile
	residentBytes int
	// rows and bytes count the ended runs, and expectedBytes all that there will be.
	rows, bytes, expectedBytes int
}

// New returns a Sorter, which must be closed.
func New(leaves []parquet.Leaf, options Options) *Sorter {
	s := &Sorter{Order: Linear{}, leaves: leaves, options: options, idle: make(chan *Batch, options.Workers+2)}
	for _, leaf := range leaves {
		s.coders = append(s.coders, newDictionaryCoder(leaf.Field.Width(), options.Memory, len(leaves)))
	}
	s.nextBatch()
	return s
}

func (s *Sorter) nextBatch() {
	if len(s.idle) == 0 && s.batches < s.memoryPlan().batches {
		s.filling = newBatch(s.leaves)
		s.batches++
	} else {
		s.filling = <-s.idle
	}
	s.filling.bytes = 0
	for leaf := range s.coders {
		s.coders[leaf].begin(&s.filling.columns[leaf])
	}
}

// RowsWanted returns how many rows to add next. It is a small number, because
// the memory that a row takes is known only from earlier rows.
func (s *Sorter) RowsWanted() int {
	const (
		firstRows = 16
		maxRows   = 1 << 16
	)
	rows := s.rows + s.filling.Rows()
	bytes := s.bytes + s.filling.bytes
	if rows == 0 {
		return firstRows
	}
	room := min(s.options.Memory/16, s.memoryPlan().runBytes-s.filling.bytes)
	s.rowsWanted = min(maxRows, 8*rows, 1+int(float64(room)*float64(rows)/float64(bytes)))
	return s.rowsWanted
}

// Add copies rows of one leaf. All leaves must be given the same rows, and may be given them concurrently.
func (s *Sorter) Add(leaf int, v *column.Vector) error {
	h := &s.filling.columns[leaf]
	size := v.PlainSize()
	added := s.addedBytes.Add(int64(size))
	if s.options.MaxAddedBytes > 0 && added > s.options.MaxAddedBytes {
		return ErrTooLarge
	}
	h.plainSize += size
	if h.plainSize > maxColumnBytes {
		return failure.Refusef(
			"cannot sort column %s: a few of its rows take over 1.5 GB",
			strings.Join(s.leaves[leaf].Path, "."))
	}
	if h.coded && h.rows == h.countedRows {
		s.coders[leaf].dictionary.Warm(s.rowsWanted)
	}
	s.coders[leaf].add(h, v)
	return nil
}

// Full is called whenever all leaves have the same rows, and reports whether their run should end.
// remaining is the rows to come as a multiple of those added.
func (s *Sorter) Full(remaining float64) bool {
	b := s.filling
	before := b.bytes
	s.addedBytes.Store(0)
	b.bytes = b.Rows()*rowOverhead + 2*s.Order.keyBytes(b) // Keys are made from a copy of their columns.
	for i := range b.leaves() {
		b.bytes += b.columns[i].weight()
		b.columns[i].countedRows = b.Rows()
	}
	s.expectedBytes = int(float64(s.bytes+b.bytes) * (1 + remaining))
	runBytes := s.memoryPlan().runBytes
	if 16*b.bytes >= 15*runBytes {
		return true
	}
	// Memory for the whole run is reserved once a 32nd of it has shown what each column takes.
	nextGrowth := 2 - float64(before)/float64(b.bytes)
	finalGrowth := float64(min(runBytes, s.expectedBytes-s.bytes)) / float64(b.bytes)
	if finalGrowth <= 32 {
		for i := range s.leaves {
			b.columns[i].reserve(nextGrowth, max(1, finalGrowth))
		}
	}
	return false
}

// Held returns the rows of the run being filled.
func (s *Sorter) Held() *Batch { return s.filling }

// EndRun starts to sort the rows held. More rows may be added meanwhile.
func (s *Sorter) EndRun() error {
	size := s.memoryPlan()
	b := s.filling
	r := new(run)
	if b.Rows() == 0 {
		return s.packingError()
	}
	b.keys().buffer.Values.Reset(0)
	s.runs = append(s.runs, r)
	s.rows += b.Rows()
	s.bytes += b.bytes
	sizes := make([]sectionSizes, len(s.leaves))
	for leaf := range sizes {
		sizes[leaf] = b.columns[leaf].sizes()
	}
	// All batches but the one that is being filled share the workers.
	packers := (s.options.Workers + size.batches - 2) / (size.batches - 1)
	s.packing.Go(func() {
		err := failure.Catch(func() error {
			b.SortFirst(b.Rows(), s.Order)
			b.narrow()
			if err := s.place(r, b.storedSize(), size.residentBytes); err != nil {
				return err
			}
			return r.add(b, size, packers)
		})
		if err != nil {
			s.firstError.CompareAndSwap(nil, &err)
		}
		s.idle <- b
	})
	s.nextBatch()
	for leaf := range s.leaves {
		s.filling.columns[leaf].reserveSizes(sizes[leaf])
	}
	return s.packingError()
}

// place keeps a run in memory if all that are there then fit in room, and otherwise gives it the spill file.
func (s *Sorter) place(r *run, bytes, room int) (err error) {
	s.placing.Lock()
	defer s.placing.Unlock()
	if s.residentBytes+bytes <= room {
		s.residentBytes += bytes
		return nil
	}
	if s.file == nil {
		s.file, err = newSpillFile(s.options.TempDir)
	}
	r.file = s.file
	return err
}

func (s *Sorter) packingError() error {
	if err := s.firstError.Load(); err != nil {
		return *err
	}
	return nil
}

// Rows returns how many rows the ended runs have.
func (s *Sorter) Rows() int { return s.rows }

// Merge starts to give out the rows of the ended runs. It must be closed before the Sorter is.
func (s *Sorter) Merge(ctx context.Context) (*Merge, error) {
	s.releaseBatches()
	if err := s.packingError(); err != nil {
		return nil, err
	}
	s.expectedBytes = s.bytes
	for leaf := range s.coders {
		s.coders[leaf].dictionary.Release()
		s.coders[leaf].entries.Restamp()
	}
	if err := s.reduceRuns(ctx); err != nil {
		return nil, err
	}
	return s.startMerge(ctx, s.runs), nil
}

func (s *Sorter) releaseBatches() {
	s.packing.Wait()
	if s.filling != nil {
		s.filling.release()
		s.filling = nil
	}
	for len(s.idle) > 0 {
		b := <-s.idle
		b.release()
	}
}

// Close frees the memory, and removes what was spilled.
func (s *Sorter) Close() {
	s.releaseBatches()
	if s.file != nil {
		s.file.close()
	}
}
