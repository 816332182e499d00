package desilt

import (
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/maintain/compact"
)

var compactResults = mirror.New[compact.Result, CompactResult]()

// CompactResult is what a compaction did or, in a dry run, an estimate of it.
// A file that the compaction both wrote and merged again counts in no figure.
type CompactResult struct {
	Table string `json:"table"`
	// Version is that of the last commit, or empty if there was none.
	Version string `json:"version,omitempty"`
	Commits int    `json:"commits"`
	// FilesRemoved counts the files that left the table, and FilesAdded those that replaced them.
	FilesRemoved int64 `json:"files_removed"`
	FilesAdded   int64 `json:"files_added"`
	BytesRemoved int64 `json:"bytes_removed"`
	BytesAdded   int64 `json:"bytes_added"`
	// Rows counts the rows that were rewritten.
	Rows int64 `json:"rows"`
	// Target is the size that new files aim at.
	Target Target `json:"target"`
	// Order is how rows were arranged, as in "zorder(a, b)".
	Order string `json:"order,omitempty"`
	// ChosenOrders are the orders that automatic sorting picked.
	ChosenOrders []string `json:"chosen_orders,omitempty"`
	// Checkpointed says that a checkpoint of the table's log was written too.
	Checkpointed bool `json:"checkpointed,omitempty"`
	// TasksLost counts the tasks whose files another writer changed first.
	TasksLost int `json:"tasks_lost,omitempty"`
	// TasksFailed counts the tasks that ended with an error.
	TasksFailed int `json:"tasks_failed,omitempty"`
	// TasksDoneBefore counts the tasks of a plan that CommitReports found already committed.
	TasksDoneBefore int `json:"tasks_done_before,omitempty"`
	// TasksMissing are the numbers of the tasks for which CommitReports had no report.
	TasksMissing []int `json:"tasks_missing,omitempty"`
	// Notes say what was left alone, and why.
	Notes []string `json:"notes,omitempty"`
	// Warnings tell of effects that a user may not expect, such as the loss of V-Order.
	Warnings []string `json:"warnings,omitempty"`
	DryRun   bool     `json:"dry_run"`
	// Tasks are listed by a dry run.
	Tasks []TaskSummary `json:"tasks,omitempty"`
	// Lookups are estimated by the dry run of an ordering, for its keys and for other columns.
	Lookups []OrderEffect `json:"lookups,omitempty"`
	// Seconds is how long the call took.
	Seconds  float64   `json:"seconds"`
	Requests *Requests `json:"requests,omitempty"`
}

// Target is the size of the files to write.
type Target struct {
	// Size is in bytes.
	Size int64 `json:"size"`
	// Reason says where the size comes from.
	Reason string `json:"reason"`
}

// TaskSummary describes files of one partition that are rewritten together.
type TaskSummary struct {
	// Partition spells the partition's values. It is empty if the table has no partitions.
	Partition string `json:"partition"`
	// Files and Bytes measure the inputs.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Outputs is an estimate of the files written.
	Outputs int `json:"outputs"`
	// Reason says why the files are rewritten.
	Reason string `json:"reason"`
}
