package compact

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table/deletes"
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
}

// attempt is one run of a task.
type attempt struct {
	task *plan.Task
	rewrite.Result
	err error
}

// runnable refuses a plan whose files the engine cannot read.
func (p *Plan) runnable() error {
	if p.NonParquet != "" {
		return failure.Refusef("%s holds %s files, which only Spark can rewrite here; use desilt.spark.compact from Python",
			p.Table, p.NonParquet)
	}
	return nil
}

// runTasks runs tasks side by side. The caller must drain the channel, which
// closes once every task that started before ctx ended has reported.
func runTasks(ctx context.Context, s store.Store, p *Plan, options Options) <-chan attempt {
	engine := rewrite.New(rewrite.Options{Store: s, Memory: options.Memory, TempDir: options.TempDir})
	shared := rewrite.Job{
		TargetSize: p.Target.Size, Order: p.Order, WholeTable: p.WholeTable,
		Deleted: deletes.NewResolver(s, &p.Layout).Deleted, Progress: countFiles(p.Tasks, options.Progress),
	}
	attempts := make(chan attempt, len(p.Tasks))
	go func() {
		defer close(attempts)
		forEach(ctx, len(p.Tasks), engine.Parallelism(), func(i int) {
			task := &p.Tasks[i]
			job := shared
			layout := p.Layout
			layout.NamePrefix += plan.RunTag(p.Order, rand.Uint32())
			job.Layout = &layout
			job.Inputs = task.Inputs
			job.Dir = task.Dir
			if !task.Force {
				job.Reconsider = plan.Policy{TargetSize: p.Target.Size, Order: p.Order}.Reconsider
			}
			var result rewrite.Result
			err := failure.Catch(func() (err error) {
				result, err = engine.Run(withAccess(ctx, &job), job)
				return err
			})
			attempts <- attempt{task, result, err}
		})
	}()
	return attempts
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

func countFiles(tasks []plan.Task, report func(done, total int64)) func(int, int64) {
	if report == nil {
		return nil
	}
	var done atomic.Int64
	var total int64
	for i := range tasks {
		total += int64(len(tasks[i].Inputs))
	}
	report(0, total)
	return func(files int, _ int64) { report(done.Add(int64(files)), total) }
}

// forEach calls do for 0 to n-1, up to limit at a time, and starts no more once ctx ends.
func forEach(ctx context.Context, n, limit int, do func(i int)) {
	var group parallel.Group
	group.SetLimit(limit)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // Only a panic fails a call, and a caller that must hear of one catches it.
}
