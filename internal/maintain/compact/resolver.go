package compact

import (
	"cmp"
	"slices"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

// newResolver returns the reader of the plan's deletes, and the memory that it leaves for the engine.
// The keys of equality deletes get a fifth.
func (p *Plan) newResolver(s store.Store, memory int64) (_ *deletes.Resolver, left int64) {
	resolver := deletes.NewResolver(s, &p.Layout)
	if !slices.ContainsFunc(p.Tasks, hasEqualityDeletes) {
		return resolver, memory
	}
	memory = cmp.Or(memory, rewrite.DefaultMemory)
	resolver.LimitKeys(memory / 5)
	return resolver, memory - memory/5
}

func hasEqualityDeletes(task plan.Task) bool {
	return slices.ContainsFunc(task.Inputs, func(input table.File) bool {
		return slices.ContainsFunc(input.Deletes, func(d *table.Delete) bool { return d.Kind == table.EqualityDeletes })
	})
}
