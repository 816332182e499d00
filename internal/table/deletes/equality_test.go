package deletes

import (
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

func TestEqualityDeletesWithoutTheirKeyColumnDeleteNothing(t *testing.T) {
	type keysWithoutIDs struct {
		A string `parquet:"a"`
	}
	keys := encode(t, []keysWithoutIDs{{"x"}})
	deletes := []*table.Delete{
		{Kind: table.EqualityDeletes, Path: save(t, keys), Size: int64(len(keys)), Keys: keyFields[:1]},
	}
	nulls, err := parquet.FromBytes("data", encode(t, make([]row, 2)))
	if err != nil {
		t.Fatal(err)
	}
	resolver := NewResolver(local.New(), &table.Layout{ByID: true})
	deleted, err := resolver.Deleted(t.Context(), &table.File{Deletes: deletes}, nulls)
	if err == nil || !strings.Contains(err.Error(), "lacks its key column renamed") {
		t.Errorf("got %v and %v", deleted, err)
	}
}
