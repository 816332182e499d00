package folder

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

// scattered is a folder that holds the table t, with the partition d=1, and its outlying partition far/x.
type scattered string

func newScattered(t *testing.T) scattered {
	lake := resolve(t.TempDir())
	write(t, lake, "t/d=1/a.parquet", "t/d=1/b.parquet", "far/x/a.parquet", "far/x/b.parquet")
	return scattered(lake)
}

func (l scattered) open(s store.Store) *Table {
	partitions := map[string]string{string(l) + "/t/d=1": "d=1", string(l) + "/far/x": "d=2"}
	return Open(s, string(l)+"/t", Options{InPlace: true, Registered: &Registered{Name: "t", Partitions: partitions}})
}

// compact merges the partitions whose keys end so.
func (l scattered) compact(ctx context.Context, s store.Store, suffix string) error {
	t := l.open(s)
	if _, err := t.Recover(ctx); err != nil {
		return err
	}
	replacement, err := stage(ctx, t)
	if err != nil {
		return err
	}
	replacement.Run.ID = rand.Text()
	replacement.Rewrites = slices.DeleteFunc(replacement.Rewrites, func(w table.Rewrite) bool {
		return !strings.HasSuffix(w.Partition, suffix)
	})
	if _, err := t.Replace(ctx, "", replacement); err != nil {
		return err
	}
	_, err = t.Finish(ctx, false)
	return err
}

func (l scattered) want(t *testing.T, wanted []string, files int, when any) {
	t.Helper()
	wantRows(t, string(l), wanted, when)
	if _, got := rows(t, string(l)); got != files {
		t.Fatalf("%+v: there are %d files, want %d", when, got, files)
	}
}

func TestEveryFaultInASwapOfOutlyingPartitionsIsRecovered(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		fault.Match = storetest.Call.Changes
		lake := newScattered(t)
		wanted, _ := rows(t, string(lake))
		_ = lake.compact(t.Context(), fault.Wrap(disk), "")
		must(t, lake.compact(t.Context(), disk, ""))
		call, _ := fault.Fired()
		lake.want(t, wanted, 2, call)
	})
}

func TestAnInterruptedUndoIsFinishedInEveryFolder(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		fault.Match = storetest.Call.Changes
		lake := newScattered(t)
		wanted, _ := rows(t, string(lake))
		must(t, lake.compact(t.Context(), disk, ""))
		_, _ = lake.open(fault.Wrap(disk)).Undo(t.Context(), table.UndoRequest{})
		_, err := lake.open(disk).Undo(t.Context(), table.UndoRequest{})
		must(t, err)
		call, _ := fault.Fired()
		lake.want(t, wanted, 4, call)
	})
}

func TestARepeatedUndoGoesNoFurtherBackInAnotherFolder(t *testing.T) {
	lake := newScattered(t)
	wanted, _ := rows(t, string(lake))
	must(t, lake.compact(t.Context(), disk, "d=1"))
	must(t, lake.compact(t.Context(), disk, "far/x"))
	for _, restored := range []int64{2, 0} {
		outcome, err := lake.open(disk).Undo(t.Context(), table.UndoRequest{})
		must(t, err)
		if outcome.FilesRestored != restored {
			t.Errorf("got %+v, want %d files restored", outcome, restored)
		}
	}
	lake.want(t, wanted, 3, "after two undos")
	if _, files := rows(t, string(lake)+"/far"); files != 2 {
		t.Errorf("the earlier compaction was undone, and not the last")
	}
}

func TestAPartitionAboveTheTableIsMeasuredAndLeft(t *testing.T) {
	lake := string(newScattered(t))
	write(t, lake, "a.parquet", "b.parquet")
	registered := &Registered{Partitions: map[string]string{lake: "d=0", lake + "/far/x": "d=2"}}
	s, err := Open(disk, lake+"/t", Options{InPlace: true, Registered: registered}).Snapshot(t.Context())
	must(t, err)
	var pinned, free []string
	must(t, s.Files(t.Context(), table.Scan{}, func(f *table.File) error {
		if relative, _ := below(lake, f.Path); f.Pinned == "" {
			free = append(free, relative)
		} else {
			pinned = append(pinned, relative)
		}
		return nil
	}))
	if !slices.Equal(pinned, []string{"a.parquet", "b.parquet"}) ||
		!slices.Equal(free, []string{"far/x/a.parquet", "far/x/b.parquet"}) {
		t.Errorf("got the pinned files %q, and the others %q", pinned, free)
	}
}
