package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// wantOnlyData fails on a file that would stop Polars from scanning the folder.
func wantOnlyData(t *testing.T, root string) {
	t.Helper()
	files, err := store.ListAll(t.Context(), disk, root, store.ListOptions{Recursive: true})
	must(t, err)
	for _, file := range files {
		if file.Size > 0 && !strings.HasSuffix(file.Path, ".parquet") {
			t.Fatalf("%s is neither data nor empty", file.Path)
		}
	}
}

func TestFilesAreSetAsideBesideTheTableHoweverItIsNamed(t *testing.T) {
	for _, partition := range []string{"", "/d=1"} {
		root := pair(t)
		link := t.TempDir() + "/link"
		must(t, os.Symlink(root, link))

		must(t, compact(t.Context(), disk, link+partition, inPlace))

		wantOnlyData(t, root)
		if aside := names(t, filepath.Dir(root)+"/.t.desilt", ".aside"); len(aside) != 2 {
			t.Fatalf("the sibling holds %q", aside)
		}
		must(t, undo(t.Context(), disk, root+partition))
		wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet")
		wantNothingAside(t, root)
	}
}

func TestWithoutASiblingFilesAreSetAsideInside(t *testing.T) {
	root := pair(t)
	must(t, os.Symlink(t.TempDir(), siblingOf(root).dir))
	folder := Open(disk, root, inPlace)
	replacement, err := stage(t.Context(), folder)
	must(t, err)

	_, err = folder.Replace(t.Context(), "", replacement)
	must(t, err)
	notes, err := folder.Finish(t.Context(), false)

	must(t, err)
	if len(notes) != 1 || !strings.Contains(notes[0], "is not a folder") || len(names(t, root, ".aside")) != 2 {
		t.Fatalf("got %q and %q", notes, names(t, root, ""))
	}
	must(t, undo(t.Context(), disk, root))
	wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet")
}

func TestTheSiblingOfATeamsFolderPassesOnItsGroup(t *testing.T) {
	root := pair(t)
	must(t, os.Chmod(root, 0o770|os.ModeSetgid))

	must(t, compact(t.Context(), disk, root, inPlace))

	info, err := os.Stat(siblingOf(root).dir)
	must(t, err)
	if want := 0o770 | os.ModeSetgid | os.ModeDir; info.Mode() != want {
		t.Errorf("the sibling has the mode %v, want %v", info.Mode(), want)
	}
}

func TestAMovedFolderIsUndoneOnlyWithItsSibling(t *testing.T) {
	root := pair(t)
	must(t, compact(t.Context(), disk, root, inPlace))
	moved := root + "2"
	must(t, os.Rename(root, moved))

	wantRefusal(t, undo(t.Context(), disk, moved), "moved without them")
	must(t, os.Rename(siblingOf(root).dir, siblingOf(moved).dir))
	must(t, undo(t.Context(), disk, moved))

	wantNames(t, moved, "d=1/a.parquet", "d=1/b.parquet")
}

func TestVacuumFindsWhatADeletedFolderSetAside(t *testing.T) {
	for _, deleted := range []string{"", "/d=1", "/2024"} {
		root := pair(t)
		write(t, root, "2024/a.parquet", "2024/b.parquet")
		must(t, compact(t.Context(), disk, root+deleted, inPlace))
		must(t, os.RemoveAll(root+deleted))
		write(t, root, "d=2/new.parquet")
		parent := filepath.Dir(root)

		must(t, vacuumIn(t.Context(), disk, root, 6))
		if len(names(t, parent, ".aside")) == 0 {
			t.Errorf("%q: the files went early", deleted)
		}
		must(t, vacuumIn(t.Context(), disk, root, 8))

		for _, name := range names(t, parent, "") {
			if !strings.HasSuffix(name, ".parquet") {
				t.Errorf("%q: %s is left", deleted, name)
			}
		}
	}
}

func TestUndoRefusesIfAnOutputChangedBetweenTwoPasses(t *testing.T) {
	root := pair(t)
	pass := func() {
		folder := Open(disk, root, inPlace)
		replacement, err := stage(t.Context(), folder)
		must(t, err)
		replacement.Run = table.Run{ID: "run"}
		_, err = folder.Replace(t.Context(), "", replacement)
		must(t, err)
	}
	pass()
	write(t, root, names(t, root, ".parquet")[0], "d=1/c.parquet")
	pass()
	want, _ := rows(t, root)

	wantRefusal(t, undo(t.Context(), disk, root), "was changed")

	wantRows(t, root, want, "after the refusal")
}
