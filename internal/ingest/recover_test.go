package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/storetest"
)

// overwrite puts another writer's commit in the place of the newest.
func overwrite(dir string) {
	commits := must(filepath.Glob(dir + "/table/_delta_log/*.json"))
	must(0, os.WriteFile(commits[len(commits)-1], []byte(`{"commitInfo":{"operation":"WRITE"}}`+"\n"), 0o666))
}

func TestTheNextRunLoadsWhatAnOverwrittenCommitHad(t *testing.T) {
	dir := landing(t)
	for id := range 3 {
		must(load(t, dir, fmt.Sprintf("/source/%d.json", id), new(storetest.Fault)))
		if id > 0 {
			overwrite(dir)
			must(load(t, dir, fmt.Sprintf("/source/%d.json", id), new(storetest.Fault)))
		}
	}
	expectEachRowOnce(t, dir, "after two overwrites")
}

func TestARunLoadsAgainWhatItsOwnEarlierCommitLost(t *testing.T) {
	dir := landing(t)
	must(load(t, dir, "/source/0.json", new(storetest.Fault)))
	for id := 1; id <= 2; id++ { // Too large to share a batch.
		must(0, os.WriteFile(fmt.Sprintf("%s/source/%d.json", dir, id), fmt.Appendf(nil, `{"id":    %d}`, id), 0o666))
	}
	outputs := 0
	result := must(load(t, dir, "/source", &storetest.Fault{Before: func(call storetest.Call) {
		if call.Op == "Create" && strings.HasSuffix(call.Path, ".parquet") {
			outputs++
			if outputs == 2 {
				overwrite(dir)
			}
		}
	}}))
	expectEachRowOnce(t, dir, "after an overwrite")
	if len(result.Warnings) != 1 {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}

func TestAPanicWhileReadingFailsTheRunAndLosesNothing(t *testing.T) {
	dir := landing(t)
	_, err := load(t, dir, "/source", &storetest.Fault{Before: func(call storetest.Call) {
		if strings.HasSuffix(call.Path, "/source/2.json") {
			panic("a bug")
		}
	}})
	if err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Fatalf("got %v", err)
	}
	must(load(t, dir, "/source", new(storetest.Fault)))
	expectEachRowOnce(t, dir, "after a panic")
}
