package parquet

import (
	"bytes"
	"context"
	"slices"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/store"
)

// countedFile is a store of one object.
type countedFile struct {
	store.Store
	data  []byte
	reads int
}

func (s *countedFile) ReadAt(_ context.Context, _ string, p []byte, offset int64) error {
	s.reads++
	copy(p, s.data[offset:])
	return nil
}

func valuesOf(t *testing.T, p *Projection, f *File, leaves []int) (values []byte) {
	for group := range f.RowGroups {
		for _, leaf := range leaves {
			var read column.Buffer
			c, err := p.Cursor(f, group, leaf)
			if err == nil {
				err = c.Read(t.Context(), int(f.RowGroups[group].Rows), &read)
			}
			if err != nil {
				t.Fatal(err)
			}
			for i := range read.Present() {
				values = append(values, read.Value(i)...)
			}
			c.Close()
		}
	}
	return values
}

func TestPrefetchJoinsNearChunksAndLeavesNothingToRead(t *testing.T) {
	type row struct {
		A, B int64
		Body [400]byte
		C    int64
		End  [400]byte
	}
	rows := make([]row, 3000)
	for i := range rows {
		rows[i] = row{A: int64(i), B: int64(-i), C: int64(i * i)}
	}
	for name, c := range map[string]struct {
		groupRows, limit int64
		leaves           []int
		reads            int
	}{
		"neighbours":      {1000, 1 << 20, []int{1, 0}, 3},
		"far apart":       {1000, 1 << 20, []int{0, 3}, 6},
		"tiny row groups": {50, 4 << 20, []int{0, 3}, 1},
		"over the limit":  {1000, 20 << 10, []int{0, 3}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var file bytes.Buffer
			if err := library.Write(&file, rows, library.MaxRowsPerRowGroup(c.groupRows)); err != nil {
				t.Fatal(err)
			}
			s := &countedFile{data: file.Bytes()}
			whole, _ := FromBytes("sample.parquet", s.data)
			ranged, err := OpenFooter(t.Context(), s, "sample.parquet", int64(len(s.data)))
			if err != nil {
				t.Fatal(err)
			}
			defer ranged.Close()
			fields, _ := whole.Schema()
			p := NewProjection(fields, false)

			s.reads = 0
			if err := p.Prefetch(t.Context(), ranged, c.leaves, c.limit); err != nil || s.reads != c.reads {
				t.Fatalf("it made %d reads, want %d: %v", s.reads, c.reads, err)
			}
			if !slices.Equal(valuesOf(t, p, ranged, c.leaves), valuesOf(t, p, whole, c.leaves)) {
				t.Error("the values differ from those of the whole file")
			}
			if c.reads > 0 && s.reads != c.reads {
				t.Errorf("the cursors made %d more reads", s.reads-c.reads)
			}
			if others := []int{2, 4}; !slices.Equal(valuesOf(t, p, ranged, others), valuesOf(t, p, whole, others)) {
				t.Error("the other columns differ from those of the whole file")
			}
		})
	}
}
