package compact

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// planOfUpserts has two tasks, whose inputs each have the equality deletes of all later commits.
func planOfUpserts(t *testing.T, commits int) (f PlanFile, text string) {
	run := &table.DeleteRun{}
	f = PlanFile{ID: "P"}
	f.Target.Size = 1
	f.Tasks = make([]plan.Task, 2)
	for commit := range commits {
		run.Files = append(run.Files, &table.Delete{Kind: table.EqualityDeletes, Path: fmt.Sprint("keys-", commit)})
		deletes := []*table.Delete{{Kind: table.PositionDeletes, Path: "positions"}, run.From(commit)}
		task := &f.Tasks[commit%2]
		task.Inputs = append(task.Inputs, table.File{Path: fmt.Sprint("data-", commit), Deletes: deletes})
	}
	var stored bytes.Buffer
	if err := f.Write(&stored); err != nil {
		t.Fatal(err)
	}
	return f, stored.String()
}

func TestAPlanListsEachEqualityDeleteOnceForATask(t *testing.T) {
	const commits = 100
	written, text := planOfUpserts(t, commits)
	if listed := strings.Count(text, "keys-"); listed != 2*commits {
		t.Errorf("the plan lists %d delete files", listed)
	}

	all, err := ReadPlan(strings.NewReader(text), nil)
	if err != nil || all.Version != 3 || !reflect.DeepEqual(all.Tasks, written.Tasks) {
		t.Fatalf("the plan reads as another: %v", err)
	}
	if all.Tasks[0].Inputs[0].Deletes[1].Run != all.Tasks[1].Inputs[0].Deletes[1].Run {
		t.Error("the tasks do not share their run, so its keys would be read twice")
	}
	second, err := ReadPlan(strings.NewReader(text), []int{1})
	if err != nil || !reflect.DeepEqual(second.Tasks, written.Tasks[1:]) {
		t.Errorf("the second task alone reads as another: %v", err)
	}
}

func TestAPlanWithDamagedRunsIsRefused(t *testing.T) {
	_, text := planOfUpserts(t, 4)
	for old, damaged := range map[string]string{
		`"first":3`: `"first":4`,
		`"first":1`: `"first":-1`,
		`"kind":"` + string(table.EqualityDeletes) + `","run"`: `"kind":"other","run"`,
		`"run":1`:       `"run":2`,
		`"keys-2"`:      `"other"`,
		`{"1":[`:        `{"1":[null,`,
		`"delete_runs"`: `"lost"`,
	} {
		_, err := ReadPlan(strings.NewReader(strings.Replace(text, old, damaged, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("with %s: %v", damaged, err)
		}
	}
}
