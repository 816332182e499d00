package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/output"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/ingest/shred"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

// batch is the files of one commit, and what they became.
type batch struct {
	files []*file
	shape shape
	// write is nil if the table is missing and the files have no field to create it with.
	write   table.PendingAppend
	written []table.PartitionFiles
	rows    int64
	rejects *rejects
}

// ownNames marks data files as ours. If a first run crashes, its files then do not keep the next run from creating
// the table.
type ownNames struct {
	table.PendingAppend
	codec string
}

func (w ownNames) Layout() *table.Layout {
	layout := *w.PendingAppend.Layout()
	layout.NamePrefix = ownership.IngestPrefix + layout.NamePrefix
	layout.Codec = cmp.Or(w.codec, layout.Codec)
	return &layout
}

// ingestBatch loads and commits the first files of those pending.
func (r *run) ingestBatch(ctx context.Context, files, pending []*file) (err error) {
	b := &batch{files: files}
	b.shape, err = r.firstShape(ctx, files, pending)
	for err == nil {
		err = r.writeBatch(ctx, b)
		if errors.Is(err, errMisfit) || errors.Is(err, table.ErrFinalSchemaNeeded) {
			b.shape, err = r.infer(ctx, pending, 0)
		} else if errors.Is(err, errTainted) {
			err = nil
		} else {
			break
		}
	}
	// Once the rows are written, an interrupt would only leave the outcome in doubt.
	graceCtx, release := interrupt.WithGrace(ctx)
	defer release()
	version := ""
	if err == nil && b.write != nil && !r.DryRun {
		version, err = r.commit(graceCtx, b)
	}
	if err != nil {
		if !errors.Is(err, table.ErrOutcomeUnknown) {
			b.discard(graceCtx)
		}
		return err
	}
	r.account(b, version)
	if version != "" {
		r.info = b.write.Info()
		r.tidy(ctx, b)
	}
	return nil
}

// writeBatch makes one pass over the files. After an error, only b.discard is left to do.
func (r *run) writeBatch(ctx context.Context, b *batch) (err error) {
	l := &load{
		run: r, provisional: b.shape.provisional, write: func([]*column.Vector, int) error { return nil },
		target: &shred.Target{Drop: r.Drop, Untyped: b.shape.untyped},
	}
	if len(b.shape.fields) > 0 {
		b.write, err = r.begin(ctx, b.shape)
		if err != nil {
			return err
		}
		l.target.Fields = b.write.Info().Schema
		l.target.Rules = b.write.Rules()
	}
	var sink output.Sink
	if b.write != nil && !r.DryRun {
		sink = r.newSink(ctx, b.write)
		l.write = sink.Write
	} else if b.write != nil {
		l.write = output.Check(ctx, b.write)
	}
	l.rejects = r.newRejects(ctx, sink == nil)
	if err = l.all(ctx, b.files); err != nil {
		graceCtx, release := interrupt.WithGrace(ctx)
		defer release()
		l.rejects.discard(graceCtx)
		if sink != nil {
			sink.Abort()
		}
		return err
	}
	b.rows = l.rows.Load()
	b.rejects = l.rejects
	if sink == nil {
		return nil
	}
	b.written, err = sink.Close()
	if err != nil {
		return err
	}
	return cmp.Or(b.checkRows(), b.rejects.close())
}

func (r *run) begin(ctx context.Context, s shape) (table.PendingAppend, error) {
	request := table.AppendRequest{Zone: r.Values.Zone}
	request.Provisional = s.provisional
	request.DryRun = r.DryRun
	if len(s.added) > 0 {
		request.Schema = s.fields
	}
	if r.info == nil {
		request.PartitionBy = r.PartitionBy
	}
	write, err := r.table.BeginAppend(ctx, request)
	if err != nil {
		return nil, err
	}
	if r.info != nil && write.Info().ID != r.info.ID && r.info.ID != "" {
		return nil, failure.Conflictf("%s was replaced by another table; run again", r.table.Name())
	}
	return write, checkPartitioning(write.Info(), r.PartitionBy)
}

func (r *run) newSink(ctx context.Context, write table.PendingAppend) output.Sink {
	return output.New(ctx, ownNames{write, r.Codec}, output.Options{
		Engine:     rewrite.New(rewrite.Options{Store: write.Store(), Memory: r.Memory / 2, TempDir: r.TempDir}),
		TargetSize: plan.ChooseTarget(r.TargetSize, write.Info(), 0, nil).Size,
		MaxRows:    r.MaxRows, Memory: r.Memory / 4, TempDir: r.TempDir,
	})
}

func (b *batch) dataFiles() (files []table.NewFile) {
	for _, partition := range b.written {
		files = append(files, partition.Files...)
	}
	return files
}

func (b *batch) checkRows() error {
	var rows int64
	for _, f := range b.dataFiles() {
		rows += f.Rows
	}
	if rows != b.rows {
		return fmt.Errorf("%d rows were read but %d written, so nothing was committed; please report this",
			b.rows, rows)
	}
	return nil
}

// discard removes the output of a batch that is known not to be committed. Vacuum finds what remains.
func (b *batch) discard(ctx context.Context) {
	b.rejects.discard(ctx)
	var paths []string
	for _, f := range b.dataFiles() {
		paths = append(paths, f.Path)
	}
	if len(paths) > 0 {
		b.write.Store().Delete(ctx, paths)
	}
}

// account adds a finished batch to the result.
func (r *run) account(b *batch, version string) {
	result, read := r.result, 0
	for _, f := range b.files {
		if f.prose {
			r.ignore(f.Path)
		} else if f.waiting {
			result.Waiting = append(result.Waiting, f.Path)
		} else if !f.touched && b.write != nil {
			read++
			result.BytesRead += f.Size
			if r.DryRun {
				result.Sources = append(result.Sources, f.Path)
			}
		}
	}
	if b.write == nil && len(result.Waiting) < len(b.files) {
		r.warn("the table was not created, since no file has a readable record with a field")
	}
	if b.write == nil || version == "" && !r.DryRun {
		return
	}
	result.FilesRead += int64(read)
	result.Rows += b.rows
	result.Created = result.Created || r.info == nil
	for _, f := range b.dataFiles() {
		result.FilesAdded++
		result.BytesAdded += f.Size
	}
	for _, path := range b.shape.added {
		result.ColumnsAdded = append(result.ColumnsAdded,
			Column{strings.Join(path, "."), describe(&fieldAt(b.write.Info().Schema, path).Type)})
	}
	for _, warning := range b.shape.warnings {
		r.warn(warning)
	}
	if b.rejects != nil {
		result.Rejected += b.rejects.count
		if b.rejects.writer != nil {
			result.Rejects = append(result.Rejects, b.rejects.path)
		}
	}
	if version != "" {
		result.Version = version
		result.Commits++
		r.logf("committed version %s: %s from %s", version, units.Plural(b.rows, "row"), units.Plural(read, "file"))
	}
}
