package table

import "context"

// CheckpointAdviser is a Checkpointer that can tell when condensing pays.
type CheckpointAdviser interface {
	Checkpointer
	// CheckpointDue says what slows readers of the newest version, or is empty if too little does.
	CheckpointDue(ctx context.Context) (reason string, err error)
}
