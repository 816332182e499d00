package rewrite

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

var idField = schema.Field{Name: "id", Required: true, Type: schema.Type{Kind: schema.Int, Bits: 64}}

func succeeded(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeIDs writes consecutive ids. Files whose second columns differ in kind cannot be merged.
func writeIDs(t *testing.T, path string, first, rows int, second schema.Kind) table.File {
	values := &column.Values{Width: 8}
	for id := range rows {
		values.Append(binary.LittleEndian.AppendUint64(nil, uint64(first+id)))
	}
	other := schema.Field{Name: "other", Required: true, Type: schema.Type{Kind: second, Bits: 64}}
	var content bytes.Buffer
	w, err := writer.New(&content, writer.Options{Fields: []schema.Field{idField, other}})
	succeeded(t, err)
	succeeded(t, w.Write([]*column.Vector{{Entries: rows, Values: values}, {Entries: rows, Values: values}}, rows))
	_, err = w.Close()
	succeeded(t, err)
	succeeded(t, os.WriteFile(path, content.Bytes(), 0o600))
	return table.File{Path: path, Size: int64(content.Len()), Rows: int64(rows)}
}

func liveIDs(t *testing.T, output table.NewFile, deleted *roaring64.Bitmap) (ids []uint64) {
	file, err := parquet.Open(t.Context(), local.New(), output.Path, output.Size)
	succeeded(t, err)
	defer file.Close()
	projection := parquet.NewProjection([]schema.Field{idField}, false)
	var position uint64
	for group := range file.RowGroups {
		cursor, err := projection.Cursor(file, group, 0)
		succeeded(t, err)
		var buffer column.Buffer
		buffer.Reset(8, 0, 0)
		rows := int(file.RowGroups[group].Rows)
		succeeded(t, cursor.Read(t.Context(), rows, &buffer))
		cursor.Close()
		for row := range rows {
			if !deleted.Contains(position) {
				ids = append(ids, binary.LittleEndian.Uint64(buffer.Values.At(row)))
			}
			position++
		}
	}
	return ids
}

func inline(t *testing.T, positions *roaring64.Bitmap) []*table.Delete {
	if positions.IsEmpty() {
		return nil
	}
	frame, err := deletes.EncodeVector(positions)
	succeeded(t, err)
	rows := int64(positions.GetCardinality())
	return []*table.Delete{{Kind: table.DeletionVector, Inline: frame[4 : len(frame)-4], Rows: rows}}
}

func somePositions(random *rand.Rand, rows int) *roaring64.Bitmap {
	share := []float64{0, 0, 0.02, 0.3, 0.9}[random.IntN(5)]
	positions := roaring64.New()
	for position := range rows {
		if random.Float64() < share {
			positions.AddInt(position)
		}
	}
	return positions
}

func TestDeletesThatLandDuringARewriteDeleteTheSameRowsOfItsOutputs(t *testing.T) {
	var regrouped, cut int
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			dir := filepath.ToSlash(t.TempDir())
			job := Job{Layout: &table.Layout{}, Dir: dir, MaxRows: int64(100 << random.IntN(8))}
			job.Deleted = deletes.NewResolver(local.New(), job.Layout).Deleted
			changeOf := map[string]deletes.Change{}
			var want []uint64
			for n := range 2 + random.IntN(8) {
				first := n << 20
				rows := 1 + random.IntN(1<<random.IntN(12))
				kind := []schema.Kind{schema.Int, schema.Int, schema.Float}[random.IntN(3)]
				input := writeIDs(t, fmt.Sprintf("%s/in-%d.parquet", dir, n), first, rows, kind)
				deleted := somePositions(random, rows)
				input.Deletes = inline(t, deleted)
				job.Inputs = append(job.Inputs, input)
				if later := somePositions(random, rows); !later.IsEmpty() {
					deleted.Or(later)
					changeOf[input.Path] = deletes.Change{Deletes: inline(t, deleted)}
				}
				for position := range uint64(rows) {
					if !deleted.Contains(position) {
						want = append(want, uint64(first)+position)
					}
				}
			}

			result, err := New(Options{Store: local.New()}).Run(t.Context(), job)
			succeeded(t, err)
			rewrite := &table.Rewrite{Removed: result.Removed, Added: result.Added, Sources: result.Sources}
			changes := map[int]deletes.Change{}
			for i, input := range result.Removed {
				if change, changed := changeOf[input.Path]; changed {
					changes[i] = change
				}
			}
			all := map[*table.Rewrite]map[int]deletes.Change{rewrite: changes}
			carried, err := deletes.NewCarrier(local.New()).Carry(t.Context(), all)
			succeeded(t, err)
			succeeded(t, carried[rewrite].Lost)

			var got []uint64
			for i, output := range result.Added {
				got = append(got, liveIDs(t, output, carried[rewrite].Deleted[i])...)
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("got %d rows, which are not the %d wanted", len(got), len(want))
			}
			if !slices.EqualFunc(result.Removed, job.Inputs, func(a, b table.File) bool { return a.Path == b.Path }) {
				regrouped++
			}
			if len(result.Added) > 2 {
				cut++
			}
		})
	}
	if regrouped == 0 || cut == 0 {
		t.Errorf("%d jobs regrouped their inputs and %d cut their outputs; the seeds must cover both", regrouped, cut)
	}
}

func TestASortedRewriteDoesNotSayWhereItsRowsWent(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	job := Job{Layout: &table.Layout{}, Dir: dir}
	job.Order = table.Order{Curve: table.Linear, Keys: []table.SortKey{{Path: []string{"id"}}}}
	job.Inputs = []table.File{writeIDs(t, dir+"/a", 10, 5, schema.Int), writeIDs(t, dir+"/b", 0, 5, schema.Int)}
	result, err := New(Options{Store: local.New()}).Run(t.Context(), job)
	if err != nil || len(result.Removed) != 2 || result.Sources != nil {
		t.Errorf("got %+v, %v", result, err)
	}
}
