package folder

import (
	"os"
	"testing"
	"time"
)

// The entry in testdata is as a release stored it, and must never be edited.
func TestASwapJournalledInVersion1IsFinished(t *testing.T) {
	stored, err := os.ReadFile("testdata/journal-v1.json")
	must(t, err)
	root := t.TempDir()
	for name, content := range map[string]string{
		"d=1/a.parquet": "a\n", "d=1/b.parquet": "b\n", "d=1/merged.parquet": "a\nb\n",
		journalDir + "/00000000000000000002.json": string(stored),
	} {
		write(t, root, name)
		must(t, os.WriteFile(root+"/"+name, []byte(content), 0o666))
		must(t, os.Chtimes(root+"/"+name, time.Time{}, time.Unix(1, 0)))
	}

	_, err = Open(disk, root, inPlace).Recover(t.Context())

	must(t, err)
	wantRows(t, root, []string{"/d=1 a\n", "/d=1 b\n"}, "after recovery")
	if _, err := os.Stat(root + "/d=1/merged.parquet"); err != nil {
		t.Error(err)
	}
}
