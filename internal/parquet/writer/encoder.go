// Package writer writes Parquet files from column vectors. It is the only writer of Parquet in Desilt.
//
// An Encoder turns vectors into row groups, and a File writes row groups to an io.Writer.
// A Writer joins the two, for callers that want one file and do not care where its row groups end.
package writer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/bloom"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
)

// The usual limits of a row group.
const (
	DefaultRowGroupRows  = 1 << 20
	DefaultRowGroupBytes = 112 << 20
)

// IdealRowGroupBytes is about where row groups should end, if their dictionaries are small. Readers take fresh memory
// in proportion to a row group, so Polars scans those of 100 MB in half as much time again.
const IdealRowGroupBytes = 32 << 20

// ErrTooLarge means that the rows of one Append take more than MaxBatchBytes. The Encoder is then useless.
var ErrTooLarge = errors.New("the rows are far larger than expected")

// Options say what a file holds, and how it is encoded. Only Fields is required.
type Options struct {
	Fields []schema.Field
	Codec  codec.Codec
	// Level is the compression level. With 0 it is a quick one, which is raised only to keep a column from growing.
	Level int
	// AnnotateVariants marks variants with their logical type, which older readers reject.
	AnnotateVariants bool
	// Form, if set, says how each leaf must be stored.
	Form func(*parquet.Leaf) Form
	// CreatedBy replaces Desilt's name in the footer.
	CreatedBy string
	// RowGroupBytes is the size of a full row group. Pages and buffers are sized in proportion.
	RowGroupBytes int64
	// MaxBatchBytes, if set, is about the most that one Append may add to the row group. Beyond it, Append fails.
	MaxBatchBytes int64
	// Workers is how many columns are encoded at once.
	Workers int
	// Shared, if set, is what this encoder has in common with those that run beside it.
	Shared *Shared
}

// maxDictionaryMemory is what the large dictionaries of a row group may take.
func (o *Options) maxDictionaryMemory() int64 { return max(o.RowGroupBytes, 4*maxSmallDictionaryBytes) }

// FileName returns a name that no other file has.
func FileName(c codec.Codec) string {
	return fmt.Sprintf("part-%s.%s.parquet", uuid.Must(uuid.NewV7()), codec.Name(c))
}

// Shared lets concurrent encoders share cores, and what they find out about each column.
type Shared struct {
	// compressors bounds the pages that are compressed in the background.
	compressors chan struct{}
	findings    sync.Map
}

// NewShared returns the state for encoders that run on so many cores.
func NewShared(cores int) *Shared { return &Shared{compressors: make(chan struct{}, cores)} }

// findings are what any encoder has found out about a column.
type findings struct {
	// plainChunks is how many more chunks are written without trying a dictionary.
	plainChunks atomic.Int32
	// strategy is set once the usual one has made a chunk larger than its inputs.
	strategy atomic.Pointer[strategy]
}

func (s *Shared) findingsOf(leaf *parquet.Leaf) *findings {
	found, _ := s.findings.LoadOrStore(strings.Join(leaf.Path, "."), new(findings))
	return found.(*findings)
}

// Sink takes the next rows of one column. It copies what it keeps.
type Sink = func(*column.Vector) error

// Encoder builds one row group after another in memory. It is not safe for concurrent use.
type Encoder struct {
	options Options
	schema  *fileSchema
	leaves  []parquet.Leaf
	style   *pageStyle
	columns []*chunkWriter
	workers *ColumnWorkers
	rows    int64
	// pieces are the parts of the row group that come from different row groups of the inputs.
	pieces   []piece
	division division
}

// NewEncoder refuses a schema that Parquet cannot store.
func NewEncoder(options Options) (*Encoder, error) {
	options.CreatedBy = cmp.Or(options.CreatedBy, hints.CreatedBy)
	options.RowGroupBytes = cmp.Or(options.RowGroupBytes, DefaultRowGroupBytes)
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	if options.Shared == nil {
		options.Shared = NewShared(options.Workers)
	}
	fileSchema, err := newFileSchema(options.Fields, options.AnnotateVariants)
	if err != nil {
		return nil, err
	}
	e := &Encoder{options: options, schema: fileSchema, leaves: parquet.Leaves(options.Fields)}
	e.style = newPageStyle(&options, len(e.leaves))
	e.style.countsDictionaries = true
	e.workers = NewColumnWorkers(len(e.leaves), options.Workers)
	for i := range e.leaves {
		leaf := &e.leaves[i]
		chunk := newChunkWriter(leaf, fileSchema.leaf(i).Type.V, e.style, options.Shared.findingsOf(leaf))
		if options.Form != nil {
			chunk.setForm(options.Form(leaf), fileSchema.leaf(i))
		}
		e.columns = append(e.columns, chunk)
	}
	return e, nil
}

// Leaves returns the columns, in the order in which they are numbered.
func (e *Encoder) Leaves() []parquet.Leaf { return e.leaves }

// AddBloomFilter gives a leaf a bloom filter in each row group that has not yet begun.
func (e *Encoder) AddBloomFilter(leaf int, filter BloomFilter) {
	hashes := &e.columns[leaf].plain.bloom
	hashes.wanted = true
	hashes.options = filter
}

