package delta

import (
	"context"
	"os"
	"testing"

	"github.com/desilt/desilt/internal/parquet"
)

// checkpointActions decodes all of a checkpoint, and returns how many file actions it has.
func checkpointActions(ctx context.Context, data []byte) (count int, err error) {
	file, err := parquet.FromBytes("checkpoint.parquet", data)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	fields, err := file.Schema()
	if err != nil {
		return 0, err
	}
	all := needs{paths: true, details: true, stats: true, tombstones: true}
	tally := func(batch []fileAction) error {
		count += len(batch)
		return nil
	}
	for index := range file.RowGroups {
		group := rowGroup{file, index, fields}
		if _, err := group.readHeader(ctx); err != nil {
			return 0, err
		}
		if err := group.readFiles(ctx, addField, all, tally); err != nil {
			return 0, err
		}
		if err := group.readFiles(ctx, removeField, all, tally); err != nil {
			return 0, err
		}
	}
	return count, nil
}

func FuzzCheckpoint(f *testing.F) {
	seed := must(os.ReadFile("testdata/checkpoint.parquet")) // From scripts/fuzz-seeds.py.
	if count, err := checkpointActions(f.Context(), seed); count != 4 {
		f.Fatalf("the seed has %d file actions: %v", count, err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := checkpointActions(t.Context(), data); err != nil {
			wantError(t, err, "checkpoint.parquet")
		}
	})
}
