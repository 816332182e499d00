package compact

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

var idField = schema.Field{Name: "id", ID: 1, Type: schema.Type{Kind: schema.Int, Bits: 64}}

// byID partitions a table by its only column.
type byID struct {
	table.Repartition
	store store.Store
}

func (r byID) Store() store.Store { return r.store }

func (byID) RowLayout() *table.Layout {
	return &table.Layout{Fields: []schema.Field{idField}, ByID: true}
}

func (byID) Info() *table.Info {
	column := table.PartitionColumn{Field: idField, Source: []string{"id"}, Transform: "identity"}
	return &table.Info{Schema: []schema.Field{idField}, PartitionColumns: []table.PartitionColumn{column}}
}

func (byID) Partition(values []schema.Value) (*table.Partition, error) {
	return &table.Partition{Key: fmt.Sprint(values[0])}, nil
}

// writeIDs writes a file with the ids from first to last.
func writeIDs(t *testing.T, first, last int64) table.File {
	type row struct {
		ID int64 `parquet:"id,id(1)"`
	}
	var rows []row
	for id := first; id <= last; id++ {
		rows = append(rows, row{id})
	}
	path := filepath.ToSlash(t.TempDir()) + "/ids.parquet"
	if err := peer.WriteFile(path, rows); err != nil {
		t.Fatal(err)
	}
	stat, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return table.File{Path: path, Size: stat.Size(), Rows: int64(len(rows))}
}

func TestFindingPartitionsKeepsEqualityKeysWithinTheMemory(t *testing.T) {
	keys := writeIDs(t, 1, 50_000)
	deletes := []*table.Delete{
		{Kind: table.EqualityDeletes, Path: keys.Path, Size: keys.Size, Rows: keys.Rows, Keys: []schema.Field{idField}},
	}
	files := []table.File{writeIDs(t, 0, 10), writeIDs(t, 49_990, 50_001)}
	for i := range files {
		files[i].Deletes = deletes
	}
	// reads returns how often the keys and the first data file are read.
	reads := func(memory int64) (ofKeys, ofData int) {
		counter := &storetest.Fault{}
		m := &moving{to: byID{store: counter.Wrap(local.New())}, options: Options{Memory: memory}}
		reach, err := m.readReach(t.Context(), newDestinations(), files, 100)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{"0", "50001"} {
			if len(reach[i]) != 1 || reach[i][0].Key != want {
				t.Errorf("with %d bytes, file %d reaches %v", memory, i, reach[i])
			}
		}
		calls := fmt.Sprint(counter.Calls())
		return strings.Count(calls, keys.Path), strings.Count(calls, files[0].Path)
	}

	roomyKeys, roomyData := reads(1 << 30)
	tightKeys, tightData := reads(1 << 20)

	if tightData <= roomyData {
		t.Error("the keys were held all at once, since the data was not read in passes")
	}
	if tightKeys != roomyKeys {
		t.Errorf("the keys took %d reads instead of %d", tightKeys, roomyKeys)
	}
}
