package rewrite

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// uniqueRow has values that no dictionary helps with, so their pages are candidates for copying.
type uniqueRow struct {
	Number int64   `parquet:"number,plain"`
	Token  *string `parquet:"token,plain"`
	Rising int64   `parquet:"rising,delta"`
}

func TestPagesCutByBatchesRowGroupsAndDeletesKeepTheirRows(t *testing.T) {
	codecs := []compress.Codec{&library.Snappy, &library.Zstd, &library.Gzip}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		dir := filepath.ToSlash(t.TempDir())
		job := Job{Layout: &table.Layout{}, Dir: dir + "/out", MaxRows: 5000 + random.Int64N(40_000)}
		deleted := map[string]*roaring64.Bitmap{}
		var want []uniqueRow
		for n := range 3 {
			path := fmt.Sprintf("%s/%d.parquet", dir, n)
			deleted[path] = roaring64.New()
			rows := make([]uniqueRow, 20_000)
			for i := range rows {
				rows[i] = uniqueRow{Number: random.Int64(), Rising: int64(len(want))<<30 + random.Int64N(1<<30)}
				if random.IntN(9) > 0 {
					rows[i].Token = new(fmt.Sprint(random.Uint64()))
				}
				if random.IntN(10_000) == 0 {
					deleted[path].AddInt(i)
				} else {
					want = append(want, rows[i])
				}
			}
			err := library.WriteFile(path, rows, library.Compression(codecs[seed%3]),
				library.DataPageVersion(1+random.IntN(2)), library.PageBufferSize(40_000+random.IntN(100_000)))
			if err != nil {
				t.Fatal(err)
			}
			info, _ := os.Stat(path)
			input := table.File{Path: path, Size: info.Size(), Rows: -1, Deletes: make([]*table.Delete, 1)}
			job.Inputs = append(job.Inputs, input)
		}
		job.Deleted = func(_ context.Context, in *table.File, _ *parquet.File) (*roaring64.Bitmap, error) {
			return deleted[in.Path], nil
		}

		// The least memory makes batches smaller than the files, which are read in ranges.
		engine := New(Options{Store: local.New(), Memory: 1})
		if seed%4 == 0 {
			// With cores to spare beside a long job, pages are decompressed ahead.
			engine = New(Options{Store: local.New()})
			engine.cores = 16
			engine.longJobs <- struct{}{}
		}
		result, err := engine.Run(t.Context(), job)

		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var got []uniqueRow
		for _, file := range result.Added {
			rows, err := library.ReadFile[uniqueRow](file.Path)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			got = append(got, rows...)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: the %d rows written are not the %d expected", seed, len(got), len(want))
		}
	}
}
