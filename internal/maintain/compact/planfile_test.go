package compact

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/desilt/desilt/internal/base/failure"
)

// The files in testdata are as the first release wrote them. Never edit them.
func golden(t testing.TB, name string) []byte {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFirstPlanFormatLosesNothing(t *testing.T) {
	text := golden(t, "plan-v1.jsonl")
	file, err := ReadPlan(bytes.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := file.Write(&again); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(text), again.String()); diff != "" {
		t.Error(diff)
	}

	var report Report
	if err := json.Unmarshal(golden(t, "report-v1.json"), &report); err != nil {
		t.Fatal(err)
	}
	attempts, err := file.attempts([]Report{report})
	if err != nil {
		t.Fatal(err)
	}
	report.Tasks[0] = reportOf(1, attempts[&file.Tasks[1]][0])
	spelled, _ := json.Marshal(report)
	if diff := cmp.Diff(string(golden(t, "report-v1.json")), string(spelled)+"\n"); diff != "" {
		t.Error(diff)
	}
}

func TestAWorkerReadsOnlyItsTask(t *testing.T) {
	lines := strings.Split(string(golden(t, "plan-v1.jsonl")), "\n")
	for text, wanted := range map[string][]int{
		lines[0] + "\r\n" + lines[2]:                      nil,
		lines[0] + "\n" + lines[1][:50] + "\n" + lines[2]: {1},
	} {
		file, err := ReadPlan(strings.NewReader(text), wanted)
		if err != nil || len(file.Tasks) != 1 || file.indexes[0] != 1 || file.Tasks[0].Partition != "k1" {
			t.Errorf("got %+v, %v", file, err)
		}
	}
}

func TestADamagedOrNewerPlanIsRejected(t *testing.T) {
	text := string(golden(t, "plan-v1.jsonl"))
	for plan, want := range map[string]error{
		"":                  failure.ErrUsage,
		text[:len(text)-20]: failure.ErrUsage,
		text + text[strings.Index(text, `{"task":1`):]:   failure.ErrUsage,
		strings.Replace(text, `_plan":1`, `_plan":4`, 1): failure.ErrRefused,
	} {
		if _, err := ReadPlan(strings.NewReader(plan), nil); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAPlanWithAnUnknownDefaultHasANewerVersion(t *testing.T) {
	for unknownDefault, want := range map[string]int{"": 1, "current_date()": 2} {
		f, err := ReadPlan(bytes.NewReader(golden(t, "plan-v1.jsonl")), nil)
		if err != nil {
			t.Fatal(err)
		}
		f.Layout.Fields[0].UnknownDefault = unknownDefault
		var text bytes.Buffer
		if err := f.Write(&text); err != nil {
			t.Fatal(err)
		}
		f, err = ReadPlan(&text, nil)
		if err != nil || f.Version != want {
			t.Errorf("with the default %q: got %+v, %v", unknownDefault, f, err)
		}
	}
}

func FuzzPlansAndReports(f *testing.F) {
	f.Add(golden(f, "plan-v1.jsonl"), golden(f, "report-v1.json"))
	f.Fuzz(func(t *testing.T, planText, reportText []byte) {
		var report Report
		file, err := ReadPlan(bytes.NewReader(planText), nil)
		if err != nil || json.Unmarshal(reportText, &report) != nil {
			return
		}
		if attempts, err := file.attempts([]Report{report}); err == nil && len(attempts) > file.TaskCount {
			t.Errorf("%d tasks have attempts, of %d", len(attempts), file.TaskCount)
		}
	})
}
