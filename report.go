package desilt

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/maintain/compact"
)

// Report is what RunTasks wrote. Its JSON form travels to the machine that commits.
// No reader sees its files until they are committed.
type Report struct {
	// Plan is the plan's ID.
	Plan string `json:"plan"`
	// Tasks are those that finished.
	Tasks []TaskReport `json:"tasks"`
}

// TaskReport is one finished attempt at a task: its new files, with their statistics.
// It is opaque, because CommitReports needs it whole and unchanged.
type TaskReport struct{ attempt compact.TaskReport }

// Task returns the task's number in the plan, from 0.
func (r TaskReport) Task() int { return r.attempt.Task }

// MarshalJSON implements json.Marshaler.
func (r TaskReport) MarshalJSON() ([]byte, error) { return json.Marshal(r.attempt) }

// UnmarshalJSON implements json.Unmarshaler.
func (r *TaskReport) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &r.attempt) }

// reportFields stops compiling if compact.Report gains a field that the two functions below would lose.
type reportFields struct {
	Plan  string
	Tasks []compact.TaskReport
}

func publicReport(internal compact.Report) Report {
	fields := reportFields(internal)
	tasks := make([]TaskReport, len(fields.Tasks))
	for i, attempt := range fields.Tasks {
		tasks[i] = TaskReport{attempt}
	}
	return Report{fields.Plan, tasks}
}

func (r Report) internal() compact.Report {
	attempts := make([]compact.TaskReport, len(r.Tasks))
	for i, task := range r.Tasks {
		attempts[i] = task.attempt
	}
	return compact.Report(reportFields{r.Plan, attempts})
}

// ReadReports reads reports in JSON, one after another. It passes over the output of a worker that only failed.
func ReadReports(r io.Reader) ([]Report, error) {
	var reports []Report
	decoder := json.NewDecoder(r)
	for {
		var report compact.Report
		err := decoder.Decode(&report)
		if errors.Is(err, io.EOF) {
			return reports, nil
		}
		if err != nil {
			return nil, failure.Usagef("this is not the result of a task: %w", err)
		}
		if len(report.Tasks) > 0 {
			reports = append(reports, publicReport(report))
		}
	}
}
