package iceberg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// deleteOnlyRow commits a position delete for a data file with one row, as another writer.
func deleteOnlyRow(location, name string) {
	ctx := context.Background()
	build := func(s *snapshot, d *draft) (*metadata.Change, bool, error) {
		path := location + "/data/" + name
		c := newCensus()
		c.wanted[path] = true
		must(0, c.take(ctx, s))
		data := c.found[path][0]
		file := must(s.newDeleteFile(data.Path, data.Partition, roaring64.BitmapOf(0)))
		must(0, store.WriteAll(ctx, s.store, store.LocalPath(file.Path), file.content))
		fresh := must(d.addFiles(ctx, s, []manifest.Entry{file.Entry}))
		next, err := d.snapshot(ctx, s, slices.Concat(fresh, c.manifests), map[string]string{"operation": "delete"})
		return &metadata.Change{Snapshot: next}, true, err
	}
	must(commit(ctx, reopen(location).refresh, table.Compact, build))
}

// deletedPositions spells the number of rows in each live file, and its deleted positions.
func deletedPositions(location string) string {
	files, _ := liveFiles(reopen(location))
	var spelled []string
	for _, file := range files {
		positions := must(deletes.NewResolver(local.New(), nil).ByPosition(context.Background(), &file, file.Rows))
		spelled = append(spelled, fmt.Sprint(file.Rows, positions.ToArray()))
	}
	slices.Sort(spelled)
	return strings.Join(spelled, " ")
}

func TestDeletesAreCarriedAcrossALostRaceAndUndone(t *testing.T) {
	ours := newFolderTable(t, "a", "b", "c")
	base := must(ours.Snapshot(t.Context())).Info().Version
	files, _ := liveFiles(ours)
	slices.SortFunc(files, func(a, b table.File) int { return strings.Compare(a.Path, b.Path) })
	rewrite := table.Rewrite{
		Partition: files[0].Partition.Key,
		Removed:   files,
		Added:     []table.NewFile{emptyFile(ours, "x", 3)},
		Sources:   []table.Source{{Rows: 1}, {Rows: 1}, {Rows: 1}},
	}
	deleteOnlyRow(ours.name, "c")
	race := func(func() error) error {
		deleteOnlyRow(ours.name, "a")
		return catalog.ErrStale
	}
	ours.handle = &scripted{ours.handle, []func(func() error) error{race}}
	replacement := table.Replacement{Rewrites: []table.Rewrite{rewrite}, Run: table.Run{ID: "run", Start: base}}

	outcome := must(ours.Replace(t.Context(), base, replacement))

	if got := deletedPositions(ours.name); got != "3 [0 2]" || outcome.RowsCarried != 2 {
		t.Errorf("got %s and %+v", got, outcome)
	}
	// They are four data files, the rival's two delete files, and that of the attempt that landed.
	if stored := must(os.ReadDir(filepath.Join(ours.name, "data"))); len(stored) != 7 {
		t.Errorf("the data folder holds %v", stored)
	}
	must(reopen(ours.name).Undo(t.Context(), table.UndoRequest{}))
	c := newCensus()
	must(0, c.take(t.Context(), must(reopen(ours.name).refresh(t.Context()))))
	if got := deletedPositions(ours.name); got != "1 [0] 1 [0] 1 []" || len(c.deletes) != 2 {
		t.Errorf("the undo left %s, and %d delete files", got, len(c.deletes))
	}
}
