package rewrite

import (
	"context"
	"errors"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/writer"
)

// Run does a job once there is room for it. It checks that the outputs hold as
// many rows as the inputs' live ones, and leaves no output behind on error.
func (e *Engine) Run(ctx context.Context, job Job) (Result, error) {
	result := Result{Order: job.Order}
	if len(job.Inputs) == 0 {
		return result, nil
	}
	r := &run{Engine: e, job: &job, memory: e.memoryFor(&job), result: &result}
	r.acquireCore()
	defer r.releaseCore()
	err := e.budget.Acquire(ctx, r.memory)
	if err != nil {
		return result, err
	}
	defer e.budget.Release(r.memory)
	err = r.rewriteAsOneGroup(ctx)
	if errors.Is(err, errMixed) {
		err = r.rewriteGroups(ctx)
	}
	if err != nil {
		Discard(ctx, e.store, result.Added)
		return Result{}, err
	}
	r.report(progress{files: len(job.Inputs), bytes: totalSize(job.Inputs)})
	return result, nil
}

// run is a job under way.
type run struct {
	*Engine
	job *Job
	// memory is the job's share of the engine's.
	memory int64
	result *Result
	// hasCore and starting mean that the job holds a place in longJobs and in startingJobs.
	hasCore, starting bool
	// done goes back when an attempt is given up. What has been reported cannot.
	done, reported progress
}

// progress counts inputs and their bytes.
type progress struct {
	files int
	bytes int64
}

func (r *run) report(done progress) {
	if r.job.Progress != nil && done.files > r.reported.files {
		r.job.Progress(done.files-r.reported.files, done.bytes-r.reported.bytes)
		r.reported = done
	}
}

// rewriteAsOneGroup guesses that all inputs are like the first. It returns errMixed if one is not.
func (r *run) rewriteAsOneGroup(ctx context.Context) error {
	g, err := r.describeFirst(ctx)
	if err != nil {
		return err
	}
	return r.rewrite(ctx, &attempt{run: r, group: g, guessed: true})
}

// rewriteGroups looks at every input first, and then merges those that are alike.
func (r *run) rewriteGroups(ctx context.Context) error {
	groups, notes, err := r.survey(ctx, r.job)
	if err != nil {
		return err
	}
	r.result.Notes = notes
	putFirstFileFirst(groups)
	for _, g := range groups {
		if r.job.Reconsider != nil {
			g.inputs = r.job.Reconsider(g.inputs)
		}
		if len(g.inputs) == 0 {
			continue
		}
		if err := r.rewrite(ctx, &attempt{run: r, group: g}); err != nil {
			return err
		}
	}
	return nil
}

// putFirstFileFirst moves the group with the lowest path to the front. A folder's readers take
// its schema from the first file, and the folder keeps the first output in that place.
func putFirstFileFirst(groups []*mergeGroup) {
	first := 0
	lowest := ""
	for i, g := range groups {
		for j := range g.inputs {
			if path := g.inputs[j].Path; lowest == "" || path < lowest {
				first = i
				lowest = path
			}
		}
	}
	if first > 0 {
		g := groups[first]
		copy(groups[1:], groups[:first])
		groups[0] = g
	}
}

// rewrite merges a group. It starts again if the values show that the attempt must be made another way.
func (r *run) rewrite(ctx context.Context, a *attempt) error {
	g := a.group
	// A folder's schema is that of its files, so its INT96 columns stay so without this.
	a.int96 = g.dating.int96 && g.footer == nil
	a.presorted = seemPresorted(g.inputs, r.job.Order)
	before := r.done
	for {
		err := a.try(ctx)
		if err == nil {
			return nil
		}
		r.done = before
		tooLarge := errors.Is(err, writer.ErrTooLarge) || errors.Is(err, sorting.ErrTooLarge)
		switch {
		case errors.Is(err, parquet.ErrTooPrecise) && !a.int96 && !g.dating.split():
			// INT96 keeps the nanoseconds that the table's own type would drop.
			a.int96 = true
		case errors.Is(err, sorting.ErrUnordered) && a.presorted:
			a.presorted = false
		case tooLarge && !a.measureRows:
			a.measureRows = true
		default:
			return err
		}
	}
}

// describeFirst returns a group of all inputs that is described by the first.
// It keeps that file open for the loader, so that it is fetched once.
func (r *run) describeFirst(ctx context.Context) (*mergeGroup, error) {
	n := &inspector{job: r.job, projection: r.projection(r.job.Layout)}
	first := &input{File: &r.job.Inputs[0]}
	if err := r.open(ctx, first, opening{}); err != nil {
		return nil, err
	}
	g, _, err := n.describe(ctx, first)
	if err != nil {
		return nil, n.mixedIfUnfit(err)
	}
	g.inputs = r.job.Inputs
	g.opened = first.data
	return g, nil
}
