package iceberg

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/tabletest"
)

func TestCommitsConform(t *testing.T) {
	tabletest.Conform(t, tabletest.Format{
		Create: func(t *testing.T) string { return newFolderTable(t, "a", "b").name },
		Open: func(s store.Store, location string) table.Table {
			return newTable(location, &catalog.Folder{Store: s, Location: location, Commits: true})
		},
		Commits: func(path string) bool { return strings.HasSuffix(path, ".metadata.json") },
		Writers: []string{"compact", "append", "analyze", "properties", "manifests", "expiry", "undo"},
	})
}

func TestARetryDoesNotCommitAManifestThatWasDeletedMeanwhile(t *testing.T) {
	ours := newFolderTable(t, "a")
	live := setOf(must(filepath.Glob(ours.name + "/metadata/*.avro")))
	sweep := func(func() error) error {
		for _, path := range must(filepath.Glob(ours.name + "/metadata/*.avro")) {
			if !live[path] {
				must(0, os.Remove(path))
			}
		}
		must(0, appendFile(reopen(ours.name), "c", "c"))
		return catalog.ErrStale
	}
	ours.handle = &scripted{ours.handle, []func(func() error) error{sweep}}
	if err := appendFile(ours, "b", "b"); err == nil || !strings.Contains(err.Error(), "deleted before its commit") {
		t.Errorf("got %v", err)
	}
	if _, names := liveFiles(reopen(ours.name)); strings.Join(names, " ") != "a c" {
		t.Errorf("the table holds %v", names)
	}
}
