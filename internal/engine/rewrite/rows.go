package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	// batchRows is how many rows a VisitRows gets at most.
	batchRows = 1 << 17
	// sharingGroupBytes is the smallest row group that is still large enough for readers.
	sharingGroupBytes = 24 << 20
)

// VisitRows takes rows as one vector for each leaf, with levels and without a dictionary. It must not keep them.
type VisitRows func(columns []*column.Vector, rows int) error

// Rows are the live rows of inputs that can share an output, for a caller that decides where each row goes.
type Rows struct {
	// Fields are the columns of the job's layout, as these inputs store them.
	Fields     []schema.Field
	attempt    *attempt
	projection *parquet.Projection
}

// ReadGroups calls visit for each group of a job's inputs that can share an output. It takes all the engine's memory,
// of which reading needs little. The result has what Run's has, except the new files.
func (e *Engine) ReadGroups(ctx context.Context, job Job, visit func(*Rows) error) (Result, error) {
	var result Result
	if err := e.budget.Acquire(ctx, e.memory); err != nil {
		return result, err
	}
	defer e.budget.Release(e.memory)
	groups, notes, err := e.survey(ctx, &job)
	if err != nil {
		return result, err
	}
	result.Notes = notes
	r := &run{Engine: e, job: &job, memory: e.memory, result: &result}
	for _, g := range groups {
		if g.ancient && g.dating.legacy() {
			return result, legacyRefusal(g.inputs[0].Path)
		}
		// Without ancient values of their own, the outputs need no calendar but the modern one.
		if g.dating.legacy() {
			g.datedBy = nil
		}
		rows := &Rows{attempt: &attempt{run: r, group: g}}
		rows.Fields, rows.projection = rows.attempt.schema()
		if err := visit(rows); err != nil {
			return result, err
		}
		result.Removed = append(result.Removed, g.inputs...)
	}
	return result, nil
}

// Memory is what the engine's jobs may use together.
func (e *Engine) Memory() int64 { return e.memory }

// Cores is how many cores its jobs share.
func (e *Engine) Cores() int { return e.cores }

// Each visits all the rows, a batch at a time, while it reads the next batch.
func (r *Rows) Each(ctx context.Context, visit VisitRows) error {
	a := r.attempt
	n := &inspector{job: a.job, projection: r.projection}
	prepare := func(ctx context.Context, in *input) error { return a.prepare(ctx, n, in) }
	inputs := a.group.inputs
	src := newInputSource(a.startLoader(ctx, inputs, opening{prepare: prepare}), r.projection, a.job.Layout, inputs)
	defer src.close()
	count := &inputCount{run: a.run}
	err := count.eachBatch(ctx, src, visit)
	a.result.Rows += count.rows
	a.result.LostVOrder += count.lostVOrder
	if err == nil && count.inputs != len(inputs) {
		return fmt.Errorf("%d of %d files were read, from %s on", count.inputs, len(inputs), inputs[0].Path)
	}
	return err
}

// GroupBytes is the usual size of a full row group.
func (r *Rows) GroupBytes() int64 { return r.attempt.groupBytes(r.attempt.job.Layout) }

// LeastGroupBytes is how small row groups may be made, so that more writers fit in memory.
func (r *Rows) LeastGroupBytes() int64 {
	if r.attempt.job.Layout.Parquet.RowGroupBytes > 0 {
		return r.GroupBytes()
	}
	return min(r.GroupBytes()*3/4, sharingGroupBytes)
}

// NewWriter returns a writer of some of the Fields, whose files take the form that these rows need.
func (r *Rows) NewWriter(ctx context.Context, fields []schema.Field, dir string, groupBytes int64) (*Writer, error) {
	a := r.attempt
	spec, err := a.writerSpec(a.job, fields, a.group.codec)
	if err != nil {
		return nil, err
	}
	g := *a.group
	if g.footer != nil && g.footer.NumbersRows() {
		return nil, failure.Refusef("the rows of %s cannot be split, since its pandas index is stored only as a range",
			g.inputs[0].Path)
	}
	if g.footer != nil {
		g.footer, err = g.footer.WithColumns(fields)
	}
	if err != nil {
		return nil, failure.Refusef("the rows of %s cannot be split: %w", g.inputs[0].Path, err)
	}
	g.configure(&spec)
	spec.dir = dir
	spec.footerBytes = int64(float64(spec.footerBytes) * float64(groupBytes) / float64(spec.RowGroupBytes))
	spec.RowGroupBytes = groupBytes
	return newWriter(ctx, spec)
}

