package auto

import (
	"testing"
	"time"

	"github.com/desilt/desilt/internal/table"
)

func TestAnUndoCallsForANewPlanButChangesNoRows(t *testing.T) {
	f := follower{partitions: map[string]*partitionState{}}
	undone := &table.Commit{Kind: table.Undone, Time: time.Now(), FilesRemoved: 1}
	f.merges.Add([]table.Commit{*undone})
	f.apply(undone)
	if f.partitions != nil || f.merges.Rhythm(nil).Merges > 0 {
		t.Fatalf("partitions are %v and rows changed at %v, want neither", f.partitions, f.merges)
	}
}
