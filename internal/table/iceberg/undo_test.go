package iceberg

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// undoAgainst undoes the merge of the files a and b, while a rival commits just ahead of it.
func undoAgainst(t *testing.T, rival func(*Table)) (*Table, table.UndoOutcome, error) {
	ours := newFolderTable(t, "a", "b")
	must(planMerge(ours, "merged")())
	race := func(send func() error) error {
		rival(reopen(ours.name))
		return send()
	}
	ours.handle = &scripted{ours.handle, []func(func() error) error{race}}
	outcome, err := ours.Undo(t.Context(), table.UndoRequest{})
	return reopen(ours.name), outcome, err
}

func wantCopies(t *testing.T, tbl *Table, want int) {
	t.Helper()
	_, live := liveFiles(tbl)
	stored := must(filepath.Glob(tbl.name + "/data/*-undo*"))
	if strings.Count(strings.Join(live, " "), "-undo") != want || len(stored) != want {
		t.Errorf("the table holds %v, and its folder the copies %v", live, stored)
	}
}

func TestUndoGoesOnTopOfARacingAppend(t *testing.T) {
	after, _, err := undoAgainst(t, func(rival *Table) { must(0, appendFile(rival, "c", "c")) })
	if _, live := liveFiles(after); err != nil || len(live) != 3 || live[2] != "c" {
		t.Errorf("got %v, and the files %v", err, live)
	}
	wantCopies(t, after, 2)
}

func TestUndoRefusesOnceARivalHasRewrittenTheOutput(t *testing.T) {
	after, _, err := undoAgainst(t, func(rival *Table) {
		must(0, appendFile(rival, "c", "c"))
		must(planMerge(rival, "again")())
	})
	if !errors.Is(err, failure.ErrRefused) {
		t.Errorf("got %v", err)
	}
	wantCopies(t, after, 0)
}

func TestRacingUndosLeaveOneSetOfCopies(t *testing.T) {
	after, outcome, err := undoAgainst(t, func(rival *Table) { must(rival.Undo(t.Context(), table.UndoRequest{})) })
	if err != nil || outcome.Version != "" {
		t.Errorf("the loser got %+v, %v", outcome, err)
	}
	wantCopies(t, after, 2)
}

func TestACommitToATableThatIsThenSwappedOutKeepsItsFiles(t *testing.T) {
	ours := newFolderTable(t, "a", "b")
	other := newFolderTable(t, "x")
	swapTables := func(send func() error) error {
		err := send()
		// As after two renames in a catalog, the name now leads to another table.
		text := must(os.ReadFile(other.name + "/metadata/v2.metadata.json"))
		text = []byte(strings.ReplaceAll(string(text), `"`+other.name+`"`, `"`+ours.name+`"`))
		return errors.Join(err, os.WriteFile(ours.name+"/metadata/v5.metadata.json", text, 0o600))
	}
	ours.handle = &scripted{ours.handle, []func(func() error) error{swapTables}}

	outcome, err := planMerge(ours, "merged")()

	lists := must(filepath.Glob(ours.name + "/metadata/snap-*"))
	if !errors.Is(err, table.ErrOutcomeUnknown) || len(lists) != 3 {
		t.Errorf("got %+v, %v, with %d manifest lists left of 3", outcome, err, len(lists))
	}
}

func TestUndoOfAMoveRefusesAfterItsOwnRunAppliedADeleteByKey(t *testing.T) {
	ctx := t.Context()
	ours := newFolderTable(t, "a", "b")
	run := table.Run{ID: "run", Start: must(ours.Snapshot(ctx)).Info().Version}
	to := must(ours.BeginRepartition(ctx, table.Arrangement{PartitionBy: []string{"bucket(1, id)"}}))
	must(to.Record(ctx, run))
	partition := must(to.Partition([]schema.Value{int64(0)}))
	replaceAll := func(output table.NewFile, into ...*table.Partition) {
		base := must(ours.Snapshot(ctx)).Info().Version
		files, _ := liveFiles(ours)
		rewrite := table.Rewrite{Partition: partition.Key, Removed: files, Added: []table.NewFile{output}, Into: into}
		must(ours.Replace(ctx, base, table.Replacement{Rewrites: []table.Rewrite{rewrite}, Run: run}))
	}
	deleteByKey := func(s *snapshot, d *draft) (*metadata.Change, bool, error) {
		e := s.newEntry(new(emptyFile(ours, "keys", 1)), s.partitionOf(partition), nil)
		e.Content = manifest.EqualityDeletes
		e.EqualityIDs = []int32{1}
		manifests := slices.Concat(must(d.addFiles(ctx, s, []manifest.Entry{e})), must(s.liveManifests(ctx)))
		next, err := d.snapshot(ctx, s, manifests, map[string]string{"operation": "delete"})
		return &metadata.Change{Snapshot: next}, true, err
	}
	replaceAll(emptyFile(ours, "moved", 2), partition)
	must(commit(ctx, ours.refresh, table.Compact, deleteByKey))
	replaceAll(emptyFile(ours, "merged", 1))

	_, err := reopen(ours.name).Undo(ctx, table.UndoRequest{})

	_, live := liveFiles(reopen(ours.name))
	if !errors.Is(err, failure.ErrRefused) || !strings.Contains(err.Error(), "deleted by key") || len(live) != 1 {
		t.Errorf("got %v, and the files %v", err, live)
	}
}
