package table

import "context"

// Unlogged is a table that has no log of its own, so a compaction has a step
// before it and a step after it. Both return notes for the user.
type Unlogged interface {
	// Recover finishes or undoes what an interrupted run left. It comes before
	// Snapshot, and a dry run leaves it out.
	Recover(ctx context.Context) ([]string, error)
	// Finish follows the last Replace on this Table, even if there was none, unless
	// something failed or was lost. A copy appears only now. Filtered says that
	// the run looked at some partitions only.
	Finish(ctx context.Context, filtered bool) ([]string, error)
}
