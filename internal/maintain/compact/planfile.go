package compact

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// A plan gets a newer version only if an older release would misread it.
const (
	firstPlanVersion = 1
	// movesPlanVersion is for plans with a default that cannot be evaluated, for which a reader of version 1 would
	// write null, and for those with tasks that move files.
	movesPlanVersion = 2
	// planVersion is for plans with runs of deletes.
	planVersion = 3
)

// PlanFile is a plan that other processes can run. It is stored as JSON lines:
// this header, then one task on each. The header with any of the tasks is a plan too.
type PlanFile struct {
	Version int    `json:"desilt_plan"`
	ID      string `json:"id"`
	// TaskCount is the number of tasks in the whole plan.
	TaskCount int `json:"task_count"`
	// Out, InPlace and NoUndo apply to plain folders.
	Out     string `json:"out,omitempty"`
	InPlace bool   `json:"in_place,omitempty"`
	NoUndo  bool   `json:"no_undo,omitempty"`
	// Folder is where tasks find the files, if other machines cannot look up the table's name.
	Folder string `json:"folder,omitempty"`
	Plan

	// indexes gives the place of each of Tasks in the whole plan.
	indexes []int
}

type taskLine struct {
	Index int `json:"task"`
	plan.Task
	Runs map[int][]*table.Delete `json:"delete_runs,omitempty"`
}

// Write stores the plan with all its tasks.
func (f PlanFile) Write(w io.Writer) error {
	f.Version = firstPlanVersion
	unknownDefault := func(field *schema.Field) bool { return field.UnknownDefault != "" }
	if schema.Any(f.Layout.Fields, unknownDefault) || f.hasMoves() {
		f.Version = movesPlanVersion
	}
	if f.hasDeleteRuns() {
		f.Version = planVersion
	}
	f.TaskCount = len(f.Tasks)
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	runs := newStoredRuns()
	err := encoder.Encode(f)
	for i := 0; i < len(f.Tasks) && err == nil; i++ {
		err = encoder.Encode(runs.lineOf(i, f.Tasks[i]))
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// ReadPlan reads a plan with the wanted tasks, or with all that it holds if none are named.
func ReadPlan(r io.Reader, wanted []int) (*PlanFile, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<31-1)
	f := &PlanFile{}
	lines.Scan()
	err := json.Unmarshal(lines.Bytes(), f)
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case f.Version > planVersion:
		return nil, failure.Refusef(
			"the plan has version %d, and this release reads up to %d; use one release for every step",
			f.Version, planVersion)
	case err != nil || f.Version < firstPlanVersion || f.ID == "" || f.Target.Size <= 0:
		return nil, failure.Usagef("this is not a plan; write one with desilt plan")
	}
	hasAllWanted := func() bool { return len(wanted) > 0 && len(f.Tasks) >= len(wanted) }
	runs := newStoredRuns()
	for number := 2; !hasAllWanted() && lines.Scan(); number++ {
		if err := f.readTask(lines.Bytes(), wanted, runs); err != nil {
			return nil, failure.Usagef("line %d of the plan is damaged (%w); write the plan again", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	for _, index := range wanted {
		if _, found := slices.BinarySearch(f.indexes, index); !found {
			return nil, failure.Usagef("the plan has no task %d; its %d tasks are numbered from 0", index, f.TaskCount)
		}
	}
	return f, nil
}

func (f *PlanFile) readTask(line []byte, wanted []int, runs *storedRuns) error {
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	// A worker need not decode the millions of inputs of other tasks.
	var task taskLine
	start := string(line[:min(len(line), 32)])
	_, err := fmt.Sscanf(start, `{"task":%d,`, &task.Index)
	if err == nil && unwanted(task.Index, wanted) {
		return nil
	}
	if err := json.Unmarshal(line, &task); err != nil {
		return err
	}
	if unwanted(task.Index, wanted) {
		return nil
	}
	ascending := len(f.indexes) == 0 || task.Index > f.indexes[len(f.indexes)-1]
	if !ascending || task.Index < 0 || task.Index >= f.TaskCount || len(task.Inputs) == 0 {
		return errors.New("a task is empty, repeated or out of order")
	}
	if err := runs.link(&task); err != nil {
		return err
	}
	f.Tasks = append(f.Tasks, task.Task)
	f.indexes = append(f.indexes, task.Index)
	return nil
}

func unwanted(index int, wanted []int) bool {
	return len(wanted) > 0 && !slices.Contains(wanted, index)
}
