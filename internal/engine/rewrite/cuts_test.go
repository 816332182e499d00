package rewrite

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

const (
	noiseMegabytes  = 48
	rowsPerMegabyte = 256
)

// writeNoise writes rows that do not compress, a megabyte at a time.
// It returns the size of each row group of each file, in whole megabytes.
func writeNoise(t *testing.T, job Job, settings table.ParquetSettings) [][]int64 {
	job.Dir = filepath.ToSlash(t.TempDir())
	job.Layout = &table.Layout{
		Fields:  []schema.Field{{Name: "noise", Required: true, Type: schema.Type{Kind: schema.Binary}}},
		Parquet: settings,
	}
	w, err := New(Options{Store: local.New()}).NewWriter(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.NewChaCha8([32]byte{})
	value := make([]byte, 1<<20/rowsPerMegabyte-column.LengthPrefix)
	var rows column.Buffer
	for range noiseMegabytes {
		rows.Reset(0, 0, 0)
		for range rowsPerMegabyte {
			_, _ = random.Read(value) // It never fails.
			rows.AppendValue(0, value)
		}
		if err := w.Write([]*column.Vector{&rows.Vector}, rowsPerMegabyte); err != nil {
			t.Fatal(err)
		}
	}
	files, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	sizes := make([][]int64, len(files))
	for i, file := range files {
		bounds := append(slices.Clone(file.RowGroupOffsets), file.Size)
		for group, end := range bounds[1:] {
			sizes[i] = append(sizes[i], int64(math.Round(float64(end-bounds[group])/(1<<20))))
		}
	}
	return sizes
}

func TestRowGroupsEndAtTheIdealSizeUnlessTheTableSetsOne(t *testing.T) {
	cases := map[string]struct {
		job      Job
		settings table.ParquetSettings
		want     [][]int64
	}{
		"no limits":                      {want: [][]int64{{32, 16}}},
		"the file has room for only one": {job: Job{TargetSize: 40 << 20}, want: [][]int64{{40}, {8}}},
		"the table sets the size":        {settings: table.ParquetSettings{RowGroupBytes: 100 << 20}, want: [][]int64{{48}}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if got := writeNoise(t, c.job, c.settings); !reflect.DeepEqual(got, c.want) {
				t.Errorf("the row groups have %v MB, want %v", got, c.want)
			}
		})
	}
}

func TestAFileEndsBeforeItHasMoreRowGroupsThanAFooterCanNumber(t *testing.T) {
	const rows = math.MaxInt16 + 1000
	fields := []schema.Field{{Name: "x", Required: true, Type: schema.Type{Kind: schema.Int, Bits: 32}}}
	job := Job{Dir: filepath.ToSlash(t.TempDir()), Layout: &table.Layout{Fields: fields}}
	w, err := New(Options{Store: local.New()}).NewWriter(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	w.spec.groupRows = 1
	values := &column.Values{Width: 4, Data: make([]byte, 4*rows)}

	if err := w.Write([]*column.Vector{{Entries: rows, Values: values}}, rows); err != nil {
		t.Fatal(err)
	}
	files, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}

	var groups []int
	for _, file := range files {
		groups = append(groups, len(file.RowGroupOffsets))
	}
	if want := []int{16385, 16385, rows - 2*16385}; !slices.Equal(groups, want) {
		t.Errorf("the files have %v row groups, want %v", groups, want)
	}
}
