package iceberg

import (
	"fmt"
	"testing"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func unpartitionedSnapshot() *snapshot {
	return &snapshot{Table: must(metadata.Parse([]byte(`{"format-version": 1, "location": "/t", "partition-spec": [],
		"schema": {"fields": [{"id": 1, "name": "a", "type": "long"}, {"id": 2, "name": "b", "type": "long"}]}}`)))}
}

func entryOf(s *snapshot, content manifest.Content, commit int) *manifest.Entry {
	e := new(manifest.Entry)
	e.Content = content
	e.Path = fmt.Sprintf("/t/%d-%d", content, commit)
	e.Format = manifest.Parquet
	e.Sequence = int64(commit)
	e.Partition = s.SpecByID(0).Partition(nil)
	return e
}

func TestDataFilesShareTheListsOfTheirDeletes(t *testing.T) {
	const commits = 1000
	s := unpartitionedSnapshot()
	var entries []*manifest.Entry
	for commit := range commits {
		byKey := entryOf(s, manifest.EqualityDeletes, commit)
		byKey.EqualityIDs = []int32{int32(1 + commit%2)}
		byPosition := entryOf(s, manifest.PositionDeletes, commit)
		byPosition.Target = entryOf(s, manifest.Data, commit).Path
		entries = append(entries, byKey, byPosition, entryOf(s, manifest.PositionDeletes, commit))
	}
	index := s.indexDeletes(entries)

	var walk table.DeleteWalk
	walked := 0
	for commit := range commits {
		var file table.File
		index.attach(&file, entryOf(s, manifest.Data, commit), nil)
		if file.DeleteCount() != 2*(commits-commit) || len(file.Deletes) > 4 {
			t.Fatalf("file %d has %d deletes in %d records", commit, file.DeleteCount(), len(file.Deletes))
		}
		for _, d := range file.Deletes {
			walked += len(walk.Unseen(d))
		}
	}
	// The first equality delete is older than no data file.
	if walked != 3*commits-1 {
		t.Errorf("a walk over all files met %d deletes", walked)
	}
}
