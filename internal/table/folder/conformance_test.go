package folder

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/tabletest"
)

func TestCommitsConform(t *testing.T) {
	tabletest.Conform(t, tabletest.Format{
		Create: func(t *testing.T) string {
			root := t.TempDir() + "/t"
			write(t, root, "a.parquet", "b.parquet")
			return root
		},
		Open:    func(s store.Store, location string) table.Table { return Open(s, location, inPlace) },
		Commits: func(path string) bool { return strings.HasSuffix(path, ".parquet") },
		OldFile: func(path string) string {
			aside, _ := filepath.Glob(siblingOf(filepath.Dir(path)).aside + "/*.aside")
			return aside[0]
		},
		Suffix:  stagedSuffix,
		Writers: []string{"compact", "undo"},
	})
}
