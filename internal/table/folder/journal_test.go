package folder

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/table"
)

// The files in testdata are as a release stored them, and must never be edited.
func golden(t *testing.T, name string) string {
	stored, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return string(stored)
}

// interrupted returns a folder in which a.parquet and b.parquet were being swapped for merged.parquet.
func interrupted(t *testing.T, entry string, more map[string]string) string {
	root := t.TempDir()
	put := func(name, content string) {
		write(t, root, name)
		must(t, os.WriteFile(root+"/"+name, []byte(content), 0o666))
		must(t, os.Chtimes(root+"/"+name, time.Time{}, time.Unix(1, 0)))
	}
	put("d=1/a.parquet", "a\n")
	put("d=1/merged.parquet", "a\nb\n")
	put(journalDir+"/00000000000000000002.json", golden(t, entry))
	for name, content := range more {
		put(name, content)
	}
	return root
}

var goldenRows = []string{"/d=1 a\n", "/d=1 b\n"}

func goldenAside(t *testing.T) map[string]string {
	const id = asideDir + "/.20270101T000000Z-SECOND"
	return map[string]string{
		id + "-0-0.aside": "a\n",
		id + "-0-1.aside": "b\n",
		id + ".record":    golden(t, "record-v1.json"),
	}
}

func TestASwapJournalledInVersion1IsFinished(t *testing.T) {
	root := interrupted(t, "journal-v1.json", map[string]string{"d=1/b.parquet": "b\n"})

	_, err := Open(disk, root, inPlace).Recover(t.Context())

	must(t, err)
	wantRows(t, root, goldenRows, "after recovery")
	wantNames(t, root, "d=1/merged.parquet")
}

func TestAVersion1SwapThatIsStuckOnItsInputsRollsBack(t *testing.T) {
	root := interrupted(t, "journal-v1.json", map[string]string{"d=1/b.parquet": "b\n"})

	_, err := Open(undeletable{disk, []string{"/a.parquet", "/b.parquet"}}, root, inPlace).Recover(t.Context())

	must(t, err)
	wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet")
}

func TestASwapJournalledInVersion2IsFinishedAndUndone(t *testing.T) {
	root := interrupted(t, "journal-v2.json", goldenAside(t))

	_, err := Open(disk, root, inPlace).Recover(t.Context())
	must(t, err)
	wantNames(t, root, "d=1/merged.parquet")
	outcome, err := Open(disk, root, Options{}).Undo(t.Context(), table.UndoRequest{})

	must(t, err)
	wantRows(t, root, goldenRows, "after the undo")
	if !slices.Equal(outcome.Undone, []string{"20270101T000000Z-SECOND"}) || outcome.FilesRestored != 2 {
		t.Errorf("got %+v", outcome)
	}
}

func TestAnUndoJournalledInVersion2IsFinished(t *testing.T) {
	root := interrupted(t, "journal-v2-restoring.json", goldenAside(t))

	_, err := Open(disk, root, inPlace).Recover(t.Context())

	must(t, err)
	wantRows(t, root, goldenRows, "after recovery")
	wantNames(t, root, "d=1/a.parquet", "d=1/b.parquet")
	wantNothingAside(t, root)
}

func TestASwapIsNotFinishedInATableThatItsCatalogForbidsChanging(t *testing.T) {
	root := interrupted(t, "journal-v1.json", map[string]string{"d=1/b.parquet": "b\n"})
	before, _ := rows(t, root)
	managed := inPlace
	managed.Registered = &Registered{Name: "db.t"}
	managed.Registered.Keeper = "Unity Catalog"

	_, err := Open(disk, root, managed).Recover(t.Context())

	wantRefusal(t, err, "managed by Unity Catalog")
	wantRows(t, root, before, "after the refusal")

	_, err = Open(disk, root, inPlace).Recover(t.Context())
	must(t, err)
	_, err = Open(disk, root, managed).Recover(t.Context())
	must(t, err)
}
