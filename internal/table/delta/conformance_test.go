package delta

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/tabletest"
)

func TestCommitsConform(t *testing.T) {
	tabletest.Conform(t, tabletest.Format{
		Create: func(t *testing.T) string {
			l := newLab(t, oldProtocol, plainMeta("delta.checkpointInterval=1"), addLine("a"), addLine("b"))
			l.write("a", "0123456789")
			l.write("b", "0123456789")
			return l.dir
		},
		Open:    func(s store.Store, location string) table.Table { return Open(s, location, Options{}) },
		Commits: func(path string) bool { return strings.HasSuffix(path, ".json") },
		Writers: []string{"compact", "append", "analyze", "properties", "undo"},
	})
}

func TestACommitIntoACleanedUpPartOfTheLogIsNotBelieved(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), addLine("a"))
	stall := &storetest.Fault{Before: func(call storetest.Call) {
		if call.Op != "CreateIfAbsent" {
			return
		}
		l.commit(addLine("b"))
		l.commit(addLine("c"))
		must(l.open().Checkpoint(t.Context()))
		must(0, os.Remove(l.dir+"/"+commitName(0)))
		must(0, os.Remove(l.dir+"/"+commitName(1)))
	}}
	stalled := Open(stall.Wrap(local.New()), l.dir, Options{})
	_, err := stalled.SetProperties(t.Context(), map[string]string{targetSizeProperty: "1mb"})
	if !errors.Is(err, table.ErrOutcomeUnknown) {
		t.Fatalf("got %v", err)
	}
}
