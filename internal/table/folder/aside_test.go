package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/vacuum"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

// pair is the least folder that can be compacted.
func pair(t *testing.T) string {
	root := t.TempDir() + "/t"
	write(t, root, "d=1/a.parquet", "d=1/b.parquet")
	return root
}

// names returns the files below root that end in suffix.
func names(t *testing.T, root, suffix string) (found []string) {
	t.Helper()
	entries, err := store.ListAll(t.Context(), disk, root, store.ListOptions{Recursive: true})
	must(t, err)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Path, suffix) {
			found = append(found, strings.TrimPrefix(entry.Path, root+"/"))
		}
	}
	return found
}

func wantNames(t *testing.T, root string, want ...string) {
	t.Helper()
	if got := names(t, root, ".parquet"); !slices.Equal(got, want) {
		t.Fatalf("the files are %q, want %q", got, want)
	}
}

func wantNothingAside(t *testing.T, root string) {
	t.Helper()
	got := append(names(t, at(root, asideDir), ""), names(t, siblingOf(root).dir, "")...)
	// The journal may still remember a run that it gave up on.
	got = slices.DeleteFunc(got, func(name string) bool { return strings.HasSuffix(name, ".entry") })
	if len(got) > 0 {
		t.Fatalf("%q are still aside", got)
	}
}

func undo(ctx context.Context, s store.Store, root string) error {
	_, err := Open(s, root, Options{}).Undo(ctx, table.UndoRequest{})
	return err
}

// vacuumIn vacuums with the default retention, as if some days had passed.
func vacuumIn(ctx context.Context, s store.Store, root string, days time.Duration) error {
	folder := Open(s, root, Options{})
	plan, err := folder.PlanVacuum(ctx, table.VacuumRequest{Now: time.Now().Add(days * units.Day)})
	if err == nil {
		_, err = vacuum.Execute(ctx, folder, plan, nil)
	}
	return err
}

// undeletable refuses to delete the files with these endings, as a lock on an object does.
type undeletable struct {
	store.Store
	suffixes []string
}

func (s undeletable) Delete(ctx context.Context, paths []string) map[string]error {
	remaining := map[string]error{}
	for _, file := range paths {
		if slices.ContainsFunc(s.suffixes, func(suffix string) bool { return strings.HasSuffix(file, suffix) }) {
			remaining[file] = fs.ErrPermission
		} else {
			maps.Copy(remaining, s.Store.Delete(ctx, []string{file}))
		}
	}
	return remaining
}

func wantNoRowMissing(t *testing.T, root string, want []string, fault *storetest.Fault) {
	t.Helper()
	if got, _ := rows(t, root); !slices.Equal(slices.Compact(got), want) {
		call, _ := fault.Fired()
		t.Fatalf("%+v left the rows %q", call, got)
	}
}

func TestEveryFaultInAnUndoIsRecovered(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		root := pair(t)
		must(t, compact(t.Context(), disk, root, inPlace))
		write(t, root, "d=1/later.parquet")
		want, _ := rows(t, root)
		_ = undo(t.Context(), fault.Wrap(disk), root)
		wantNoRowMissing(t, root, want, fault)
		must(t, undo(t.Context(), disk, root))
		wantRows(t, root, want, fault.Nth)
		wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet", "d=1/later.parquet")
		wantOnlyData(t, root)
	})
}

func TestEveryFaultInARollbackLosesNoRow(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		root := pair(t)
		want, _ := rows(t, root)
		options := Options{InPlace: true, NoUndo: true}
		if compact(t.Context(), fault.Wrap(undeletable{disk, []string{"/b.parquet"}}), root, options) == nil {
			t.Fatal("the swap succeeded")
		}
		wantNoRowMissing(t, root, want, fault)
		must(t, compact(t.Context(), disk, root, options))
		wantRows(t, root, want, fault.Nth)
		must(t, vacuumIn(t.Context(), disk, root, 8))
		wantNothingAside(t, root)
	})
}

func TestEveryFaultInAVacuumLeavesAWholeUndoOrNone(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		root := pair(t)
		want, _ := rows(t, root)
		must(t, compact(t.Context(), disk, root, inPlace))
		_ = vacuumIn(t.Context(), fault.Wrap(disk), root, 8)
		if err := undo(t.Context(), disk, root); err != nil {
			wantRefusal(t, err, "vacuumed")
		}
		must(t, vacuumIn(t.Context(), disk, root, 8))
		wantRows(t, root, want, fault.Nth)
		wantNothingAside(t, root)
	})
}

