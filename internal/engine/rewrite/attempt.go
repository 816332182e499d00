package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// attempt is one way of merging a group into new files.
type attempt struct {
	*run
	group *mergeGroup
	// guessed means that the group is known only from its first input, so each of the others must be checked.
	guessed bool
	// int96 stores instants as INT96.
	int96 bool
	// measureRows sizes batches by reading each row's size first, and not by the footers.
	measureRows bool
	// presorted takes the rows to be in the job's order already, and fails if they are not.
	presorted bool
}

func (a *attempt) sorts() bool { return a.job.Order.Curve != "" && !a.presorted }

// try adds the group's outputs to the result. On error it leaves none behind.
func (a *attempt) try(ctx context.Context) error {
	g := a.group
	fields, projection := a.schema()
	spec, err := a.writerSpec(a.job, fields, g.codec)
	if err != nil {
		return err
	}
	g.configure(&spec)
	spec.flushed = a.started
	if !a.measureRows && !a.sorts() {
		spec.MaxBatchBytes = max(a.batchBytes()*2, spec.RowGroupBytes/2)
		if a.job.TargetSize > 0 {
			spec.MaxBatchBytes = min(spec.MaxBatchBytes, a.job.TargetSize/2)
		}
	}
	readInRanges := func(f table.File) bool { return f.Size > parquet.WholeFileLimit }
	if a.remote() && slices.ContainsFunc(g.inputs, readInRanges) {
		spec.Workers = 4 * a.cores // They mostly wait for the store.
	}
	n := &inspector{job: a.job, projection: projection}
	prepare := func(ctx context.Context, in *input) error {
		a.decompressAhead(ctx, in)
		return a.prepare(ctx, n, in)
	}
	l := a.startLoader(ctx, g.inputs, opening{first: g.opened, prepare: prepare})
	g.opened = nil
	src := newInputSource(l, projection, a.job.Layout, g.inputs)
	defer src.close()
	if a.measureRows {
		src.rowSizes = new(rowSizes)
	}
	w, err := newWriter(ctx, spec)
	if err != nil {
		return err
	}
	defer w.Abort()
	return a.write(ctx, w, src)
}

// schema returns the columns of the outputs, and the projection that reads them from the inputs.
func (a *attempt) schema() ([]schema.Field, *parquet.Projection) {
	g := a.group
	fields := g.fields
	if a.int96 {
		fields = withInt96(fields)
	}
	fields = g.shredding.Apply(fields)
	if a.int96 || g.footer != nil || g.key.shredding != "" {
		return fields, newProjection(a.job.Layout, fields)
	}
	return fields, a.projection(a.job.Layout)
}

// prepare binds an open input's columns, and finds its deleted rows.
func (a *attempt) prepare(ctx context.Context, n *inspector, in *input) (err error) {
	for _, group := range in.data.RowGroups {
		in.groupBytes += group.Bytes
	}
	if a.guessed {
		err = n.admit(ctx, a.group, in)
	} else {
		in.binding, err = n.projection.Bind(in.data)
	}
	if err != nil || len(in.Deletes) == 0 {
		return err
	}
	in.deleted, err = a.job.Deleted(ctx, in.File, in.data)
	if err != nil || in.deleted == nil {
		return err
	}
	if !in.deleted.IsEmpty() && in.deleted.Maximum() >= uint64(in.data.Rows) {
		return fmt.Errorf("row %d of %s is marked as deleted, but the file has only %d rows",
			in.deleted.Maximum(), in.Path, in.data.Rows)
	}
	return nil
}

// write drains src into files, which must then hold the live rows of every input.
func (a *attempt) write(ctx context.Context, w *Writer, src *inputSource) error {
	inputs := a.group.inputs
	count := &inputCount{run: a.run, writer: w}
	var passed sourceLog
	src.onBegin = func(in *input) {
		passed.add(in)
		count.begin(in)
		w.inheritBloomFilters(in)
	}
	src.onSpan = func(leaf int, sp *span) { a.describeSpan(w.encoder, leaf, sp) }
	src.onEnd = count.end
	var err error
	if a.job.Order.Curve == "" {
		src.copyUnread = w.encoder.CopyUnread
		err = w.drain(src)
	} else if a.presorted {
		err = a.drainPresorted(w, src)
	} else {
		err = a.drainSorted(ctx, w, src, inputs)
	}
	if err != nil {
		return err
	}
	if err := count.check(len(inputs)); err != nil {
		return err
	}
	// A folder's schema is only in its files, so it keeps one even without rows.
	if len(a.job.Layout.Fields) == 0 && count.rows == 0 {
		if err := w.openFile(); err != nil {
			return err
		}
	}
	a.releaseCore()
	added, err := w.Close()
	if err != nil {
		return err
	}
	a.result.Removed = append(a.result.Removed, inputs...)
	a.result.Sources = append(a.result.Sources, passed.proven(inputs, a.job.Order)...)
	a.result.Added = append(a.result.Added, added...)
	a.result.Rows += count.rows
	a.result.LostVOrder += count.lostVOrder
	return nil
}

// describeSpan tells the encoder how a leaf's next values were stored. Deleted rows count too, since
// the outputs are to be no larger than the inputs as they are.
func (a *attempt) describeSpan(encoder *writer.Encoder, leaf int, sp *span) {
	if leaf == 0 {
		encoder.NoteInputRows(sp.fileBytes(), sp.startsGroup)
	}
	chunk, stored := sp.binding.Chunk(sp.data, sp.group, leaf)
	if stored {
		encoder.NoteInput(leaf, chunk, float64(sp.rows)/float64(sp.data.RowGroups[sp.group].Rows))
	}
	if !stored || isLineage(a.job.Layout, &encoder.Leaves()[leaf]) {
		encoder.NoteNewValues(leaf)
	}
}

// fileBytes returns the span's share of its file's size. It goes by bytes, since row groups may differ widely.
func (sp *span) fileBytes() float64 {
	group := &sp.data.RowGroups[sp.group]
	groupShare := float64(group.Bytes) / float64(max(1, sp.groupBytes))
	return float64(sp.Size) * groupShare * float64(sp.rows) / float64(group.Rows)
}

// isLineage reports whether a leaf is one of the hidden columns of row lineage.
func isLineage(layout *table.Layout, leaf *parquet.Leaf) bool {
	return len(leaf.Path) == 1 && (leaf.Path[0] == layout.RowID || leaf.Path[0] == layout.RowVersion)
}