// ReadColumns visits the live rows of a job's inputs. Its layout has just the columns that are wanted.
func (e *Engine) ReadColumns(ctx context.Context, job Job, visit VisitRows) error {
	projection := shared(&e.projections, &job.Layout.Fields[0], func() *parquet.Projection {
		p := newProjection(job.Layout, job.Layout.Fields)
		p.Audit = nil
		return p
	})
	a := &attempt{run: &run{Engine: e, job: &job}}
	n := &inspector{job: &job, projection: projection}
	prepare := func(ctx context.Context, in *input) error {
		if calendarOf(in.data.KeyValues).legacy() {
			found, err := holdsAncientValues(ctx, in.data, projection)
			if err != nil {
				return err
			}
			if found {
				return legacyRefusal(in.Path)
			}
		}
		return a.prepare(ctx, n, in)
	}
	l := e.startLoader(ctx, job.Inputs, opening{fewColumns: true, prepare: prepare})
	src := newInputSource(l, projection, job.Layout, job.Inputs)
	defer src.close()
	count := &inputCount{run: a.run}
	return count.eachBatch(ctx, src, visit)
}

// eachBatch visits the rows of a source, and counts its inputs.
func (c *inputCount) eachBatch(ctx context.Context, src *inputSource, visit VisitRows) (err error) {
	src.onBegin = c.begin
	src.onSpan = func(int, *span) {}
	src.onEnd = c.end
	leaves := src.projection.Leaves
	workers := writer.NewColumnWorkers(len(leaves), c.run.cores)
	// One batch is read while the other is visited.
	reading := newRowBatch(len(leaves))
	visited := newRowBatch(len(leaves))
	var visiting parallel.Group
	defer func() { err = cmp.Or(visiting.Wait(), err) }()
	for ctx.Err() == nil {
		rows, err := src.advance(ctx, batchLimit{rows: batchRows, bytes: c.run.batchBytes(), maxRows: batchRows})
		if rows == 0 || err != nil {
			return err
		}
		if err := workers.Each(func(leaf int) error { return reading.read(ctx, src, leaf) }); err != nil {
			return err
		}
		if err := visiting.Wait(); err != nil {
			return err
		}
		reading, visited = visited, reading
		columns := visited.columns
		visiting.Go(func() error { return visit(columns, int(rows)) })
	}
	return ctx.Err()
}

// rowBatch holds the rows for one visit.
type rowBatch struct {
	buffers []column.Buffer
	columns []*column.Vector
}

func newRowBatch(leaves int) *rowBatch {
	b := &rowBatch{buffers: make([]column.Buffer, leaves)}
	for i := range b.buffers {
		b.columns = append(b.columns, &b.buffers[i].Vector)
	}
	return b
}

func (b *rowBatch) read(ctx context.Context, src *inputSource, leaf int) error {
	buffer := &b.buffers[leaf]
	l := &src.projection.Leaves[leaf]
	buffer.Reset(l.Field.Width(), l.MaxDef, l.MaxRep)
	return src.emit(ctx, leaf, func(v *column.Vector) error {
		buffer.Append(v)
		return nil
	})
}

// CheckConstants refuses the result of a job that wrote an ancient partition value into a file of Spark's
// legacy calendar, where it would read as another day. It deletes the new files then.
// The fields have the ids of the inputs' Constants.
func (e *Engine) CheckConstants(ctx context.Context, fields []schema.Field, result Result) error {
	hasAncient := func(input table.File) bool {
		return slices.ContainsFunc(fields, func(f schema.Field) bool {
			return input.Constants[f.ID] != nil && ancient(&f.Type, input.Constants[f.ID])
		})
	}
	at := slices.IndexFunc(result.Removed, hasAncient)
	if at < 0 {
		return nil
	}
	for _, added := range result.Added {
		file, err := parquet.OpenFooter(ctx, e.store, added.Path, added.Size)
		if err == nil {
			if calendarOf(file.KeyValues).legacy() {
				err = legacyRefusal(result.Removed[at].Path)
			}
			file.Close()
		}
		if err != nil {
			Discard(ctx, e.store, result.Added)
			return err
		}
	}
	return nil
}

func legacyRefusal(path string) error {
	return failure.Refusef("the rows of %s cannot move to other partitions, because they have dates before 1900 "+
		"and Spark's legacy calendar; rewrite the table with Spark's rebase modes set to CORRECTED first", path)
}
