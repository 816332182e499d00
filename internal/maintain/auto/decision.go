package auto

import (
	"fmt"
	"regexp"
	"time"

	"github.com/desilt/desilt/internal/base/units"
)

// Action is a kind of maintenance.
type Action string

// The actions. Watch is finding a table and reading its new commits.
const (
	Watch      Action = "watch"
	Compact    Action = "compact"
	Cluster    Action = "cluster"
	Checkpoint Action = "checkpoint"
	Analyze    Action = "analyze"
	Vacuum     Action = "vacuum"
)

// Outcome is what became of an action.
type Outcome string

// The outcomes.
const (
	Done Outcome = "done"
	// Planned is Done in a dry run.
	Planned  Outcome = "planned"
	Needless Outcome = "needless"
	// Waiting work would not pay yet, and Held work could fail another writer.
	Waiting Outcome = "waiting"
	Held    Outcome = "held"
	// Deferred work did not fit in the budget.
	Deferred Outcome = "deferred"
	// Skipped work is ruled out by the configuration or the table's properties.
	Skipped Outcome = "skipped"
	Lost    Outcome = "lost"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
)

// Decision is what was done about a table, or not done, and why.
type Decision struct {
	Time    time.Time `json:"time"`
	Table   string    `json:"table"`
	Action  Action    `json:"action"`
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason"`
	// Work is an estimate if the outcome is Planned or Deferred.
	Work  `         json:"work,omitzero"`
	Order string   `json:"order,omitempty"`
	Tasks []Task   `json:"tasks,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Retry is when a refused or failed action is next tried by a service.
	Retry time.Time `json:"retry,omitzero"`
}

// Task is files of one partition that are rewritten together.
type Task struct {
	Partition string `json:"partition"`
	Files     int    `json:"files"`
	Bytes     int64  `json:"bytes"`
	Outputs   int    `json:"outputs"`
	Reason    string `json:"reason"`
	// Score is the file opens spared to each scan, per GB rewritten.
	Score float64 `json:"score"`
}

// Work counts what maintenance changed.
type Work struct {
	FilesRemoved     int64 `json:"files_removed"`
	FilesAdded       int64 `json:"files_added"`
	BytesRemoved     int64 `json:"bytes_removed"`
	BytesAdded       int64 `json:"bytes_added"`
	FilesAnalyzed    int64 `json:"files_analyzed"`
	FilesDeleted     int64 `json:"files_deleted"`
	BytesDeleted     int64 `json:"bytes_deleted"`
	SnapshotsExpired int64 `json:"snapshots_expired"`
	Checkpoints      int64 `json:"checkpoints"`
}

func (w *Work) add(more Work) {
	w.FilesRemoved += more.FilesRemoved
	w.FilesAdded += more.FilesAdded
	w.BytesRemoved += more.BytesRemoved
	w.BytesAdded += more.BytesAdded
	w.FilesAnalyzed += more.FilesAnalyzed
	w.FilesDeleted += more.FilesDeleted
	w.BytesDeleted += more.BytesDeleted
	w.SnapshotsExpired += more.SnapshotsExpired
	w.Checkpoints += more.Checkpoints
}

// figures are the times and counts in a reason, which change while its cause stays the same.
var figures = regexp.MustCompile(`\d\S*`)

// repeats reports whether a decision tells nothing new. A hold for another cause has other advice, and so is news.
func (d *Decision) repeats(last *Decision) bool {
	if d.Outcome != last.Outcome || d.Work != (Work{}) {
		return false
	}
	return d.Outcome != Held || figures.ReplaceAllString(d.Reason, "") == figures.ReplaceAllString(last.Reason, "")
}

// Explain spells the work and the reason.
func (d *Decision) Explain() string {
	switch {
	case d.FilesRemoved > 0:
		return fmt.Sprintf("%s (%s) into %s; %s",
			units.Plural(d.FilesRemoved, "file"), units.FormatSize(d.BytesRemoved), units.FormatCount(d.FilesAdded), d.Reason)
	case d.FilesAnalyzed > 0:
		return units.Plural(d.FilesAnalyzed, "file") + "; " + d.Reason
	case d.SnapshotsExpired > 0:
		return fmt.Sprintf("%s and %s (%s); %s", units.Plural(d.SnapshotsExpired, "snapshot"),
			units.Plural(d.FilesDeleted, "file"), units.FormatSize(d.BytesDeleted), d.Reason)
	case d.FilesDeleted > 0:
		return fmt.Sprintf("%s (%s); %s", units.Plural(d.FilesDeleted, "file"), units.FormatSize(d.BytesDeleted), d.Reason)
	}
	return d.Reason
}
