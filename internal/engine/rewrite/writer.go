package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Writer turns columns into Parquet files of a target size, in a store. It is not safe for concurrent use.
type Writer struct {
	ctx     context.Context
	spec    writerSpec
	encoder *writer.Encoder
	cutter  cutter

	// file is the last of files while it takes more row groups, and otherwise nil.
	file  *outputFile
	files []*outputFile
	// rows and bytes count the finished row groups of all files.
	rows, bytes int64
	// writing is the one write that overlaps the encoding of the next row group.
	writing *parallel.Group
}

type writerSpec struct {
	writer.Options
	store               store.Store
	dir, prefix, suffix string
	targetSize, maxRows int64
	batchBytes          int64
	// groupRows is the most rows of a row group.
	groupRows int64
	// footerBytes is the memory that a file's footer may take. Only thousands of columns come near it.
	footerBytes  int64
	bloomFilters map[int32]table.BloomFilter
	// keyValues, if set, is asked for the footer's keys when a file ends.
	keyValues func(firstRow, rows int64) map[string]string
	// flushed, if set, is told of each row group.
	flushed func()
}

// outputFile is a file in the store.
type outputFile struct {
	path    string
	sink    store.Writer
	parquet *writer.File
	// rows, size and groups include the row group that is being written.
	rows, size, groups int64
	// result is set once the file is closed.
	result table.NewFile
}

func newWriter(ctx context.Context, spec writerSpec) (*Writer, error) {
	encoder, err := writer.NewEncoder(spec.Options)
	if err != nil {
		return nil, err
	}
	for i, leaf := range encoder.Leaves() {
		if filter := spec.bloomFilters[leaf.Field.ID]; filter.Enabled {
			size := writer.BloomFilter{FalsePositiveRate: filter.FalsePositiveRate, MaxBytes: filter.MaxBytes}
			encoder.AddBloomFilter(i, size)
		}
	}
	spec.targetSize = cmp.Or(spec.targetSize, math.MaxInt64/2)
	spec.maxRows = cmp.Or(spec.maxRows, math.MaxInt64)
	return &Writer{ctx: ctx, spec: spec, encoder: encoder, cutter: sizeCutter{}, writing: new(parallel.Group)}, nil
}

// inheritBloomFilters gives the outputs the filters that an input has, except where the table decides.
func (w *Writer) inheritBloomFilters(in *input) {
	for i, leaf := range w.encoder.Leaves() {
		if !in.binding.HasBloomFilter(in.data, i) {
			continue
		}
		if _, decided := w.spec.bloomFilters[leaf.Field.ID]; !decided {
			w.encoder.AddBloomFilter(i, writer.BloomFilter{Inherited: true})
		}
	}
}

// Write adds rows, as one vector for each of parquet.Leaves. It copies what it keeps.
func (w *Writer) Write(columns []*column.Vector, rows int) error {
	return w.drain(newVectorSource(w.encoder.Leaves(), columns, rows))
}

// drain writes all that src has.
func (w *Writer) drain(src source) error {
	groupLimit := w.spec.groupRows
	for {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if w.encoder.Rows() == 0 {
			groupLimit = w.cutter.beginGroup(w)
		}
		rows, err := src.advance(w.ctx, w.nextBatch(groupLimit))
		if err != nil || rows == 0 {
			return err
		}
		err = w.encoder.Append(rows, func(leaf int, sink writer.Sink) error { return src.emit(w.ctx, leaf, sink) })
		if err != nil {
			return err
		}
		if err := w.cutter.cutIfFull(w, groupLimit, src.remaining()); err != nil {
			return err
		}
	}
}

// nextBatch returns how much to add before looking again whether the row group, of groupLimit rows, is full.
func (w *Writer) nextBatch(groupLimit int64) batchLimit {
	room := max(w.spec.RowGroupBytes-w.encoder.Size(), w.spec.RowGroupBytes/16)
	limit := batchLimit{
		rows:    min(groupLimit-w.encoder.Rows(), rowGroupRows),
		bytes:   min(w.spec.batchBytes, w.spec.targetSize/8, room),
		maxRows: w.spec.maxRows - w.fileRows(),
	}
	if limit.rows <= 0 {
		limit.rows = rowGroupRows
	}
	return limit
}

