package compact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"github.com/desilt/desilt/internal/store/local"
)

// storedPlan reads a plan of testdata/deletes, and points it at a copy of the files there.
// Spark wrote those. Each plan is as it was stored when its version was the newest. Never edit them.
func storedPlan(t *testing.T, name string, version int) *PlanFile {
	root := filepath.ToSlash(t.TempDir())
	if err := os.CopyFS(root, os.DirFS("testdata/deletes")); err != nil {
		t.Fatal(err)
	}
	// Targets stay, since position deletes name their data files as they were.
	moved := strings.NewReplacer(`"path":"/tmp/lake/db`, `"path":"`+root, `"dir":"/tmp/lake/db`, `"dir":"`+root)
	text := string(golden(t, "deletes/"+name+".jsonl"))
	file, err := ReadPlan(strings.NewReader(moved.Replace(text)), nil)
	if err != nil || file.Version != version {
		t.Fatalf("%s reads as %+v: %v", name, file, err)
	}
	return file
}

func TestAPlanOfEachVersionKeepsTheRowsThatSparkRead(t *testing.T) {
	type row struct {
		ID int64 `parquet:"id,optional"`
	}
	want := []int64{0, 1, 3, 5, 6, 7, 8, 9, 11, 12, 14, 15}
	versions := map[string]int{"plan-v3-positions": 3}
	for version := firstPlanVersion; version <= planVersion; version++ {
		versions[fmt.Sprint("plan-v", version)] = version
	}
	for name, version := range versions {
		var got []int64
		for a := range runTasks(t.Context(), local.New(), &storedPlan(t, name, version).Plan, Options{}) {
			if a.err != nil {
				t.Fatalf("%s: %v", name, a.err)
			}
			for _, file := range a.Added {
				rows, err := peer.ReadFile[row](file.Path)
				if err != nil {
					t.Fatal(err)
				}
				for _, r := range rows {
					got = append(got, r.ID)
				}
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s leaves the rows %v", name, got)
		}
	}
}
