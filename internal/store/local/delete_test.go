package local

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestDeletingManyFilesTakesTheirChecksumsAndNoOthers(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	var paths []string
	for n := range deleteBatch + 2 {
		name := fmt.Sprint(n)
		for _, file := range []string{name, checksumName(name)} {
			if err := os.WriteFile(dir+"/"+file, nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		paths = append(paths, dir+"/"+name)
	}

	failed := New().Delete(t.Context(), paths[1:])

	left, _ := os.ReadDir(dir)
	if len(failed) > 0 || len(left) != 2 || left[0].Name() != ".0.crc" {
		t.Errorf("failed on %v, and left %d files", failed, len(left))
	}
}