// Append adds rows to the row group. It calls emit concurrently, once for each leaf, to get that leaf's part of them.
func (e *Encoder) Append(rows int64, emit func(leaf int, sink Sink) error) error {
	e.rows += rows
	if e.options.MaxBatchBytes > 0 {
		// The pages that are completed may hold rows of earlier batches.
		e.style.room.Store(e.options.MaxBatchBytes + int64(3*e.style.pageBytes*len(e.leaves)))
		defer e.style.room.Store(math.MaxInt64)
	}
	return e.eachColumn(func(leaf int) error { return emit(leaf, e.columns[leaf].add) })
}

// eachColumn returns once the pages that the work began are compressed too.
func (e *Encoder) eachColumn(work func(leaf int) error) error {
	err := e.workers.Each(work)
	return cmp.Or(err, e.style.background.Wait())
}

// Rows returns how many rows the row group has so far.
func (e *Encoder) Rows() int64 { return e.rows }

// Size estimates what the row group would take in a file, if it ended now.
func (e *Encoder) Size() int64 {
	var size int64
	for _, c := range e.columns {
		size += c.size()
	}
	return size
}

// IdealSize returns the size from which the row group is large enough. Each one repeats the dictionaries, so they must
// be a small part of it.
func (e *Encoder) IdealSize() int64 {
	const bytesPerDictionaryByte = 16
	var dictionaries int64
	for _, c := range e.columns {
		if c.coding {
			dictionaries += int64(len(c.coded.dictionary.Values.Data))
		}
	}
	return min(e.options.RowGroupBytes, max(IdealRowGroupBytes, bytesPerDictionaryByte*dictionaries))
}

// MustFinish reports whether the row group must end, whatever its size, because its dictionaries fill the memory.
func (e *Encoder) MustFinish() bool {
	var memory int64
	for _, c := range e.columns {
		if c.coding {
			memory += c.coded.memory()
		}
	}
	return memory > e.options.maxDictionaryMemory()
}

// Finish ends the row group, which must have rows. If it is full, what suited it is taken to suit later ones.
func (e *Encoder) Finish(full bool) (*RowGroup, error) {
	group := &RowGroup{Rows: e.rows, chunks: make([]*encodedChunk, len(e.columns))}
	e.rows = 0
	err := e.eachColumn(func(leaf int) error {
		var err error
		group.chunks[leaf], err = e.columns[leaf].finish(full)
		return err
	})
	if err != nil {
		return nil, err
	}
	for leaf, chunk := range group.chunks {
		chunk.inputRawBytes = int64(e.columns[leaf].inputs.rawBytes)
		chunk.inputBytes = e.columns[leaf].inputs.takeBytes(group.Rows)
	}
	pieces := e.pieces
	e.pieces = e.pieces[:0]
	if group.grew() {
		err := e.workers.Each(func(leaf int) error { return e.columns[leaf].shrink(group.chunks[leaf], &e.options) })
		if err != nil {
			return nil, err
		}
	}
	for leaf, chunk := range group.chunks {
		e.columns[leaf].ratio = float64(chunk.size()) / float64(chunk.rawSize())
	}
	return e.keepInputSize(group, pieces)
}

// Measure returns the size of a row group of other rows, which emit gives as for Append. It changes nothing.
func (e *Encoder) Measure(emit func(leaf int, sink Sink) error) (int64, error) {
	options := e.options
	options.Form = nil
	options.MaxBatchBytes = 0
	options.Shared = NewShared(0)
	trial, err := NewEncoder(options)
	if err != nil {
		return 0, err
	}
	if err := trial.Append(0, emit); err != nil {
		return 0, err
	}
	group, err := trial.Finish(false)
	if err != nil {
		return 0, err
	}
	defer group.release()
	return group.Size(), nil
}

// RowGroup is encoded rows that wait to be written.
type RowGroup struct {
	Rows   int64
	chunks []*encodedChunk
	// parts take the place of chunks if the rows had to be divided into several row groups.
	parts []*RowGroup
}

// Count returns how many row groups the file will have for these rows.
func (g *RowGroup) Count() int { return len(g.stored()) }

// stored returns those row groups.
func (g *RowGroup) stored() []*RowGroup {
	if g.parts == nil {
		return []*RowGroup{g}
	}
	return g.parts
}

// Size returns what the row group takes in a file.
func (g *RowGroup) Size() int64 {
	var size int64
	for _, chunk := range g.chunks {
		size += chunk.size() + chunk.bloomSize()
	}
	for _, part := range g.parts {
		size += part.Size()
	}
	return size
}

func (g *RowGroup) release() {
	for _, chunk := range g.chunks {
		chunk.release()
	}
	for _, part := range g.parts {
		part.release()
	}
	g.chunks = nil
	g.parts = nil
}

// encodedChunk is one column of one row group.
type encodedChunk struct {
	// pages has the dictionary first.
	pages  []*page
	bounds bounds
	bloom  bloom.SplitBlockFilter
	// decimal is still to be applied to the bounds.
	decimal byteDecimal
	// inputBytes is what the values took in the files that they come from, or 0 if that is unknown.
	inputBytes int64
	// inputRawBytes is what they took there before compression.
	inputRawBytes int64
}

func (c *encodedChunk) size() int64 {
	var size int64
	for _, p := range c.pages {
		size += int64(p.size())
	}
	return size
}

func (c *encodedChunk) rawSize() int64 {
	var size int64
	for _, p := range c.pages {
		size += int64(p.rawSize)
	}
	return size
}

func (c *encodedChunk) release() {
	for _, p := range c.pages {
		p.release()
	}
	c.pages = nil
}
