package table

import "context"

// Overwritable is a Logged table from whose log one commit can vanish while later ones stay. That happens where
// each commit holds only its own changes, and some writer replaces a version that it believes to be free.
// Its methods go by the state that was read last.
type Overwritable interface {
	// LostAppend returns one of a writer's appends that was overwritten after its next had landed, or nil.
	// While there is one, the writer's other appends are conflicts.
	LostAppend(ctx context.Context, writer string) (*LostAppend, error)
	// MayBeOverwritten reports whether the commit of a marker can still vanish.
	MayBeOverwritten(writer string, sequence int64) bool
}

// Remedy says how the rows of a lost append come back.
type Remedy int

// The remedies.
const (
	// RestoreFiles means that Mend adds its data files again, except those that the table still accounts for.
	RestoreFiles Remedy = iota
	// WriteAgain means that the table has none of its rows, and cannot take its data files back.
	WriteAgain
	// NoRemedy means that its data files are of no use, and the table may have some of its rows.
	NoRemedy
)

// LostAppend is an append whose marker counts, although its commit is gone.
type LostAppend struct {
	// Sequence is that of its marker.
	Sequence int64
	Remedy   Remedy
	// Mend commits the remedy with a new marker, and ends the loss. Its errors are those of PendingAppend.Commit.
	Mend func(ctx context.Context, marker Marker) (Outcome, error)
	// Rival is the sequence of the writer's other run whose commit took this one's place, or 0. No marker accounts
	// for its data files, so Mend removes them. MendKeepingRival leaves them in the table.
	Rival            int64
	MendKeepingRival func(ctx context.Context, marker Marker) (Outcome, error)
}
