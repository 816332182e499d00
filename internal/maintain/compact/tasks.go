package compact

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/engine/output"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// Options say how tasks run.
type Options struct {
	// Memory and TempDir go to the rewrite engine.
	Memory  int64
	TempDir string
	// Progress, if set, is told how many input files are done. Calls may overlap.
	Progress func(done, total int64)
	// Copy says that the output goes to a copy, so the table never shows the run's own commits.
	Copy bool
	// Gate, if set, holds each commit back until no other writer is merging.
	Gate *rhythm.Gate
	// Warn, if set, is told the effects of a new arrangement before anything changes.
	Warn func(effects []string)
}

// attempt is one run of a task.
type attempt struct {
	task *plan.Task
	rewrite.Result
	// routed has the partition of each new file of a routed task.
	routed []*table.Partition
	err    error
}

// runTasks runs tasks side by side. The caller must drain the channel, which
// closes once every task that started before ctx ended has reported.
func runTasks(ctx context.Context, s store.Store, p *Plan, options Options) <-chan attempt {
	resolver, memory := newResolver(s, &p.Layout, options.Memory, p.hasEqualityDeletes())
	engine := rewrite.New(rewrite.Options{Store: s, Memory: memory, TempDir: options.TempDir})
	shared := rewrite.Job{
		TargetSize: p.Target.Size,
		Order:      p.Order,
		WholeTable: p.WholeTable,
		Widening:   p.widening,
		Progress:   countFiles(int64(p.inputFiles()), options.Progress),
	}
	attempts := make(chan attempt, len(p.Tasks))
	go func() {
		defer close(attempts)
		// Each attempt carries its own error, so the only error here is the end of ctx, which the caller sees.
		_ = parallel.ForEach(ctx, len(p.Tasks), engine.Parallelism(), func(ctx context.Context, i int) error {
			a := attempt{task: &p.Tasks[i]}
			a.err = failure.Catch(func() (err error) {
				job := p.jobFor(a.task, shared)
				job.Deleted = resolver.Task(job.Inputs).Deleted
				if a.task.Moves {
					router := output.Router{Engine: engine, To: p.to, TempDir: options.TempDir}
					return p.runMove(withAccess(ctx, &job), router, job, &a)
				}
				a.Result, err = engine.Run(withAccess(ctx, &job), job)
				return err
			})
			attempts <- a
			return nil
		})
	}()
	return attempts
}

// jobFor completes a job with what is particular to one task.
func (p *Plan) jobFor(task *plan.Task, job rewrite.Job) rewrite.Job {
	layout := p.Layout
	layout.NamePrefix += plan.RunTag(p.Order, rand.Uint32())
	job.Layout = &layout
	job.Inputs = task.Inputs
	job.Dir = task.Dir
	if !task.Force {
		job.Reconsider = plan.Policy{TargetSize: p.Target.Size, Order: p.Order}.Reconsider
	}
	return job
}

// withAccess returns the context under which the job's files are created.
func withAccess(ctx context.Context, job *rewrite.Job) context.Context {
	if !job.Layout.InheritAccess {
		return ctx
	}
	paths := make([]string, len(job.Inputs))
	for i := range job.Inputs {
		paths[i] = job.Inputs[i].Path
	}
	return local.Derived(ctx, paths)
}

// countFiles adds up the engine's progress over all tasks.
func countFiles(total int64, report func(done, total int64)) func(int, int64) {
	if report == nil {
		return nil
	}
	var done atomic.Int64
	report(0, total)
	return func(files int, _ int64) { report(done.Add(int64(files)), total) }
}
