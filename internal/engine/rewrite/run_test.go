package rewrite

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	library "github.com/parquet-go/parquet-go"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

type testItem struct {
	Name *string `parquet:"name,dict"`
	Tags []int32 `parquet:"tags,list"`
}

type testRow struct {
	ID     int64      `parquet:"id"`
	Secret string     `parquet:"secret,dict"`
	Score  *float64   `parquet:"score"`
	Items  []testItem `parquet:"items,list"`
}

func sameRow(a, b testRow) bool {
	return a.ID == b.ID && a.Secret == b.Secret && reflect.DeepEqual(a.Score, b.Score) &&
		slices.EqualFunc(a.Items, b.Items,
			func(a, b testItem) bool { return reflect.DeepEqual(a.Name, b.Name) && slices.Equal(a.Tags, b.Tags) })
}

func randomRow(random *rand.Rand, id int) testRow {
	row := testRow{ID: int64(id), Secret: fmt.Sprintf("<%d>", id)}
	if random.IntN(3) > 0 {
		row.Score = new(random.Float64())
	}
	for range random.IntN(4) {
		item := testItem{Tags: []int32{1, 2, random.Int32()}[random.IntN(4):]}
		if random.IntN(2) > 0 {
			item.Name = new(fmt.Sprint("name", random.IntN(9)))
		}
		row.Items = append(row.Items, item)
	}
	return row
}

// randomJob has files from another writer, with none, some or all of their rows deleted.
func randomJob(t *testing.T, random *rand.Rand) (job Job, live, dead []testRow) {
	dir := filepath.ToSlash(t.TempDir())
	deleted := map[string]*roaring64.Bitmap{}
	for n := range 5 {
		path := fmt.Sprintf("%s/%d.parquet", dir, n)
		share := []float64{0, 0.05, 0.5, 1}[random.IntN(4)]
		rows := make([]testRow, []int{1, 300, 3000, 15000}[random.IntN(4)])
		deleted[path] = roaring64.New()
		for i := range rows {
			rows[i] = randomRow(random, len(live)+len(dead))
			if random.Float64() < share {
				deleted[path].AddInt(i)
				dead = append(dead, rows[i])
			} else {
				live = append(live, rows[i])
			}
		}
		err := library.WriteFile(path, rows, library.PageBufferSize(100<<random.IntN(12)),
			library.MaxRowsPerRowGroup(1000<<random.IntN(5)))
		info, _ := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		job.Inputs = append(job.Inputs,
			table.File{Path: path, Size: info.Size(), Rows: int64(len(rows)), Deletes: make([]*table.Delete, 1)})
	}
	job.Layout = &table.Layout{}
	job.Dir = dir + "/out"
	job.TargetSize = 64 << (10 + random.IntN(6))
	job.Deleted = func(_ context.Context, in *table.File, _ *parquet.File) (*roaring64.Bitmap, error) {
		return deleted[in.Path], nil
	}
	return job, live, dead
}

func TestDeletedRowsLeaveNoTraceAndTheRestAreUnchanged(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			job, want, dead := randomJob(t, rand.New(rand.NewPCG(seed, 0)))
			if seed%3 == 0 {
				job.Order = table.Order{Curve: table.Linear, Keys: []table.SortKey{{Path: []string{"id"}, Descending: true}}}
				slices.Reverse(want)
			}

			// The least memory makes the larger inputs be read in ranges.
			result, err := New(Options{Store: local.New(), Memory: 1}).Run(t.Context(), job)

			if err != nil || result.Rows != int64(len(want)) {
				t.Fatalf("got %d rows of %d, and %v", result.Rows, len(want), err)
			}
			var got []testRow
			for _, file := range result.Added {
				rows, err := library.ReadFile[testRow](file.Path)
				got = append(got, rows...)
				if err != nil {
					t.Fatal(err)
				}
				if content, _ := os.ReadFile(file.Path); len(dead) > 0 &&
					bytes.Contains(content, []byte(dead[len(dead)-1].Secret)) {
					t.Errorf("%s still holds a deleted value", file.Path)
				}
			}
			if !slices.EqualFunc(got, want, sameRow) {
				t.Errorf("the %d rows written are not the %d expected", len(got), len(want))
			}
		})
	}
}
