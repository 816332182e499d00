// Package output writes rows as right-sized files, one run of them for each partition.
package output

import (
	"context"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Options say how files are written.
type Options struct {
	Engine     *rewrite.Engine
	TargetSize int64
	MaxRows    int64
	// Memory bounds the rows that wait for their partition's turn. The rest wait in TempDir.
	// The writers of the partitions then take up to twice as much.
	Memory  int64
	TempDir string
}

// Sink takes the rows of one write.
type Sink interface {
	// Write copies rows, given as a vector for each leaf of the table's schema. It is safe for concurrent use.
	Write(columns []*column.Vector, rows int) error
	// Close finishes the files. After an error, it returns those that exist.
	Close() ([]table.PartitionFiles, error)
	// Abort takes the place of Close, and leaves no file.
	Abort()
}

// New returns the sink for a write.
func New(ctx context.Context, write table.Destination, options Options) Sink {
	t := newTarget(ctx, write, write.Info().Schema, write.Layout().Fields)
	t.Options = options
	t.writers = options.Engine.Parallelism()
	t.writerMemory = 2 * options.Memory
	t.newWriter = func(ctx context.Context, dir string) (*rewrite.Writer, error) {
		job := rewrite.Job{Layout: write.Layout(), Dir: dir, TargetSize: options.TargetSize, MaxRows: options.MaxRows}
		return options.Engine.NewWriter(ctx, job)
	}
	var sink Sink = &single{target: t}
	if len(write.Info().PartitionColumns) > 0 {
		sink = newPartitioned(t)
	}
	if len(write.Info().Generated) > 0 {
		return generating{Sink: sink, target: t}
	}
	return sink
}

type target struct {
	Options
	ctx    context.Context
	write  table.Destination
	leaves []parquet.Leaf
	// stored gives for each leaf of the data files its position in leaves, or -1 for one that readers do not see.
	stored []int
	// writers is how many partitions are written at once.
	writers int
	// writerMemory, unless it is 0, is what those writers may hold together.
	writerMemory int64
	newWriter    func(ctx context.Context, dir string) (*rewrite.Writer, error)
}

// newTarget is for rows with the given fields, of which files hold the stored ones.
func newTarget(ctx context.Context, write table.Destination, given, stored []schema.Field) *target {
	t := &target{ctx: ctx, write: write, leaves: parquet.Leaves(given)}
	for _, leaf := range parquet.Leaves(stored) {
		t.stored = append(t.stored, t.find(userPath(&leaf)))
	}
	return t
}

func userPath(leaf *parquet.Leaf) (path []string) {
	for _, step := range leaf.Steps {
		path = append(path, step.Name)
	}
	return path
}

func (t *target) find(path []string) int {
	return slices.IndexFunc(t.leaves, func(leaf parquet.Leaf) bool {
		return slices.EqualFunc(leaf.Steps, path, func(step *schema.Field, name string) bool { return step.Name == name })
	})
}

// fileWriter writes one partition.
type fileWriter struct {
	*rewrite.Writer
	stored  []int
	vectors []*column.Vector
	// nulls fills the hidden columns of row lineage, which new rows leave to the table.
	nulls column.Buffer
}

func (t *target) open(ctx context.Context, partition *table.Partition) (*fileWriter, error) {
	w, err := t.newWriter(ctx, partition.Dir)
	if err != nil {
		return nil, err
	}
	return &fileWriter{Writer: w, stored: t.stored}, nil
}

func (w *fileWriter) add(columns []*column.Vector, rows int) error {
	w.vectors = w.vectors[:0]
	for _, position := range w.stored {
		if position >= 0 {
			w.vectors = append(w.vectors, columns[position])
			continue
		}
		w.nulls.Reset(8, 1, 0)
		for range rows {
			w.nulls.AppendNull(0, 0)
		}
		w.vectors = append(w.vectors, &w.nulls.Vector)
	}
	return w.Write(w.vectors, rows)
}

// finish completes the files, or removes them after its own error or an earlier one.
func (w *fileWriter) finish(err error) (files []table.NewFile, _ error) {
	if err == nil {
		files, err = w.Close()
	}
	if err != nil {
		w.Abort()
	}
	return files, err
}

// single streams the rows of a table without partitions.
type single struct {
	*target
	mutex     sync.Mutex
	partition *table.Partition
	writer    *fileWriter
	err       error
}

func (s *single) Write(columns []*column.Vector, rows int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.writer == nil && s.err == nil {
		s.err = s.start()
	}
	if s.err == nil {
		s.err = s.writer.add(columns, rows)
	}
	return s.err
}

func (s *single) start() (err error) {
	s.partition, err = s.write.Partition(nil)
	if err == nil {
		s.writer, err = s.open(s.ctx, s.partition)
	}
	return err
}

func (s *single) Close() ([]table.PartitionFiles, error) {
	if s.writer == nil {
		return nil, nil
	}
	files, err := s.writer.finish(nil)
	return []table.PartitionFiles{{Partition: s.partition, Files: files}}, err
}

func (s *single) Abort() {
	if s.writer != nil {
		s.writer.Abort()
	}
}