// The first run stalls before each of its changes in turn, while others go through a whole cycle.
func TestAStalledRunHarmsNoLaterOne(t *testing.T) {
	t.Parallel()
	swap := func(ctx context.Context, s store.Store, root string) error { return compact(ctx, s, root, inPlace) }
	sweep := func(ctx context.Context, s store.Store, root string) error { return vacuumIn(ctx, s, root, 8) }
	type command = func(context.Context, store.Store, string) error
	for name, c := range map[string]struct {
		before, others []command
		stalled        command
	}{
		"swap":             {stalled: swap, others: []command{swap, undo}},
		"undo":             {before: []command{swap}, stalled: undo, others: []command{undo, swap}},
		"undo and vacuum":  {before: []command{swap}, stalled: undo, others: []command{sweep}},
		"vacuum and cycle": {before: []command{swap}, stalled: sweep, others: []command{undo, swap}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for nth, raced := 1, true; raced; nth++ {
				root := pair(t)
				want, _ := rows(t, root)
				for _, run := range c.before {
					must(t, run(t.Context(), disk, root))
				}
				raced = false
				count := stalling(nth, func() {
					raced = true
					for _, run := range c.others {
						_ = run(t.Context(), disk, root)
					}
				})
				fault := &storetest.Fault{Before: func(call storetest.Call) {
					if call.Changes() {
						count.Before(call)
					}
				}}
				_ = c.stalled(t.Context(), fault.Wrap(disk), root)
				wantRows(t, root, want, nth)
			}
		})
	}
}

func TestASwapThatCannotRemoveAnInputRollsBackAlone(t *testing.T) {
	root := sample(t)
	want, _ := rows(t, root)
	folder := Open(undeletable{disk, []string{"d=1/b.parquet"}}, root, inPlace)
	replacement, err := stage(t.Context(), folder)
	must(t, err)

	outcome, err := folder.Replace(t.Context(), "", replacement)

	must(t, err)
	if len(outcome.Lost) != 1 || !errors.Is(outcome.Failed[0], fs.ErrPermission) {
		t.Errorf("got %+v", outcome)
	}
	wantRows(t, root, want, "after the rollback")
	wantNames(t, root+"/d=1", "a.parquet", "b.parquet", "c.parquet")
	must(t, undo(t.Context(), disk, root))
	wantRows(t, root, want, "after the undo")
	wantNames(t, root+"/d=2", "a.parquet", "b.parquet")
	wantNothingAside(t, root)
}

func TestUndoTakesBackEveryPassOfARunAndNoOther(t *testing.T) {
	root := pair(t)
	pass := func(run, newFile string) {
		write(t, root, newFile)
		folder := Open(disk, root, inPlace)
		replacement, err := stage(t.Context(), folder)
		must(t, err)
		replacement.Run.ID = run
		_, err = folder.Replace(t.Context(), "", replacement)
		must(t, err)
	}
	pass("first", "d=1/c.parquet")
	pass("second", "d=1/d.parquet")
	pass("second", "d=1/a.parquet")
	want, _ := rows(t, root)
	folder := Open(disk, root, Options{})

	second, err := folder.Undo(t.Context(), table.UndoRequest{})
	must(t, err)
	again, err := folder.Undo(t.Context(), table.UndoRequest{})
	must(t, err)
	if len(second.Undone) != 2 || second.FilesRestored != 3 || second.FilesRemoved != 1 || again.Undone != nil {
		t.Fatalf("got %+v, and then %+v", second, again)
	}
	_, earlier, _ := strings.Cut(again.Notes[0], "before it is ")
	first, err := folder.Undo(t.Context(), table.UndoRequest{Compaction: earlier})

	must(t, err)
	wantRows(t, root, want, "with two files that were named a.parquet")
	if _, files := rows(t, root); files != 5 || first.FilesRestored != 3 {
		t.Errorf("got %d files and %+v", files, first)
	}
	wantNothingAside(t, root)
}

func TestUndoRefusesWhatItCannotProve(t *testing.T) {
	touch := func(file string) error { return os.Chtimes(file, time.Time{}, time.Now().Add(time.Hour)) }
	for name, c := range map[string]struct {
		suffix, words string
		change        func(file string) error
	}{
		"removed output":   {".parquet", "changed or removed", os.Remove},
		"rewritten output": {".parquet", "changed or removed", touch},
		"removed input":    {".aside", "vacuumed or changed", os.Remove},
		"removed record":   {".record", "is gone", os.Remove},
		"damaged record":   {".record", "damaged", func(file string) error { return os.Truncate(file, 20) }},
		"link to output": {".parquet", "symbolic link", func(file string) error {
			return os.Symlink(file, filepath.Dir(file)+"/latest.parquet")
		}},
	} {
		root := pair(t)
		must(t, compact(t.Context(), disk, root, inPlace))
		parent := filepath.Dir(root)
		must(t, c.change(parent+"/"+names(t, parent, c.suffix)[0]))
		want, _ := rows(t, root)
		wantRefusal(t, undo(t.Context(), disk, root), c.words)
		wantRows(t, root, want, name)
	}
}

