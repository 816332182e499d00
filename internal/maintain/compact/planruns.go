package compact

import (
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// storedRuns numbers the runs of deletes in a plan, from 1. Each task's line lists those that it needs.
type storedRuns struct {
	numbers map[*table.DeleteRun]int
	read    map[int]*table.DeleteRun
}

func newStoredRuns() *storedRuns {
	return &storedRuns{numbers: map[*table.DeleteRun]int{}, read: map[int]*table.DeleteRun{}}
}

func (p *Plan) hasDeleteRuns() bool {
	return slices.ContainsFunc(p.Tasks, func(task plan.Task) bool {
		return slices.ContainsFunc(task.Inputs, hasDeleteRun)
	})
}

func hasDeleteRun(input table.File) bool {
	return slices.ContainsFunc(input.Deletes, func(d *table.Delete) bool { return d.Run != nil })
}

// lineOf returns a copy of a task whose inputs name their runs by number.
func (s *storedRuns) lineOf(index int, task plan.Task) taskLine {
	line := taskLine{Index: index, Task: task}
	if !slices.ContainsFunc(task.Inputs, hasDeleteRun) {
		return line
	}
	line.Runs = map[int][]*table.Delete{}
	line.Inputs = slices.Clone(task.Inputs)
	for i := range line.Inputs {
		deletes := slices.Clone(line.Inputs[i].Deletes)
		line.Inputs[i].Deletes = deletes
		for k, d := range deletes {
			if d.Run == nil {
				continue
			}
			if s.numbers[d.Run] == 0 {
				s.numbers[d.Run] = len(s.numbers) + 1
			}
			number := s.numbers[d.Run]
			line.Runs[number] = d.Run.Files
			deletes[k] = &table.Delete{Kind: d.Kind, RunNumber: number, First: d.First, Target: d.Target}
		}
	}
	return line
}

// link gives the inputs of a line their runs, which they share with the lines before it.
func (s *storedRuns) link(line *taskLine) error {
	for number, files := range line.Runs {
		if slices.Contains(files, nil) {
			return errors.New("a delete is null")
		}
		if s.read[number] == nil {
			s.read[number] = &table.DeleteRun{Files: files}
		}
		if !slices.EqualFunc(files, s.read[number].Files, func(a, b *table.Delete) bool { return a.Path == b.Path }) {
			return errors.New("a run of deletes differs from that of an earlier task")
		}
	}
	for i := range line.Inputs {
		deletes := line.Inputs[i].Deletes
		for k, d := range deletes {
			switch {
			case d == nil:
				return errors.New("a delete is null")
			case d.RunNumber == 0 && d.First == 0:
			case d.First < 0 || d.First >= len(line.Runs[d.RunNumber]):
				return errors.New("a delete is not in the task's runs")
			case d.Kind != line.Runs[d.RunNumber][d.First].Kind:
				return errors.New("a delete is of another kind than its run")
			default:
				deletes[k] = s.read[d.RunNumber].From(d.First)
				deletes[k].Target = d.Target
			}
		}
	}
	return nil
}
