package table

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/store"
)

// Vacuumer is a table that can find what no reader needs.
type Vacuumer interface {
	// PlanVacuum changes nothing. It fails unless it knows every referenced file.
	PlanVacuum(ctx context.Context, request VacuumRequest) (*VacuumPlan, error)
}

// VacuumRequest says how much history to keep.
type VacuumRequest struct {
	Now time.Time
	// Retain overrides the table's own retention.
	Retain *time.Duration
	// AllowShort permits a Retain below the table's own.
	AllowShort bool
	// UnknownFiles also takes the old files that are not recognised as the table's.
	UnknownFiles bool
}

// VacuumPlan is what a vacuum deletes.
type VacuumPlan struct {
	Retention time.Duration
	// Prepare, if set, must succeed before anything is deleted.
	Prepare func(ctx context.Context) error
	// Data may be deleted in any order. Files that go with a snapshot, whatever their age, have no time.
	Data []store.Entry
	// Log is expired metadata, oldest first.
	Log []store.Entry
	// Snapshots is how many snapshots Prepare expires.
	Snapshots int
	// Unknown are the old files that stay because they are not recognised as the table's.
	Unknown Tally
	// Notes say what else was left alone, and why.
	Notes []string
}

// Checkpointer is a table whose metadata can be condensed, so that readers plan quickly.
type Checkpointer interface {
	// Checkpoint condenses the newest version, and reports whether there was anything to do.
	Checkpoint(ctx context.Context) (bool, error)
}

// Analyzer is a table whose files may lack statistics.
type Analyzer interface {
	// MissingStats returns the files that lack some, and the version that it looked at.
	MissingStats(ctx context.Context) (files []File, base string, err error)
	// SetStats commits statistics, position by position. Outcome.Lost names files that changed since base.
	SetStats(ctx context.Context, base string, files []File, stats []NewFile) (Outcome, error)
}

// Configurer is a table whose properties can be set.
type Configurer interface {
	// CheckProperties refuses the names and values that SetProperties would.
	CheckProperties(properties map[string]string) error
	SetProperties(ctx context.Context, properties map[string]string) (Outcome, error)
}
