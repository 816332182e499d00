package compact

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// scripted is a Strategy whose tables are numbers. It asks to plan every table again.
type scripted struct {
	plan func(number, pass int) *Plan
	// executed lists the tables of each call of Execute.
	executed [][]int
}

func (s *scripted) Plan(_ context.Context, number, pass int) *Plan { return s.plan(number, pass) }

func (s *scripted) Execute(_ context.Context, plans []Planned[int]) []int {
	var numbers []int
	for _, planned := range plans {
		numbers = append(numbers, planned.Table)
	}
	s.executed = append(s.executed, numbers)
	return numbers
}

func TestATableIsPlannedAgainUntilItIsDoneOrPassesRunOut(t *testing.T) {
	s := &scripted{plan: func(passesNeeded, pass int) *Plan {
		if pass >= passesNeeded {
			return nil
		}
		return &Plan{}
	}}
	err := Drive(t.Context(), s, []int{0, 1, 2, 9}, 3)
	if got := fmt.Sprint(s.executed); err != nil || got != "[[1 2 9] [2 9] [9]]" {
		t.Errorf("executed %s, %v", got, err)
	}
}

func TestLargePlansAreExecutedBeforeMoreTablesArePlanned(t *testing.T) {
	const tables = 100
	task := plan.Task{Inputs: make([]table.File, 1000)}
	large := &Plan{Tasks: slices.Repeat([]plan.Task{task}, maxHeldFiles/1000/50)}
	s := &scripted{plan: func(int, int) *Plan { return large }}
	err := Drive(t.Context(), s, make([]int, tables), 1)
	if err != nil || len(s.executed) != 2 || len(slices.Concat(s.executed...)) != tables {
		t.Errorf("executed %v, %v", s.executed, err)
	}
}

func TestAPanicWhilePlanningEndsTheRunWithAnError(t *testing.T) {
	s := &scripted{plan: func(int, int) *Plan { panic("a bug") }}
	err := Drive(t.Context(), s, []int{1, 2}, 3)
	if !strings.Contains(fmt.Sprint(err), "a bug") || s.executed != nil {
		t.Errorf("executed %v, %v", s.executed, err)
	}
}
