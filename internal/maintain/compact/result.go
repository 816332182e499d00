package compact

import (
	"slices"

	"github.com/desilt/desilt/internal/engine/plan"
)

const maxNotes = 50

// Result is what a compaction did. No figure counts a file that it wrote and then merged again.
type Result struct {
	Table string `json:"table"`
	// Version is that of the last commit, or empty if there was none.
	Version      string      `json:"version,omitempty"`
	Commits      int         `json:"commits"`
	FilesRemoved int64       `json:"files_removed"`
	FilesAdded   int64       `json:"files_added"`
	BytesRemoved int64       `json:"bytes_removed"`
	BytesAdded   int64       `json:"bytes_added"`
	Rows         int64       `json:"rows"`
	Target       plan.Target `json:"target"`
	// Order is how rows were arranged, as in "zorder(a, b)".
	Order string `json:"order,omitempty"`
	// ChosenOrders are the orders that automatic sorting picked.
	ChosenOrders []string `json:"chosen_orders,omitempty"`
	Checkpointed bool     `json:"checkpointed,omitempty"`
	TasksLost    int      `json:"tasks_lost,omitempty"`
	TasksFailed  int      `json:"tasks_failed,omitempty"`
	// TasksDoneBefore counts the tasks of a plan file that were already in the table.
	TasksDoneBefore int `json:"tasks_done_before,omitempty"`
	// TasksMissing lists those that had no result.
	TasksMissing []int    `json:"tasks_missing,omitempty"`
	Notes        []string `json:"notes,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

func (r *Result) warn(warning string) {
	if warning != "" && !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func (r *Result) note(notes ...string) {
	for _, note := range notes {
		if len(r.Notes) >= maxNotes {
			note = "further notes are left out"
		}
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}