func (w *Writer) flushRowGroup(full bool) error {
	if w.encoder.Rows() == 0 {
		return nil
	}
	group, err := w.encoder.Finish(full)
	if err != nil {
		return err
	}
	if err := w.openFile(); err != nil {
		return err
	}
	file := w.file
	size := group.Size()
	file.rows += group.Rows
	file.size += size
	file.groups += int64(group.Count())
	w.rows += group.Rows
	w.bytes += size
	if w.spec.flushed != nil {
		w.spec.flushed()
	}
	// Only one finished row group is held at a time.
	if err := w.writing.Wait(); err != nil {
		return err
	}
	w.inBackground(file, func() error { return file.parquet.WriteRowGroup(group) })
	// Huge rows can swell a row group, and the memory then has no room for the next one beside it.
	if size > 2*max(w.spec.RowGroupBytes, w.spec.batchBytes) {
		return w.writing.Wait()
	}
	return nil
}

func (w *Writer) openFile() error {
	if w.file != nil {
		return nil
	}
	path := store.Join(w.spec.dir, w.spec.prefix+writer.FileName(w.spec.Codec)+w.spec.suffix)
	sink, err := w.spec.store.Create(w.ctx, path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	w.file = &outputFile{path: path, sink: sink, parquet: writer.NewFile(sink, w.encoder)}
	w.files = append(w.files, w.file)
	return nil
}

// finishFile does not wait for the file's last row group, so that the next file's first is encoded meanwhile.
func (w *Writer) finishFile() {
	file := w.file
	if file == nil {
		return
	}
	w.file = nil
	var keyValues map[string]string
	if w.spec.keyValues != nil {
		keyValues = w.spec.keyValues(w.rows-file.rows, file.rows)
	}
	w.inBackground(file, func() error { return file.close(w.encoder.Leaves(), keyValues) })
}

func (f *outputFile) close(leaves []parquet.Leaf, keyValues map[string]string) error {
	summary, err := f.parquet.Close(keyValues)
	if err != nil {
		return err
	}
	f.parquet = nil
	f.result = table.NewFile{
		Path:            f.path,
		Size:            summary.Size,
		Rows:            summary.Rows,
		Columns:         describeColumns(leaves, summary.Columns, calendarOf(keyValues)),
		RowGroupOffsets: summary.RowGroupOffsets,
	}
	return f.sink.Close()
}

// inBackground returns at once. It does a write to a file when those before have succeeded.
func (w *Writer) inBackground(file *outputFile, write func() error) {
	earlier := w.writing
	w.writing = new(parallel.Group)
	w.writing.Go(func() error {
		if err := earlier.Wait(); err != nil {
			return err
		}
		if err := write(); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.path, err)
		}
		return nil
	})
}

// Close makes every file durable and returns them. After an error, call Abort.
func (w *Writer) Close() ([]table.NewFile, error) {
	if err := w.flushRowGroup(false); err != nil {
		return nil, err
	}
	w.finishFile()
	if err := w.writing.Wait(); err != nil {
		return nil, err
	}
	var written []table.NewFile
	for _, file := range w.files {
		written = append(written, file.result)
	}
	w.files = nil
	w.encoder = nil
	return written, nil
}

// Abort removes what the writer has written. It does nothing after a successful Close.
// A file that it cannot remove is an orphan, which vacuum collects.
func (w *Writer) Abort() {
	_ = w.writing.Wait()
	var written []table.NewFile
	for _, file := range w.files {
		file.sink.Abort()
		written = append(written, table.NewFile{Path: file.path})
	}
	w.files = nil
	Discard(w.ctx, w.spec.store, written)
}

// Discard deletes files that no table refers to, even after an interrupt.
func Discard(ctx context.Context, s store.Store, files []table.NewFile) {
	if len(files) == 0 {
		return
	}
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	ctx, cancel := interrupt.WithGrace(ctx)
	defer cancel()
	s.Delete(ctx, paths)
}
