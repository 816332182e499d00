package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

// eachFault calls run with a fault at each call in turn. A read has no effect, so it only fails before.
func eachFault(t *testing.T, run func(t *testing.T, fault *storetest.Fault)) {
	for _, way := range []string{"before", "after", "crash"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			for nth, fired := 1, true; fired; nth++ {
				fault := &storetest.Fault{Nth: nth, After: way != "before", Crash: way == "crash"}
				if way != "before" {
					fault.Match = storetest.Call.Changes
				}
				run(t, fault)
				_, fired = fault.Fired()
				if !fired && nth < 4 {
					t.Fatalf("a run made only %d calls", nth)
				}
			}
		})
	}
}

func TestEveryFaultInASwapIsRecovered(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		root := sample(t)
		want, _ := rows(t, root)
		err := compact(t.Context(), fault.Wrap(disk), root, inPlace)
		call, _ := fault.Fired()
		got, _ := rows(t, root)
		if errors.Is(err, table.ErrOutcomeUnknown) {
			got = slices.Compact(got)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v gave %v, and the rows %q", call, err, got)
		}
		must(t, compact(t.Context(), disk, root, inPlace))
		wantRows(t, root, want, call)
		wantOnlyData(t, root)
		if _, files := rows(t, root); files != 3 {
			t.Fatalf("%+v: %d files remain", call, files)
		}
	})
}

func TestRecoveryCanBeKilledToo(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"Move", "Delete"} {
		for nth, fired := 1, true; fired; nth++ {
			root := sample(t)
			want, _ := rows(t, root)
			crashAt(t, root, phase)
			fault := &storetest.Fault{Nth: nth, After: true, Crash: true, Match: storetest.Call.Changes}
			_ = compact(t.Context(), fault.Wrap(disk), root, inPlace)
			_, fired = fault.Fired()
			must(t, compact(t.Context(), disk, root, inPlace))
			wantRows(t, root, want, nth)
		}
	}
}

func TestEveryFaultInACopyIsRecovered(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, fault *storetest.Fault) {
		root := sample(t)
		options := Options{Out: t.TempDir() + "/copy"}
		want, _ := rows(t, root)
		if compact(t.Context(), fault.Wrap(disk), root, options) != nil {
			if err := compact(t.Context(), disk, root, options); err != nil {
				wantRefusal(t, err, "already holds") // The first run got far enough.
			}
		}
		call, _ := fault.Fired()
		wantRows(t, options.Out, want, call)
		wantRows(t, root, want, call)
		if _, err := os.Stat(root + "/_desilt"); err == nil {
			t.Fatal("the source was written to")
		}
	})
}

// crashAt kills a run after its first Move or Delete of a data file.
func crashAt(t *testing.T, root, op string) {
	fault := &storetest.Fault{Nth: 1, After: true, Crash: true, Match: func(c storetest.Call) bool {
		return c.Op == op && strings.Contains(c.Path, ".parquet")
	}}
	if err := compact(t.Context(), fault.Wrap(disk), root, inPlace); !errors.Is(err, table.ErrOutcomeUnknown) {
		t.Fatalf("got %v", err)
	}
}

// stalling runs the other function while the first run waits before its nth call.
func stalling(nth int, other func()) *storetest.Fault {
	var mu sync.Mutex
	return &storetest.Fault{Before: func(storetest.Call) {
		mu.Lock()
		defer mu.Unlock()
		nth--
		if nth == 0 {
			other()
		}
	}}
}

func TestASecondRunAtAnyMomentDoesNoHarm(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"", ""}, {"", "/d=1"}, {"/d=1", ""}} {
		t.Run(fmt.Sprint(pair), func(t *testing.T) {
			t.Parallel()
			for nth, raced := 1, true; raced; nth++ {
				root := sample(t)
				want, _ := rows(t, root)
				raced = false
				fault := stalling(nth, func() {
					raced = true
					_ = compact(t.Context(), disk, root+pair[1], inPlace)
				})
				_ = compact(t.Context(), fault.Wrap(disk), root+pair[0], inPlace)
				wantRows(t, root, want, nth)
			}
		})
	}
}

