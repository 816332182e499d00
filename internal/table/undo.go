package table

import "context"

// Undo is the operation that Table.Undo asks Permit for. It reads as in "cannot undo a compaction of sales".
const Undo Operation = "undo a compaction of"

// UndoRequest says how to undo.
type UndoRequest struct {
	// Compaction names one by any entry of its UndoOutcome.Undone. Empty means the last,
	// even if that is already undone: a repeated undo does nothing, so it is safe after a crash.
	Compaction string
	// DryRun makes every check and changes nothing.
	DryRun bool
	// Progress, if set, is told how many files are restored. Calls may overlap.
	Progress func(done, total int64)
	// Move runs an atomic Repartition to its commit or, in a dry run, plans it. An undo of a repartitioning
	// needs it if files have been written since, and is refused without it.
	Move func(ctx context.Context, to Repartition, dryRun bool) error
}

// UndoOutcome is what an undo did or, in a dry run, would do.
type UndoOutcome struct {
	// Version is the new version, or empty if nothing was committed or the table has no versions.
	Version string
	// Undone names the compaction: its versions, or a folder's swaps. It is empty if there is nothing to undo.
	Undone        []string
	FilesRestored int64
	BytesRestored int64
	FilesRemoved  int64
	BytesRemoved  int64
	Notes         []string
}
