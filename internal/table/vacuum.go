package table

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/store"
)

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
	// Finish, if set, is called once everything is deleted.
	Finish func(ctx context.Context)
	// Data may be deleted in any order. Modified is zero for a file that goes because its snapshot expires.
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
