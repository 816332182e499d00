package compact

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/demo"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table/delta"
)

// race compacts a table while another writer deletes one file of the first
// partition ahead of each of the first calls of an operation.
func race(t *testing.T, op string, times int, vacuums bool) (result *Result, stored int, err error) {
	const commits = 10
	dir := filepath.ToSlash(t.TempDir())
	if err := demo.Build(t.Context(), dir, commits); err != nil {
		t.Fatal(err)
	}
	deleted := 0
	var mu sync.Mutex
	fault := &storetest.Fault{Before: func(call storetest.Call) {
		mu.Lock()
		defer mu.Unlock()
		if call.Op != op || deleted == times || op == "ReadAt" && filepath.Ext(call.Path) != ".parquet" {
			return
		}
		victim := fmt.Sprintf("region=eu/part-%05d.snappy.parquet", commits-1-deleted)
		log, _ := filepath.Glob(dir + "/_delta_log/0*.json")
		entry := fmt.Appendf(nil, `{"remove":{"path":%q,"deletionTimestamp":1,"dataChange":true}}`+"\n", victim)
		err := os.WriteFile(fmt.Sprintf("%s/_delta_log/%020d.json", dir, len(log)), entry, 0o600)
		deleted++
		if vacuums && err == nil {
			err = os.Remove(dir + "/" + victim)
		}
		if err != nil {
			t.Error(err)
		}
	}}
	result, err = Run(t.Context(), delta.Open(fault.Wrap(local.New()), dir, delta.Options{}), Request{}, Options{})
	files, _ := filepath.Glob(dir + "/region=*/*")
	return result, len(files), err
}

func TestALostTaskIsPlannedAgain(t *testing.T) {
	result, stored, err := race(t, "CreateIfAbsent", 1, false)
	if err != nil || result.Commits != 2 || result.FilesRemoved != 19 || result.Rows != 1900 || stored != 22 {
		t.Errorf("got %+v, %d stored files, %v", result, stored, err)
	}
}

func TestAnInputThatWasDeletedAndVacuumedIsNoFailure(t *testing.T) {
	result, stored, err := race(t, "ReadAt", 1, true)
	if err != nil || result.FilesRemoved != 19 || result.Rows != 1900 || stored != 21 {
		t.Errorf("got %+v, %d stored files, %v", result, stored, err)
	}
}

func TestARunThatKeepsLosingReportsItAndCleansUp(t *testing.T) {
	result, stored, err := race(t, "Close", maxPasses+1, false)
	if !errors.Is(err, failure.ErrPartial) || !errors.Is(err, failure.ErrConflict) || result.TasksLost != 1 ||
		result.Rows != 1000 ||
		stored != 21 {
		t.Errorf("got %+v, %d stored files, %v", result, stored, err)
	}
}
