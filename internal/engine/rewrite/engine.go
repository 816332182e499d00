// Package rewrite merges Parquet files without decoding them to rows. It knows nothing of table formats.
//
// Every job is one pipeline of column vectors: a projection converts types and
// levels, deletes select rows, an order permutes them, and a Writer encodes them.
package rewrite

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	// DefaultMemory is the budget of an Engine that is given none.
	DefaultMemory = 1 << 30
	// ProgramSize is the part of any budget that the binary itself and the runtime take.
	ProgramSize = 56 << 20
	// LeastMemory is what jobs may use however small the budget is.
	LeastMemory = units.LeastMemory
)

// Options configure an Engine.
type Options struct {
	Store store.Store
	// Memory is the budget of the whole process, in bytes.
	Memory int64
	// TempDir is where sorts spill. Empty means the system's temporary folder.
	TempDir string
}

// Engine shares cores and memory among concurrent jobs.
type Engine struct {
	store   store.Store
	memory  int64
	tempDir string
	cores   int

	// budget is the memory that no job has reserved.
	budget *semaphore.Weighted
	// requests bounds the reads that are under way.
	requests chan struct{}
	// longJobs bounds the jobs that keep a core busy, and startingJobs those of them that have written nothing yet.
	longJobs, startingJobs chan struct{}
	encoders               *writer.Shared
	// projections and orders are kept for each table schema.
	projections, orders sync.Map
}

// Job turns input files into output files.
type Job struct {
	Layout *table.Layout
	// Inputs are in order of arrival.
	Inputs []table.File
	Dir    string
	// TargetSize and MaxRows bound each output. Zero means no bound.
	TargetSize, MaxRows int64
	Order               table.Order
	// WholeTable means that the table has no files but the inputs, so no other has to match the outputs.
	WholeTable bool
	// Widening gives some categorical columns of a folder wider codes.
	Widening hints.Widening
	// Reconsider, if set, is asked which of some inputs are still worth rewriting once they prove unlike the others.
	Reconsider func(inputs []table.File) []table.File
	// Deleted is called, concurrently, for each input that has Deletes.
	Deleted func(ctx context.Context, input *table.File, file *parquet.File) (*roaring64.Bitmap, error)
	// Progress is told of inputs that are done with.
	Progress func(files int, bytes int64)
}

// Result says what to commit: exactly Removed and Added, which may be empty.
type Result struct {
	Removed []table.File
	Added   []table.NewFile
	Rows    int64
	// Sources has an entry for each of Removed only if Added, end to end, hold their live rows in that order.
	// Deletes are carried forward on the strength of that.
	Sources []table.Source
	// Notes say which inputs were left alone or kept apart, and why.
	Notes []string
	// LostVOrder counts the removed inputs that were V-Ordered.
	LostVOrder int
	// Order is the job's, or what Auto chose.
	Order table.Order
}

// New returns an Engine for one command.
func New(options Options) *Engine {
	memory := max(LeastMemory, cmp.Or(options.Memory, DefaultMemory)-ProgramSize)
	cores := min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	return &Engine{
		store:        options.Store,
		memory:       memory,
		tempDir:      options.TempDir,
		cores:        cores,
		budget:       semaphore.NewWeighted(memory),
		requests:     make(chan struct{}, max(cores, options.Store.Concurrency())),
		longJobs:     make(chan struct{}, cores),
		startingJobs: make(chan struct{}, (cores+1)/2),
		encoders:     writer.NewShared(cores),
	}
}

// Parallelism is how many concurrent calls of Run keep the engine busy.
func (e *Engine) Parallelism() int { return max(2*e.cores, cap(e.requests)/2) }

// remote reports whether the store is one whose requests mostly wait for the network.
func (e *Engine) remote() bool { return cap(e.requests) > max(16, 4*e.cores) }

// batchBytes is how much raw input passes to the columns in one step.
func (e *Engine) batchBytes() int64 { return min(8<<20, e.memory/64) }

// inputBytes is how much of one input may be in memory at a time.
func (e *Engine) inputBytes() int64 { return e.memory / 32 }

// groupBytes is the size of a full row group. One that the table asks for may take more of the memory.
func (e *Engine) groupBytes(layout *table.Layout) int64 {
	if wanted := layout.Parquet.RowGroupBytes; wanted > 0 {
		return min(max(wanted, minRowGroupBytes), e.memory/4)
	}
	return min(rowGroupBytes, e.memory/8)
}

// readAhead is how many bytes of input a job opens before it needs them.
func (e *Engine) readAhead() int64 {
	if e.remote() {
		return 8 * e.batchBytes()
	}
	return e.batchBytes()
}

// NewWriter returns a writer of new rows. Of the job it uses Layout, Dir, TargetSize and MaxRows.
func (e *Engine) NewWriter(ctx context.Context, job Job) (*Writer, error) {
	spec, err := e.writerSpec(&job, job.Layout.Fields, format.Snappy)
	if err != nil {
		return nil, err
	}
	spec.AnnotateVariants = job.Layout.ByID
	return newWriter(ctx, spec)
}

// writerSpec returns how to write a job's files. They keep inputCodec unless the layout names another.
func (e *Engine) writerSpec(job *Job, fields []schema.Field, inputCodec codec.Codec) (writerSpec, error) {
	options := writer.Options{
		Fields:        fields,
		Codec:         inputCodec,
		RowGroupBytes: e.groupBytes(job.Layout),
		Workers:       e.cores,
		Shared:        e.encoders,
	}
	if job.Layout.Codec != "" {
		var err error
		options.Codec, err = codec.Parse(job.Layout.Codec)
		if err != nil {
			return writerSpec{}, err
		}
	}
	settings := &job.Layout.Parquet
	options.Level = settings.CompressionLevels[codec.Name(options.Codec)]
	groupRows := int64(rowGroupRows)
	if settings.RowGroupBytes > 0 {
		groupRows = maxRowGroupRows
	}
	return writerSpec{
		Options:      options,
		groupRows:    groupRows,
		footerBytes:  e.memory / 4,
		bloomFilters: settings.BloomFilters,
		store:        e.store,
		dir:          job.Dir,
		prefix:       job.Layout.NamePrefix,
		suffix:       job.Layout.NameSuffix,
		targetSize:   job.TargetSize,
		maxRows:      job.MaxRows,
		batchBytes:   e.batchBytes(),
	}, nil
}

// shared returns the value that all callers get for a key.
func shared[T any](values *sync.Map, key any, create func() T) T {
	value, ok := values.Load(key)
	if !ok {
		value, _ = values.LoadOrStore(key, create())
	}
	return value.(T)
}