func TestUndoDoesNotPassOverACompactionThatKeptNothing(t *testing.T) {
	root := pair(t)
	must(t, compact(t.Context(), disk, root, inPlace))
	write(t, root, "d=2/a.parquet", "d=2/b.parquet")
	must(t, compact(t.Context(), disk, root, Options{InPlace: true, NoUndo: true}))
	wantRefusal(t, undo(t.Context(), disk, root), "--no-undo")
}

func TestAnInterruptedUndoDoesNotReviveAnOverwrittenPartition(t *testing.T) {
	root := pair(t)
	must(t, compact(t.Context(), disk, root, inPlace))
	fault := &storetest.Fault{Nth: 1, Crash: true, Match: func(c storetest.Call) bool { return c.Op == "Move" }}
	if err := undo(t.Context(), fault.Wrap(disk), root); !errors.Is(err, table.ErrOutcomeUnknown) {
		t.Fatalf("got %v", err)
	}
	must(t, os.RemoveAll(root+"/d=1"))
	write(t, root, "d=1/new.parquet")
	must(t, undo(t.Context(), disk, root))
	wantNames(t, root, "d=1/new.parquet")
}

func TestVacuumCountsFromTheSwapAndTakesOnlyOurFiles(t *testing.T) {
	root := pair(t)
	for _, name := range names(t, root, ".parquet") {
		must(t, os.Chtimes(root+"/"+name, time.Time{}, time.Unix(1, 0)))
	}
	must(t, compact(t.Context(), disk, root, inPlace))
	write(t, root, "d=2/a.parquet", "d=2/b.parquet")
	must(t, compact(t.Context(), disk, root+"/d=2", inPlace))
	theirs := []string{"_desilt/aside/notes.aside", "_desilt/stage/notes.txt", "_old/x.bak", "d=1/x.staged"}
	write(t, root, theirs...)
	write(t, root, stageDir+"/dead.parquet.staged", asideDir+"/."+newID()+"-0-0.aside")
	all := names(t, root, "")

	must(t, vacuumIn(t.Context(), disk, root, 6))
	if got := names(t, root, ""); !slices.Equal(got, all) {
		t.Fatalf("after 6 days, %q are left of %q", got, all)
	}
	must(t, vacuumIn(t.Context(), disk, root, 8))

	left := slices.DeleteFunc(names(t, root, ""), func(name string) bool {
		return strings.HasSuffix(name, ".parquet") || strings.Contains(name, journalDir)
	})
	left = append(left, names(t, siblingOf(root).dir, "")...)
	if !slices.Equal(left, theirs) {
		t.Errorf("after 8 days, %q are left", left)
	}
	_, err := Open(disk, root, Options{}).PlanVacuum(t.Context(), table.VacuumRequest{Retain: new(time.Hour)})
	wantRefusal(t, err, "--allow-short-retention")
}

func TestALinkMadeAfterPlanningStopsItsSwap(t *testing.T) {
	root := pair(t)
	replacement, err := stage(t.Context(), Open(disk, root, inPlace))
	must(t, err)
	must(t, os.Symlink("d=1/a.parquet", root+"/_latest"))
	folder := Open(disk, root, inPlace)
	_, err = folder.Snapshot(t.Context())
	must(t, err)

	outcome, err := folder.Replace(t.Context(), "", replacement)

	must(t, err)
	if !strings.Contains(outcome.Lost[0], "symbolic link") {
		t.Errorf("got %+v", outcome)
	}
	wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet")
}

func TestOnlyTheSoleDeleterRollsBack(t *testing.T) {
	root := sample(t)
	want, _ := rows(t, root)
	crashAt(t, root, "Delete")
	err := compact(t.Context(), undeletable{disk, []string{"d=2/b.parquet"}}, root, inPlace)
	if !errors.Is(err, fs.ErrPermission) || errors.Is(err, failure.ErrConflict) {
		t.Fatalf("got %v", err)
	}
	must(t, compact(t.Context(), disk, root, inPlace))
	wantRows(t, root, want, "once the input could be deleted")
}
