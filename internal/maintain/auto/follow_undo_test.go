package auto

import (
	"testing"
	"time"

	"github.com/desilt/desilt/internal/table"
)

func TestAnUndoCallsForANewPlanButChangesNoRows(t *testing.T) {
	f := follower{partitions: map[string]*partitionState{}}
	f.apply(&table.Commit{Kind: table.Undone, Time: time.Now(), FilesRemoved: 1})
	if f.partitions != nil || !f.rowsChanged.IsZero() {
		t.Fatalf("partitions are %v and rows changed at %v, want neither", f.partitions, f.rowsChanged)
	}
}
