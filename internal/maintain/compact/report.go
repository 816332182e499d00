package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/table"
)

// Report is what one worker wrote for some tasks of a plan. Every attempt at a
// task writes files of its own, which no reader sees until they are committed.
type Report struct {
	// Plan is the plan's ID.
	Plan  string       `json:"plan"`
	Tasks []TaskReport `json:"tasks"`
}

// TaskReport is one finished attempt at a task.
type TaskReport struct {
	Task  int             `json:"task"`
	Added []table.NewFile `json:"added"`
	// Kept are the positions of inputs that were left alone. Added replaces all others.
	Kept       []int       `json:"kept,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
	LostVOrder int         `json:"lost_vorder,omitempty"`
	Order      table.Order `json:"order,omitzero"`
	// Sources says which rows of the replaced inputs were kept, if Added hold them in order.
	Sources []table.Source `json:"sources,omitempty"`
}

// Work runs the tasks that f holds, and commits nothing. The report has those that finished.
func Work(ctx context.Context, t table.Table, f *PlanFile, options Options) (*Report, error) {
	if err := f.checkRunnable(); err != nil {
		return nil, err
	}
	indexes := map[*plan.Task]int{}
	for i := range f.Tasks {
		indexes[&f.Tasks[i]] = f.indexes[i]
	}
	report := &Report{Plan: f.ID, Tasks: []TaskReport{}}
	var problems []error
	for a := range runTasks(ctx, t.Store(), &f.Plan, options) {
		if a.err == nil {
			report.Tasks = append(report.Tasks, reportOf(indexes[a.task], a))
		} else if ctx.Err() == nil {
			problems = append(problems, fmt.Errorf("task %d: %w", indexes[a.task], a.err))
		}
	}
	slices.SortFunc(report.Tasks, func(a, b TaskReport) int { return a.Task - b.Task })
	return report, errors.Join(append(problems, ctx.Err())...)
}

func reportOf(index int, a attempt) TaskReport {
	r := TaskReport{Task: index, Added: a.Added, Notes: a.Notes, LostVOrder: a.LostVOrder, Order: a.Order}
	r.Sources = a.Sources
	// A report lists inputs in the task's order, so it cannot tell where the rows of regrouped ones went.
	if !inTaskOrder(a) {
		r.Sources = nil
	}
	removed := make(map[string]bool, len(a.Removed))
	for i := range a.Removed {
		removed[a.Removed[i].Path] = true
	}
	for i := range a.task.Inputs {
		if !removed[a.task.Inputs[i].Path] {
			r.Kept = append(r.Kept, i)
		}
	}
	return r
}

func inTaskOrder(a attempt) bool {
	matched := 0
	for i := range a.task.Inputs {
		if matched < len(a.Removed) && a.task.Inputs[i].Path == a.Removed[matched].Path {
			matched++
		}
	}
	return matched == len(a.Removed)
}

// attempt is the inverse of reportOf. It checks what it can, since a report may come from any program.
func (r *TaskReport) attempt(task *plan.Task) (attempt, error) {
	a := attempt{task: task, Result: rewrite.Result{
		Removed:    task.Inputs,
		Added:      r.Added,
		Sources:    r.Sources,
		Notes:      r.Notes,
		LostVOrder: r.LostVOrder,
		Order:      r.Order,
	}}
	if len(r.Kept) > 0 {
		a.Removed = nil
		for i, input := range task.Inputs {
			if _, kept := slices.BinarySearch(r.Kept, i); !kept {
				a.Removed = append(a.Removed, input)
			}
		}
	}
	if len(a.Removed)+len(r.Kept) != len(task.Inputs) {
		return a, errors.New("it keeps inputs that the task does not have")
	}
	seen := map[string]bool{}
	for _, file := range r.Added {
		if !strings.HasPrefix(file.Path, strings.TrimSuffix(task.Dir, "/")+"/") || seen[file.Path] {
			return a, fmt.Errorf("%s is listed twice, or is not in %s", file.Path, task.Dir)
		}
		seen[file.Path] = true
		a.Rows += file.Rows
	}
	if want, known := exactRows(a.Removed); known && want != a.Rows {
		return a, fmt.Errorf("it has %d rows instead of %d", a.Rows, want)
	}
	return a, nil
}

// exactRows counts the live rows of files, if the metadata alone tells.
func exactRows(files []table.File) (rows int64, known bool) {
	for i := range files {
		if files[i].Rows < 0 || len(files[i].Deletes) > 0 {
			return 0, false
		}
		rows += files[i].Rows
	}
	return rows, true
}
