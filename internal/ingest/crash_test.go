package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/text/encoding"

	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/ingest"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// landing returns a folder whose source has a file for each of the ids 0 to 2.
func landing(t *testing.T) string {
	dir := filepath.ToSlash(must(filepath.EvalSymlinks(t.TempDir())))
	must(0, os.Mkdir(dir+"/source", 0o777))
	for id := range 3 {
		must(0, os.WriteFile(fmt.Sprintf("%s/source/%d.json", dir, id), fmt.Appendf(nil, `{"id":%d}`, id), 0o666))
	}
	return dir
}

// load ingests two files to a commit, with every store call going through the fault.
func load(t *testing.T, dir, source string, fault *storetest.Fault) (*ingest.Result, error) {
	target, err := lake.OpenOrCreate(t.Context(), dir+"/table", lake.Options{Wrap: fault.Wrap})
	if err != nil {
		return nil, err
	}
	return ingest.Run(t.Context(), target, ingest.Options{
		Source:   ingest.Place{Store: fault.Wrap(local.New()), Location: dir + source},
		Rejects:  ingest.Place{Store: local.New(), Location: dir + "/rejects"},
		Encoding: encoding.Nop, BatchSize: 16, Memory: 64 << 20,
	})
}

func expectEachRowOnce(t *testing.T, dir, context string) {
	t.Helper()
	var ids []byte
	projection := parquet.NewProjection([]schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Int, Bits: 64}}},
		false)
	snapshot := must(must(lake.Open(t.Context(), dir+"/table", lake.Options{})).Snapshot(t.Context()))
	must(0, snapshot.Files(t.Context(), table.Scan{}, func(f *table.File) error {
		file := must(parquet.FromBytes(f.Path, must(store.ReadAll(t.Context(), local.New(), f.Path))))
		var values column.Buffer
		err := must(projection.Cursor(file, 0, 0)).Read(t.Context(), int(file.Rows), &values)
		for i := range values.Present() {
			ids = append(ids, values.Value(i)[0])
		}
		return err
	}))
	slices.Sort(ids)
	if !slices.Equal(ids, []byte{0, 1, 2}) {
		t.Fatalf("%s: the table has %v", context, ids)
	}
}

func TestAFailureOfAnyCallLosesAndDoublesNothing(t *testing.T) {
	for _, mode := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
		for nth := 1; ; nth++ {
			dir := landing(t)
			fault := &storetest.Fault{Nth: nth, After: mode[0], Crash: mode[1]}
			if fault.After {
				fault.Match = storetest.Call.Changes
			}
			_, err := load(t, dir, "/source", fault)
			call, fired := fault.Fired()
			if err != nil {
				must(load(t, dir, "/source", new(storetest.Fault)))
			}
			expectEachRowOnce(t, dir, fmt.Sprint(mode, call))
			if !fired {
				must(0, err)
				break
			}
		}
	}
}

func TestARivalMayRunBeforeAnyChange(t *testing.T) {
	for _, rival := range []string{"/source", "/source/1.json", "/source/2.json"} {
		for nth, raced := 1, true; raced; nth++ {
			dir := landing(t)
			calls := 0
			raced = false
			must(load(t, dir, "/source", &storetest.Fault{Before: func(call storetest.Call) {
				if call.Changes() {
					calls++
					if calls == nth {
						raced = true
						must(load(t, dir, rival, new(storetest.Fault)))
					}
				}
			}}))
			expectEachRowOnce(t, dir, fmt.Sprint(rival, nth))
		}
	}
}
