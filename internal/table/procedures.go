package table

import (
	"time"
)

// ExpiryRequest says which snapshots to drop. Zero fields take the table's settings.
type ExpiryRequest struct {
	Now       time.Time
	OlderThan time.Time
	// RetainLast is how many snapshots of each branch stay, however old.
	RetainLast int
	// SnapshotIDs are dropped whatever their age.
	SnapshotIDs []int64
}

// OrphanRequest says which untracked files to delete.
type OrphanRequest struct {
	Now time.Time
	// OlderThan is three days before Now if zero.
	OlderThan time.Time
	// Location narrows the search to one folder of the table.
	Location string
	// AllowShort permits an OlderThan within the last day, which endangers running writes.
	AllowShort bool
	// UnknownFiles is as in VacuumRequest.
	UnknownFiles bool
}

// ManifestRequest narrows a rewrite of manifests.
type ManifestRequest struct {
	// SpecID, if set, limits the rewrite to one partition spec.
	SpecID *int
	// DryRun counts what would be rewritten and writes nothing.
	DryRun bool
}

// ManifestOutcome is what a rewrite of manifests did.
type ManifestOutcome struct {
	// Version is the new version, or empty if nothing was committed.
	Version   string `json:"version,omitempty"`
	Rewritten int    `json:"manifests_rewritten"`
	Added     int    `json:"manifests_added"`
	// DeadDeletes counts the delete files dropped because they apply to no data file.
	DeadDeletes int `json:"delete_files_removed"`
}
