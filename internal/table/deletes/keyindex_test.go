package deletes

import (
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

func (x *keyIndex) longestChain() (longest int) {
	for _, at := range x.newest {
		length := 0
		for ; at > 0; at = x.entries[at].older {
			length++
		}
		longest = max(longest, length)
	}
	return longest
}

func TestAKeyThatIsDeletedAgainAndAgainHasOneEntryForEachRun(t *testing.T) {
	const partitions, commits, keys = 100, 20, 3
	var rows []keyedRow
	for i := range 10 * keys {
		rows = append(rows, keyedRow{A: new(strings.Repeat("a", i%keys)), Long: new(int64(i % keys))})
	}
	file := saveInput(t, rows, nil)
	for _, column := range []int{0, 2} {
		resolver := NewResolver(local.New(), &table.Layout{ByID: true})
		d := &table.Delete{
			Kind: table.EqualityDeletes, Path: file.Path, Size: file.Size, Keys: keyedFields[column : column+1],
		}
		for range partitions {
			run := &table.DeleteRun{Files: slices.Repeat([]*table.Delete{d}, commits)}
			file.Deletes = []*table.Delete{run.From(0)}
			if got := resolveInput(t, resolver.Task([]table.File{file}), &file); len(got) != len(rows) {
				t.Fatalf("only the rows %v are deleted", got)
			}
		}

		index := &resolver.equality.shared.keys
		if entries := len(index.entries) - 1; entries != partitions*keys {
			t.Errorf("the index has %d entries", entries)
		}
		if longest := index.longestChain(); longest > 20 {
			t.Errorf("a row may be compared with %d entries", longest)
		}
	}
}

func TestAnInputLooksOnlyAtTheDeleteFilesThatNoOtherHasNeeded(t *testing.T) {
	const commits = 1000
	run := &table.DeleteRun{Files: slices.Repeat([]*table.Delete{{}}, commits)}
	index := newSharedIndex()
	looked := 0
	for i := range commits {
		spans, missing := index.lookUp([]*table.Delete{run.From((500 + 37*i) % commits)}, nil)
		index.markLoaded(spans)
		looked += len(missing)
	}
	if looked != commits {
		t.Errorf("%d files were looked at", looked)
	}
}
