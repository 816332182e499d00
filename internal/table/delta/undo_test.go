package delta

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// compactedLab has the files a and b merged into c, at version 1.
func compactedLab(t *testing.T, lines ...string) *lab {
	l := newLab(t, append(lines, addLine("a"), addLine("b"))...)
	l.write("a", "0123456789")
	l.write("b", "0123456789")
	l.merge("c", "a", "b")
	return l
}

func (l *lab) merge(output string, inputs ...string) {
	tbl := l.open()
	rewrite := l.rewriteOf(filesOf(l, tbl, table.Scan{}), output, inputs...)
	l.write(output, strings.Repeat("x", int(rewrite.Added[0].Size)))
	base := must(tbl.Snapshot(l.Context())).Info().Version
	replacement := table.Replacement{Rewrites: []table.Rewrite{rewrite}, Run: table.Run{ID: output, Start: base}}
	must(tbl.Replace(l.Context(), base, replacement))
}

// racedStore lets a rival act just before the first commit.
type racedStore struct {
	store.Store
	rival func()
}

func (r *racedStore) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	if r.rival != nil {
		r.rival()
		r.rival = nil
	}
	return r.Store.CreateIfAbsent(ctx, path, write)
}

func (l *lab) undoAgainst(rival func()) (table.UndoOutcome, error) {
	return Open(&racedStore{local.New(), rival}, l.dir, Options{}).Undo(l.Context(), table.UndoRequest{})
}

func TestUndoIsTakenBackIfAVacuumRacesIt(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	_, err := l.undoAgainst(func() { must(0, os.Remove(l.dir+"/a")) })
	if !errors.Is(err, failure.ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
	l.expect("c")
	_, err = l.undoAgainst(nil)
	wantError(t, err, "/a is gone")
}

func TestUndoChecksAgainAfterALostRace(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	_, err := l.undoAgainst(func() { l.commit(removeLine("c"), addLine("d")) })
	wantError(t, err, "/c has been changed or removed")
	l.expect("d")
}

func TestUndoKeepsToItsCompactionAfterALostRace(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	l.commit(addLine("d"), addLine("e"))
	must(l.undoAgainst(func() { l.merge("f", "d", "e") }))
	l.expect("a", "b", "f")
}

func TestAnOutputThatCameBackAsACopyCanBeUndoneInTurn(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta(fileRetentionProperty+"=interval 0 hours"))
	l.commit(addLine("d"))
	l.write("d", "0123456789")
	l.merge("e", "c", "d")
	must(l.undoAgainst(nil))

	must(l.open().Undo(l.Context(), table.UndoRequest{Compaction: "1"}))

	var starts []string
	for _, file := range filesOf(l, l.open(), table.Scan{}) {
		starts = append(starts, strings.TrimPrefix(file.Path, l.dir+"/")[:len("a-undo")])
	}
	if got := strings.Join(starts, " "); got != "a-undo b-undo d-undo" {
		t.Errorf("the table holds %s", got)
	}
}

func TestRacingUndosCommitOnce(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	if outcome := must(l.undoAgainst(func() { must(l.undoAgainst(nil)) })); outcome.Version != "" {
		t.Fatalf("the loser committed version %s", outcome.Version)
	}
	l.expect("a", "b")
}

func TestUndoRefusesChangesThatOldFilesWouldNotFollow(t *testing.T) {
	tracked := plainMeta("delta.enableRowTracking=true", rowIDProperty+"=i", rowVersionProperty+"=v")
	for reason, change := range map[string][]string{
		"typeWidening has been dropped": {featureProtocol()},
		"row tracking has been enabled": {featureProtocol("typeWidening", "rowTracking", "domainMetadata"), tracked},
		"partitioning has changed":      {metaLine([]string{"id long", "p long"}, []string{"p"})},
	} {
		l := compactedLab(t, featureProtocol("typeWidening"), plainMeta())
		l.commit(change...)
		_, err := l.undoAgainst(nil)
		wantError(t, err, reason)
	}
}
