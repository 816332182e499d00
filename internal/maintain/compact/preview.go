package compact

import (
	"context"
	"sync/atomic"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store"
)

const (
	vOrderAdvice = "Only Fabric can write it: if Direct Lake reads this table, run Fabric's OPTIMIZE ... VORDER, or try --sort auto."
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
	var found atomic.Int64
	samples := min(len(p.Tasks), sampledTasks)
	forEach(ctx, 2*samples, s.Concurrency(), func(i int) {
		inputs := p.Tasks[i/2*len(p.Tasks)/samples].Inputs
		input := &inputs[i%2*(len(inputs)-1)]
		// A file that cannot be read is for the run itself to report.
		if file, err := parquet.OpenFooter(ctx, s, input.Path, input.Size); err == nil {
			if file.VOrder() {
				found.Add(1)
			}
			file.Close()
		}
	})
	if found.Load() > 0 {
		r.Warnings = append(r.Warnings, "some of these files have V-Order, which rewriting loses. "+vOrderAdvice)
	}
	return r
}
