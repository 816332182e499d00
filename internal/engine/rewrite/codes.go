package rewrite

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/parquet/hints"
)

// HasLimitedCodes reports whether a folder job's first input has categorical codes that could keep files apart.
func (e *Engine) HasLimitedCodes(ctx context.Context, job Job) (bool, error) {
	in := &input{File: &job.Inputs[0]}
	if err := e.open(ctx, in, opening{fewColumns: true}); err != nil {
		return false, err
	}
	defer in.data.Close()
	n := &inspector{job: &job, projection: e.projection(job.Layout)}
	if _, err := n.inspect(in); err != nil {
		return false, err
	}
	return slices.ContainsFunc(n.footerOf(in).categoricals, hints.Categorical.Limited), nil
}

// AddCrowded adds to columns those whose codes keep some of a folder job's inputs apart.
func (e *Engine) AddCrowded(ctx context.Context, job Job, columns map[string]bool) error {
	groups, _, err := e.sortIntoGroups(ctx, &job, true)
	for _, g := range groups {
		g.categories.AddCrowded(columns)
	}
	return err
}

// NarrowInputs returns the paths of the inputs that must be rewritten to widen the columns' codes.
// It fails unless all of them can be.
func (e *Engine) NarrowInputs(ctx context.Context, job Job, columns map[string]bool) (map[string]bool, error) {
	n := &inspector{job: &job, projection: e.projection(job.Layout)}
	var mu sync.Mutex
	paths := map[string]bool{}
	l := e.startLoader(ctx, job.Inputs, opening{fewColumns: true, prepare: func(ctx context.Context, in *input) error {
		alone, err := n.examine(ctx, in)
		if reason, found := errors.AsType[leftAlone](err); found && errors.Is(reason.error, errNoColumns) {
			return nil
		}
		if err != nil {
			return err
		}
		narrow, safe := alone.categories.Narrow(columns)
		if !narrow {
			return nil
		}
		if !safe || in.Pinned != "" {
			return errors.New("the codes of " + in.Path + " cannot be widened")
		}
		mu.Lock()
		defer mu.Unlock()
		paths[in.Path] = true
		return nil
	}})
	defer l.stop()
	for {
		in, err := l.next(ctx)
		if in == nil {
			return paths, err
		}
		in.data.Close()
	}
}
