package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

// Run does a job once there is room for it. It checks that the outputs hold as
// many rows as the inputs' live ones, and leaves no output behind on error.
func (e *Engine) Run(ctx context.Context, job Job) (Result, error) {
	result := Result{Order: job.Order}
	if len(job.Inputs) == 0 {
		return result, nil
	}
	r := &run{Engine: e, job: &job, memory: e.memoryFor(&job), result: &result}
	r.takeCore()
	defer r.yieldCore()
	err := e.budget.Acquire(ctx, r.memory)
	if err != nil {
		return result, err
	}
	defer e.budget.Release(r.memory)
	err = r.rewrite(ctx, nil)
	if errors.Is(err, errMixed) {
		err = r.rewriteGroups(ctx)
	}
	if err != nil {
		discard(ctx, e.store, result.Added)
		return Result{}, err
	}
	r.report(len(job.Inputs), totalSize(job.Inputs))
	return result, nil
}

// run is a job under way.
type run struct {
	*Engine
	job *Job
	// memory is the job's share of the engine's.
	memory            int64
	result            *Result
	hasCore, starting bool
	// done and reported count inputs and their bytes. An attempt that is given up takes back only done.
	done, reported struct {
		files int
		bytes int64
	}
}

func (r *run) report(files int, bytes int64) {
	if r.job.Progress != nil && files > r.reported.files {
		r.job.Progress(files-r.reported.files, bytes-r.reported.bytes)
		r.reported.files = files
		r.reported.bytes = bytes
	}
}

func (r *run) rewriteGroups(ctx context.Context) error {
	groups, notes, err := r.survey(ctx, r.job)
	r.result.Notes = notes
	for _, g := range groups {
		if r.job.Reconsider != nil {
			g.inputs = r.job.Reconsider(g.inputs)
		}
		if err == nil && len(g.inputs) > 0 {
			err = r.rewrite(ctx, g)
		}
	}
	return err
}

// rewrite merges a group, or with none, all inputs on the guess that they are like the first.
func (r *run) rewrite(ctx context.Context, g *mergeGroup) (err error) {
	guessed := g == nil
	if guessed {
		if g, err = r.guessGroup(ctx); err != nil {
			return err
		}
	}
	before := r.done
	// A folder's timestamps keep the form that they have.
	err = r.attempt(ctx, g, guessed, g.dating.int96 && g.footer == nil)
	// INT96 keeps the nanoseconds that the table's own type would drop.
	if errors.Is(err, parquet.ErrTooPrecise) && !g.dating.split() {
		r.done = before
		err = r.attempt(ctx, g, guessed, true)
	}
	if err != nil {
		r.done = before
	}
	return err
}

// guessGroup opens the first input, and keeps it for the loader so that it is fetched once.
func (r *run) guessGroup(ctx context.Context) (g *mergeGroup, err error) {
	n := &inspector{job: r.job, projection: r.projection(r.job.Layout)}
	first := input{File: &r.job.Inputs[0]}
	err = r.open(ctx, &first, opening{prepare: func(ctx context.Context, in *input) (err error) {
		if g, _, err = n.describe(ctx, in); err != nil {
			return n.mixedIfUnfit(err)
		}
		g.inputs = r.job.Inputs
		g.opened = in.data
		return nil
	}})
	return g, err
}

func (r *run) attempt(ctx context.Context, g *mergeGroup, guessed, int96 bool) error {
	fields := g.fields
	if int96 {
		fields = withInt96(fields)
	}
	fields = g.key.shredding.Apply(fields)
	projection := r.projection(r.job.Layout)
	if int96 || g.footer != nil || g.key.shredding != "" {
		projection = newProjection(r.job.Layout, fields)
	}
	n := &inspector{job: r.job, projection: projection}
	prepare := func(ctx context.Context, in *input) (err error) {
		if guessed {
			err = n.admit(ctx, g, in)
		} else {
			in.binding, err = projection.Bind(in.data)
		}
		if err != nil {
			return err
		}
		return r.findDeleted(ctx, in)
	}
	l := r.startLoader(ctx, g.inputs, opening{first: g.opened, prepare: prepare})
	src := newInputSource(l, projection, r.job.Layout, g.inputs)
	defer src.close()
	g.opened = nil
	spec, err := r.writerSpec(r.job, fields, g.codec)
	if err != nil {
		return err
	}
	g.configure(&spec)
	spec.flushed = r.started
	t := &tally{run: r}
	if r.remote() && slices.ContainsFunc(g.inputs, func(f table.File) bool { return f.Size > parquet.WholeFileLimit }) {
		spec.Workers = 4 * r.cores // they wait for ranged reads
	}
	added, err := r.write(ctx, spec, src, g.inputs, t)
	if err == nil {
		r.result.Removed = append(r.result.Removed, g.inputs...)
		r.result.Added = append(r.result.Added, added...)
		r.result.Rows += t.rows
		r.result.LostVOrder += t.lostVOrder
	}
	return err
}

func (r *run) findDeleted(ctx context.Context, in *input) (err error) {
	if len(in.Deletes) == 0 {
		return nil
	}
	in.deleted, err = r.job.Deleted(ctx, in.File, in.data)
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
func (r *run) write(
	ctx context.Context, spec writerSpec, src *inputSource, inputs []table.File, t *tally,
) ([]table.NewFile, error) {
	w, err := newWriter(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	src.entered = t.enter
	src.left = t.leave
	t.writer = w
	if r.job.Order.Curve == "" {
		err = w.drain(src)
	} else {
		err = r.drainSorted(ctx, w, src, inputs)
	}
	if err = cmp.Or(err, t.check(len(inputs))); err != nil {
		return nil, err
	}
	// A folder's schema is only in its files, so it keeps one even without rows.
	if len(r.job.Layout.Fields) == 0 && t.rows == 0 {
		if err := w.openFile(); err != nil {
			return nil, err
		}
	}
	r.yieldCore()
	return w.Close()
}
