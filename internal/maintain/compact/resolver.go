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

// newResolver returns the reader of a table's deletes, and the memory that it leaves for the engine.
// The keys of equality deletes get a fifth.
func newResolver(s store.Store, layout *table.Layout, memory int64, hasKeys bool) (_ *deletes.Resolver, left int64) {
	resolver := deletes.NewResolver(s, layout)
	if !hasKeys {
		return resolver, memory
	}
	memory = cmp.Or(memory, rewrite.DefaultMemory)
	resolver.LimitKeys(memory / 5)
	return resolver, memory - memory/5
}

func (p *Plan) hasEqualityDeletes() bool {
	return slices.ContainsFunc(p.Tasks, func(task plan.Task) bool { return hasEqualityDeletes(task.Inputs) })
}

func hasEqualityDeletes(inputs []table.File) bool {
	return slices.ContainsFunc(inputs, func(input table.File) bool {
		return slices.ContainsFunc(input.Deletes, func(d *table.Delete) bool { return d.Kind == table.EqualityDeletes })
	})
}
