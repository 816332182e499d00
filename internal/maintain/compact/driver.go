// Package compact takes a table from a snapshot to a commit, in three steps. Scan reads the list of files, a
// pure planner turns that Inventory into a Plan, and Execute runs the plan's tasks and commits their output.
// Drive repeats the steps while work is left.
package compact

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
)

const (
	// parallelPlans is how many tables are planned at once.
	parallelPlans = 8
	// maxHeldFiles bounds the memory of plans. Past it, they are executed before more tables are planned.
	maxHeldFiles = 1_000_000
)

// Strategy makes the choices of a compaction. T is the strategy's own record of a table.
type Strategy[T any] interface {
	// Plan scans and plans one table, or returns nil if there is nothing to execute.
	// Passes count from 0. Calls for different tables overlap.
	Plan(ctx context.Context, t T, pass int) *Plan
	// Execute carries out as much of the plans as it chooses to, and returns the tables to plan again.
	Execute(ctx context.Context, plans []Planned[T]) (again []T)
}

// Planned is a table and its plan.
type Planned[T any] struct {
	Table T
	Plan  *Plan
}

// Drive plans and executes in passes, until no table is left. A further pass redoes the tasks that other writers
// made stale, and merges the small last files of tasks. Passes are limited, since the writers may keep winning.
//
// The strategy keeps its own errors and watches for the end of ctx. Drive fails only if Plan panics.
func Drive[T any](ctx context.Context, strategy Strategy[T], tables []T, maxPasses int) error {
	for pass := 0; pass < maxPasses && len(tables) > 0; pass++ {
		var err error
		tables, err = drivePass(ctx, strategy, tables, pass)
		if err != nil {
			return err
		}
	}
	return nil
}

// drivePass gives Execute the plans of as many tables at once as memory allows, so that it can choose among them.
func drivePass[T any](ctx context.Context, strategy Strategy[T], tables []T, pass int) (again []T, err error) {
	planOne := func(_ context.Context, t T) (*Plan, error) { return strategy.Plan(ctx, t, pass), nil }
	var held []Planned[T]
	heldFiles := 0
	for group := range slices.Chunk(tables, 4*parallelPlans) {
		plans, err := parallel.Map(context.WithoutCancel(ctx), group, parallelPlans, planOne)
		if err != nil {
			return nil, err
		}
		for i, p := range plans {
			if p != nil {
				held = append(held, Planned[T]{Table: group[i], Plan: p})
				heldFiles += p.inputFiles()
			}
		}
		if heldFiles >= maxHeldFiles {
			again = append(again, strategy.Execute(ctx, held)...)
			held = nil
			heldFiles = 0
		}
	}
	if len(held) > 0 {
		again = append(again, strategy.Execute(ctx, held)...)
	}
	return again, nil
}
