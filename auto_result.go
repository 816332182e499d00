package desilt

import (
	"time"

	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/maintain/auto"
)

var decisions = mirror.New[auto.Decision, Decision]()

// AutoResult is what Auto did or, in a dry run, would do.
type AutoResult struct {
	// Cycles counts the passes over the tables.
	Cycles int `json:"cycles"`
	// Tables counts those that were last found under the roots.
	Tables int `json:"tables"`
	// Work adds up all cycles.
	Work
	DryRun bool `json:"dry_run"`
	// Decisions are those of a single cycle, by table. A service keeps none.
	Decisions []Decision `json:"decisions"`
	Requests  *Requests  `json:"requests,omitempty"`
}

// Work counts what maintenance changed.
type Work struct {
	// Compaction and clustering remove files from a table, and add others.
	FilesRemoved int64 `json:"files_removed"`
	FilesAdded   int64 `json:"files_added"`
	BytesRemoved int64 `json:"bytes_removed"`
	BytesAdded   int64 `json:"bytes_added"`
	// FilesAnalyzed counts the files that got statistics.
	FilesAnalyzed int64 `json:"files_analyzed"`
	// Vacuum deletes files from storage, and expires snapshots.
	FilesDeleted     int64 `json:"files_deleted"`
	BytesDeleted     int64 `json:"bytes_deleted"`
	SnapshotsExpired int64 `json:"snapshots_expired"`
	// Checkpoints counts those that were written.
	Checkpoints int64 `json:"checkpoints"`
}

// Decision is what Auto did about a table, or did not do, and why.
type Decision struct {
	Time    time.Time `json:"time"`
	Table   string    `json:"table"`
	Action  Action    `json:"action"`
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason"`
	// Work is an estimate if the outcome is OutcomePlanned or OutcomeDeferred.
	Work `json:"work,omitzero"`
	// Order is how rows were arranged, as in "zorder(a, b)".
	Order string       `json:"order,omitempty"`
	Tasks []RankedTask `json:"tasks,omitempty"`
	Notes []string     `json:"notes,omitempty"`
	// Retry is when a service next tries a refused or failed action.
	Retry time.Time `json:"retry,omitzero"`
}

// Explain spells the work and the reason.
func (d *Decision) Explain() string { return decisions.Internal(d).Explain() }

// RankedTask has the fields of a TaskSummary, and the score by which Auto orders its work.
type RankedTask struct {
	Partition string `json:"partition"`
	Files     int    `json:"files"`
	Bytes     int64  `json:"bytes"`
	Outputs   int    `json:"outputs"`
	Reason    string `json:"reason"`
	// Score is the file opens that each scan saves, for each GB rewritten.
	Score float64 `json:"score"`
}

// Action is a kind of maintenance.
type Action string

// The actions.
const (
	ActionCompact    Action = "compact"
	ActionCluster    Action = "cluster"
	ActionCheckpoint Action = "checkpoint"
	ActionAnalyze    Action = "analyze"
	ActionVacuum     Action = "vacuum"
	// ActionWatch is finding a table and reading its new commits. It cannot be skipped.
	ActionWatch Action = "watch"
)

// Outcome is what became of an action.
type Outcome string

// The outcomes.
const (
	OutcomeDone     Outcome = "done"
	OutcomePlanned  Outcome = "planned"  // It would be done, but this is a dry run.
	OutcomeNeedless Outcome = "needless" // There is nothing to do.
	OutcomeWaiting  Outcome = "waiting"  // It would not pay yet.
	OutcomeHeld     Outcome = "held"     // It could make another writer fail.
	OutcomeDeferred Outcome = "deferred" // It did not fit in the budget.
	OutcomeSkipped  Outcome = "skipped"  // The configuration or the table's properties rule it out.
	OutcomeLost     Outcome = "lost"     // Another writer won the race.
	OutcomeRefused  Outcome = "refused"  // It cannot be done safely.
	OutcomeFailed   Outcome = "failed"
)
