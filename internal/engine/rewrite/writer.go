package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Writer turns columns into Parquet files of a target size. It is not safe for concurrent use.
type Writer struct {
	ctx     context.Context
	spec    writerSpec
	schema  *fileSchema
	leaves  []parquet.Leaf
	style   *pageStyle
	columns []*chunkWriter
	crew    crew
	cutter  cutter

	file      *outputFile
	files     []*outputFile
	groupRows int64
	// rows and bytes count the finished row groups of all files.
	rows, bytes int64
	// writing yields the result of the write that overlaps the next row group.
	writing chan error
}

type writerSpec struct {
	store                  store.Store
	dir, prefix, suffix    string
	fields                 []schema.Field
	codec                  codec.Codec
	annotateVariants       bool
	targetSize, maxRows    int64
	groupBytes, batchBytes int64
	pageBytes, patience    int
	workers                int
	// keyValues is asked for the footer's keys when a file ends.
	keyValues func(firstRow, rows int64) map[string]string
	createdBy string
	// These keep the form of a folder's columns.
	forms      leafForms
	plainText  bool
	categories *hints.Categories
	// flushed, if set, is told of each row group.
	flushed func()
}

func (e *Engine) newWriter(ctx context.Context, spec writerSpec) (*Writer, error) {
	fileSchema, err := newFileSchema(spec.fields, spec.annotateVariants)
	if err != nil {
		return nil, err
	}
	spec.targetSize = cmp.Or(spec.targetSize, math.MaxInt64/2)
	spec.maxRows = cmp.Or(spec.maxRows, math.MaxInt64)
	w := &Writer{ctx: ctx, spec: spec, schema: fileSchema, leaves: parquet.Leaves(spec.fields), cutter: sizeCutter{}}
	w.style = &pageStyle{
		codec:     spec.codec,
		pageBytes: spec.pageBytes,
		pageRows:  min(spec.pageBytes/4, 1<<16),
		patience:  spec.patience,
		sealers:   e.sealers,
	}
	w.crew = newCrew(len(w.leaves), spec.workers)
	for i := range w.leaves {
		w.columns = append(w.columns, newChunkWriter(&w.leaves[i], w.style, e.dictionarySkips(&w.leaves[i])))
		w.keepForm(i)
	}
	return w, nil
}

// Write adds rows, as one vector for each of parquet.Leaves. It copies what it keeps.
func (w *Writer) Write(columns []*column.Vector, rows int) error {
	return w.drain(newVectorSource(w.leaves, columns, rows))
}

// drain writes all that src has.
func (w *Writer) drain(src source) error {
	groupLimit := int64(rowGroupRows)
	for {
		err := w.ctx.Err()
		if err == nil && w.groupRows == 0 {
			groupLimit, err = w.cutter.beginGroup(w)
		}
		if err != nil {
			return err
		}
		room := max(w.spec.groupBytes-w.groupSize(), w.spec.groupBytes/16)
		limit := batchLimit{
			rows:    groupLimit - w.groupRows,
			bytes:   min(w.spec.batchBytes, w.spec.targetSize/8, room),
			maxRows: w.spec.maxRows - w.fileRows(),
		}
		if limit.rows <= 0 {
			limit.rows = rowGroupRows
		}
		rows, err := src.advance(w.ctx, limit)
		if err != nil || rows == 0 {
			return err
		}
		err = w.crew.each(func(leaf int) error { return src.emit(w.ctx, leaf, w.columns[leaf].add) })
		err = cmp.Or(err, w.style.sealing.Wait())
		if err != nil {
			return err
		}
		w.groupRows += rows
		if err := w.cutter.cutIfFull(w, groupLimit, src.remaining()); err != nil {
			return err
		}
	}
}

func (w *Writer) flushRowGroup(full bool) error {
	if w.groupRows == 0 {
		return nil
	}
	chunks := make([]encodedChunk, len(w.columns))
	err := w.crew.each(func(leaf int) (err error) {
		chunks[leaf], err = w.columns[leaf].finish(full)
		return err
	})
	err = cmp.Or(err, w.style.sealing.Wait())
	if err != nil {
		return err
	}
	if err := w.openFile(); err != nil {
		return err
	}
	file, before := w.file, w.file.Size
	pieces, err := file.addRowGroup(chunks, w.groupRows)
	if err != nil {
		return err
	}
	for leaf, chunk := range file.groups[len(file.groups)-1].Columns {
		w.columns[leaf].ratio = float64(chunk.MetaData.TotalCompressedSize) / float64(chunk.MetaData.TotalUncompressedSize)
	}
	if w.spec.flushed != nil {
		w.spec.flushed()
	}
	w.rows += w.groupRows
	w.bytes = w.bytes + file.Size - before
	w.groupRows = 0
	return w.inBackground(func() error { return file.write(pieces) })
}

func (w *Writer) openFile() error {
	if w.file != nil {
		return nil
	}
	name := fmt.Sprintf("%spart-%s.%s.parquet%s",
		w.spec.prefix, uuid.Must(uuid.NewV7()), codec.Name(w.spec.codec), w.spec.suffix)
	path := store.Join(w.spec.dir, name)
	sink, err := w.spec.store.Create(w.ctx, path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	w.file = &outputFile{
		NewFile: table.NewFile{Path: path},
		sink:    sink,
		leaves:  w.leaves,
		schema:  w.schema,
		codec:   w.spec.codec,
	}
	w.files = append(w.files, w.file)
	return nil
}

func (w *Writer) finishFile() error {
	file := w.file
	w.file = nil
	if file == nil {
		return nil
	}
	tail, err := file.finish(w.spec.createdBy, w.spec.keyValues(w.rows-file.Rows, file.Rows))
	if err != nil {
		return err
	}
	return w.inBackground(func() error {
		if err := file.write([][]byte{tail}); err != nil {
			return err
		}
		if err := file.sink.Close(); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.Path, err)
		}
		return nil
	})
}

func (w *Writer) inBackground(write func() error) error {
	if err := w.wait(); err != nil {
		return err
	}
	done := make(chan error, 1)
	w.writing = done
	go func() { done <- failure.Catch(write) }()
	return nil
}

func (w *Writer) wait() error {
	if w.writing == nil {
		return nil
	}
	err := <-w.writing
	w.writing = nil
	return err
}

// Close makes every file durable and returns them. After an error, call Abort.
func (w *Writer) Close() ([]table.NewFile, error) {
	err := w.flushRowGroup(false)
	if err == nil {
		err = w.finishFile()
	}
	if err = cmp.Or(err, w.wait()); err != nil {
		return nil, err
	}
	var written []table.NewFile
	for _, file := range w.files {
		written = append(written, file.NewFile)
	}
	w.files = nil
	w.columns = nil
	return written, nil
}

// Abort removes what the writer has written. It does nothing after a successful Close.
// A file that it cannot remove is an orphan, which vacuum collects.
func (w *Writer) Abort() {
	_ = w.wait()
	var written []table.NewFile
	for _, file := range w.files {
		file.sink.Abort()
		written = append(written, file.NewFile)
	}
	w.files = nil
	discard(w.ctx, w.spec.store, written)
}

func discard(ctx context.Context, s store.Store, files []table.NewFile) {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	if len(paths) > 0 {
		s.Delete(context.WithoutCancel(ctx), paths)
	}
}
