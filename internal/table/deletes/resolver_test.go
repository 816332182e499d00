package deletes

import (
	"bytes"
	"slices"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

type row struct {
	A *string `parquet:"a,id(1)"`
	B *string `parquet:"b,id(2)"`
}

var keyFields = []schema.Field{
	{Name: "renamed", ID: 1, Type: schema.Type{Kind: schema.String}},
	{Name: "b", ID: 2, Type: schema.Type{Kind: schema.String}},
}

func encode[T any](t *testing.T, rows []T) []byte {
	var data bytes.Buffer
	if err := peer.Write(&data, rows, peer.MaxRowsPerRowGroup(7)); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func resolve(t *testing.T, r *Resolver, rows []row, deletes ...table.Delete) []uint64 {
	file, err := parquet.FromBytes("data", encode(t, rows))
	if err != nil {
		t.Fatal(err)
	}
	deleted, err := r.Deleted(t.Context(), &table.File{Deletes: deletes}, file)
	if err != nil {
		t.Fatal(err)
	}
	return deleted.ToArray()
}

func TestEqualityDeletesMatchANestedLoopWhateverTheMemory(t *testing.T) {
	value := rapid.Ptr(rapid.SampledFrom([]string{"", "a", "aa", "\x00", "\x01"}), true)
	rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row { return row{value.Draw(t, "a"), value.Draw(t, "b")} }), 1,
		20)
	same := func(x, y *string) bool { return x == y || x != nil && y != nil && *x == *y }
	rapid.Check(t, func(r *rapid.T) {
		resolver := NewResolver(local.New(), &table.Layout{ByID: true})
		resolver.equality.limit = rapid.SampledFrom([]int64{0, 500, keyIndexBytes}).Draw(r, "limit")
		contents := rapid.SliceOfN(rows, 1, 4).Draw(r, "deletes")
		var deletes []table.Delete
		for _, content := range contents {
			data := encode(t, content)
			keys := keyFields[:rapid.IntRange(1, 2).Draw(r, "keys")]
			deletes = append(deletes,
				table.Delete{Kind: table.EqualityDeletes, Path: save(t, data), Size: int64(len(data)), Keys: keys})
		}
		// Later data files have fewer deletes, although the index still holds the others.
		for first := range deletes {
			data := rows.Draw(r, "data")
			want := []uint64{}
			for position, x := range data {
				for i := first; i < len(deletes); i++ {
					if slices.ContainsFunc(
						contents[i], func(y row) bool { return same(x.A, y.A) && (len(deletes[i].Keys) == 1 || same(x.B, y.B)) },
					) {
						want = append(want, uint64(position))
						break
					}
				}
			}
			if got := resolve(t, resolver, data, deletes[first:]...); !slices.Equal(got, want) {
				r.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestASharedPositionFileIsReadOnce(t *testing.T) {
	type position struct {
		Path string `parquet:"file_path,id(2147483546)"`
		Pos  int64  `parquet:"pos,id(2147483545)"`
	}
	data := encode(t, []position{{"a", 0}, {"b", 1}, {"a", 2}, {"b", 99}})
	counter := &storetest.Fault{}
	resolver := NewResolver(counter.Wrap(local.New()), &table.Layout{})
	path := save(t, data)
	for target, want := range map[string][]uint64{"a": {0, 2}, "b": {1}, "c": {}} {
		got := resolve(t, resolver, make([]row, 3),
			table.Delete{Kind: table.PositionDeletes, Path: path, Size: int64(len(data)), Target: target})
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v", target, got)
		}
	}
	if calls := counter.Calls(); len(calls) != 1 {
		t.Errorf("made the calls %v", calls)
	}
}