func TestRunsAndAppendsAllAtOnce(t *testing.T) {
	root := sample(t)
	mirror := t.TempDir()
	must(t, os.CopyFS(mirror, os.DirFS(root)))
	for round := range 30 {
		var runs sync.WaitGroup
		for _, dir := range []string{"", "", "", "/d=1"} {
			runs.Go(func() { _ = compact(t.Context(), disk, root+dir, inPlace) })
		}
		name := fmt.Sprintf("/d=%d/%d.parquet", 1+round%2, round)
		write(t, mirror, name)
		must(t, os.Link(mirror+name, root+name))
		runs.Wait()
		want, _ := rows(t, mirror)
		wantRows(t, root, want, round)
	}
}

func TestAnOverwrittenInputCostsOnlyItsOwnSwap(t *testing.T) {
	for _, op := range []string{"CreateIfAbsent", "Move"} {
		root := sample(t)
		var want []string
		overwrite := sync.OnceFunc(func() {
			must(t, os.WriteFile(root+"/d=1/a.parquet", []byte("a new row in the same file\n"), 0o666))
			want, _ = rows(t, root)
		})
		fault := &storetest.Fault{Before: func(c storetest.Call) {
			if c.Op == op {
				overwrite()
			}
		}}
		if err := compact(t.Context(), fault.Wrap(disk), root, inPlace); !errors.Is(err, failure.ErrConflict) {
			t.Fatalf("got %v", err)
		}
		wantRows(t, root, want, op)
		if _, files := rows(t, root); files != 5 {
			t.Errorf("%d files, want d=2 compacted", files)
		}
	}
}

func TestRecoveryDoesNotReviveAnOverwrittenPartition(t *testing.T) {
	for _, phase := range []string{"Move", "Delete"} {
		root := sample(t)
		crashAt(t, root, phase)
		must(t, errors.Join(os.RemoveAll(root+"/d=1"), os.RemoveAll(root+"/d=2")))
		write(t, root, "d=1/a.parquet", "d=2/b.parquet")
		want, _ := rows(t, root)
		must(t, compact(t.Context(), disk, root, inPlace))
		wantRows(t, root, want, phase)
	}
}

func TestAnOpenSwapIsNeitherCountedNorCopiedTwice(t *testing.T) {
	for _, phase := range []string{"Move", "Delete"} {
		root := sample(t)
		out := t.TempDir()
		want, _ := rows(t, root)
		crashAt(t, root, phase)
		must(t, compact(t.Context(), disk, root, Options{Out: out}))
		wantRows(t, out, want, phase)
		wantRefusal(t, compact(t.Context(), disk, root+"/d=1", inPlace), "unfinished")
		wantRefusal(t, compact(t.Context(), disk, filepath.Dir(root), inPlace), "unfinished")
	}
}

func TestRecoveryKeepsAnInputThatChanged(t *testing.T) {
	root := sample(t)
	crashAt(t, root, "Delete")
	must(t, os.WriteFile(root+"/d=2/b.parquet", []byte("newer rows than were compacted\n"), 0o666))
	want, _ := rows(t, root)
	wantRefusal(t, compact(t.Context(), disk, root, inPlace), "d=2/b.parquet")
	wantRows(t, root, want, "after the refusal")
}

func TestCommittingOneResultTwiceChangesNothing(t *testing.T) {
	root := sample(t)
	want, _ := rows(t, root)
	replacement, err := stage(t.Context(), Open(disk, root, inPlace))
	must(t, err)
	for attempt := range 2 {
		if _, err := Open(disk, root, inPlace).Replace(t.Context(), "", replacement); (err != nil) != (attempt == 1) {
			t.Fatalf("attempt %d gave %v", attempt, err)
		}
		wantRows(t, root, want, attempt)
	}
}

func TestAJournalThatCannotBeTrustedIsRefused(t *testing.T) {
	for journal, words := range map[string]string{
		`{"version":3,"phase":"idle"}`: "upgrade",
		`{"version":1,"pha`:            "damaged",
		`{"version":1,"phase":"deleting","swaps":[{"dir":"..","inputs":[{"name":"x"}]}]}`: "damaged",
	} {
		root := sample(t)
		entry := journalDir + "/00000000000000000007.json"
		write(t, root, entry)
		must(t, os.WriteFile(root+"/"+entry, []byte(journal), 0o666))
		wantRefusal(t, compact(t.Context(), disk, root, inPlace), words)
	}
}
