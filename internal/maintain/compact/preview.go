package compact

import (
	"context"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	vOrderAdvice = "Only Fabric can write it: if Direct Lake reads this table, " +
		"run Fabric's OPTIMIZE ... VORDER, or try --sort auto."
	// sampledTasks is how many tasks have a footer read for a preview.
	sampledTasks = 32
)

// Preview estimates the result of a plan, and reads a few footers to warn of V-Order beforehand.
func Preview(ctx context.Context, s store.Store, p *Plan) *Result {
	r := &Result{Table: p.Table, Target: p.Target, Order: p.Order.String(), Notes: p.Notes}
	for _, task := range p.Tasks {
		r.FilesRemoved += int64(len(task.Inputs))
		r.FilesAdded += int64(task.Outputs)
		r.BytesRemoved += task.Bytes
		for i := range task.Inputs {
			input := &task.Inputs[i]
			r.BytesAdded += plan.WeightOf(input).Live
			r.Rows += max(0, input.Rows-input.DeletedRows)
		}
	}
	if len(p.Tasks) > 0 {
		r.warn(p.MergeWarning)
	}
	if sampleHasVOrder(ctx, s, p.Tasks) {
		r.Warnings = append(r.Warnings, "some of these files have V-Order, which rewriting loses. "+vOrderAdvice)
	}
	return r
}

// sampleHasVOrder looks at the first and the last input of some tasks, spread evenly over the plan.
func sampleHasVOrder(ctx context.Context, s store.Store, tasks []plan.Task) bool {
	var sample []*table.File
	count := min(len(tasks), sampledTasks)
	for i := range count {
		inputs := tasks[i*len(tasks)/count].Inputs
		sample = append(sample, &inputs[0], &inputs[len(inputs)-1])
	}
	var found atomic.Bool
	// A file that cannot be read is for the run itself to report.
	_ = parallel.ForEach(ctx, len(sample), s.Concurrency(), func(ctx context.Context, i int) error {
		file, err := parquet.OpenFooter(ctx, s, sample[i].Path, sample[i].Size)
		if err != nil {
			return nil
		}
		defer file.Close()
		if file.VOrder() {
			found.Store(true)
		}
		return nil
	})
	return found.Load()
}
