package iceberg

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
)

// everywhere is the scope of equality deletes that apply to all partitions.
const everywhere = ""

// deleteIndex finds the deletes that apply to a data file. It goes by sequence
// numbers and partitions alone, and trusts no bounds.
type deleteIndex struct {
	// targeted holds vectors, and position deletes that name one file, by its path.
	targeted map[string][]*manifest.Entry
	// positions and equalities are by partition key, oldest first.
	positions  map[string][]*manifest.Entry
	equalities map[string][]*equalityRun
}

// equalityRun is the equality deletes of one scope that have the same key columns, oldest first.
type equalityRun struct {
	entries []*manifest.Entry
	deletes table.DeleteRun
	// rowsFrom[i] counts the rows of entries[i:], and obstacleFrom[i] says why one of those cannot be applied.
	rowsFrom     []int64
	obstacleFrom []string
}

func (s *snapshot) indexDeletes(entries []*manifest.Entry) *deleteIndex {
	x := &deleteIndex{
		targeted:   map[string][]*manifest.Entry{},
		positions:  map[string][]*manifest.Entry{},
		equalities: map[string][]*equalityRun{},
	}
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b *manifest.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, e := range entries {
		scope := s.scopeOf(e)
		switch {
		case e.Content == manifest.EqualityDeletes:
			run := x.runFor(scope, e.EqualityIDs)
			run.entries = append(run.entries, e)
		case e.Target != "":
			x.targeted[e.Target] = append(x.targeted[e.Target], e)
		default:
			x.positions[scope] = append(x.positions[scope], e)
		}
	}
	for _, runs := range x.equalities {
		for _, run := range runs {
			s.describeRun(run)
		}
	}
	return x
}

func (x *deleteIndex) runFor(scope string, keyIDs []int32) *equalityRun {
	for _, run := range x.equalities[scope] {
		if slices.Equal(run.entries[0].EqualityIDs, keyIDs) {
			return run
		}
	}
	run := &equalityRun{}
	x.equalities[scope] = append(x.equalities[scope], run)
	return run
}

func (s *snapshot) scopeOf(e *manifest.Entry) string {
	if e.Content == manifest.EqualityDeletes && s.SpecByID(e.Partition.SpecID).Unpartitioned() {
		return everywhere
	}
	return e.Partition.Key
}

func (s *snapshot) describeRun(run *equalityRun) {
	count := len(run.entries)
	run.deletes.Files = make([]*table.Delete, count)
	run.rowsFrom = make([]int64, count+1)
	run.obstacleFrom = make([]string, count+1)
	ids := run.entries[0].EqualityIDs
	keys := s.keyColumns(ids)
	for i, e := range slices.Backward(run.entries) {
		run.deletes.Files[i] = &table.Delete{
			Kind: table.EqualityDeletes,
			Path: store.LocalPath(e.Path),
			Size: e.Size,
			Rows: e.Rows,
			Keys: keys,
		}
		run.rowsFrom[i] = run.rowsFrom[i+1] + e.Rows
		run.obstacleFrom[i] = cmp.Or(run.obstacleFrom[i+1], unreadableDelete(e))
		if keys == nil {
			run.obstacleFrom[i] = fmt.Sprintf(
				"its equality deletes match on the columns with ids %v, which are unknown or nested", ids)
		}
	}
}

// keyColumns returns the columns with these ids within their structs, even if dropped, or nil if one is unusable.
func (s *snapshot) keyColumns(ids []int32) (keys []schema.Field) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		chain := s.Chain(id)
		if chain == nil || chain[len(chain)-1].Nested() {
			return nil
		}
		level := &keys
		for _, field := range chain {
			i := slices.IndexFunc(*level, func(key schema.Field) bool { return key.ID == field.ID })
			if i < 0 {
				i = len(*level)
				*level = append(*level, *field)
				(*level)[i].Fields = nil
			}
			level = &(*level)[i].Fields
		}
	}
	return keys
}

// unreadableDelete says why a delete file cannot be applied, or returns "".
func unreadableDelete(e *manifest.Entry) string {
	switch {
	case e.Encrypted:
		return "its deletes are encrypted"
	case e.Format != manifest.Parquet && !isVector(e):
		return "it has deletes in " + e.Format + " files, which cannot be read"
	}
	return ""
}

func isVector(e *manifest.Entry) bool {
	return e.Content == manifest.PositionDeletes && e.Format == manifest.Puffin && e.Target != ""
}

// firstAtOrAfter returns where the deletes with at least this sequence number start.
func firstAtOrAfter(entries []*manifest.Entry, sequence int64) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].Sequence >= sequence })
}

// positional returns the vectors of a data file or, if it has none, the position deletes that may name it.
func (x *deleteIndex) positional(data *manifest.Entry) []*manifest.Entry {
	targeted := x.targeted[data.Path]
	shared := x.positions[data.Partition.Key]
	targeted = targeted[firstAtOrAfter(targeted, data.Sequence):]
	if slices.ContainsFunc(targeted, isVector) {
		return slices.DeleteFunc(slices.Clone(targeted), func(e *manifest.Entry) bool { return !isVector(e) })
	}
	return slices.Concat(targeted, shared[firstAtOrAfter(shared, data.Sequence):])
}

// equalitiesAfter visits, for each run that covers a partition, its deletes from the first one newer than sequence.
func (x *deleteIndex) equalitiesAfter(
	partitionKey string, sequence int64, visit func(scope string, run *equalityRun, first int),
) {
	for _, scope := range [...]string{partitionKey, everywhere} {
		for _, run := range x.equalities[scope] {
			visit(scope, run, firstAtOrAfter(run.entries, sequence+1))
		}
	}
}

func positionalDelete(e *manifest.Entry, target string) *table.Delete {
	if isVector(e) {
		return &table.Delete{
			Kind:   table.DeletionVector,
			Path:   store.LocalPath(e.Path),
			Offset: e.VectorOffset,
			Size:   e.VectorSize,
			Rows:   e.Rows,
		}
	}
	return &table.Delete{Kind: table.PositionDeletes, Path: store.LocalPath(e.Path), Size: e.Size, Target: target}
}

// attach gives a file its deletes, and estimates its deleted rows. Deletes that name no single
// file are assumed to be spread evenly over the rows of their scope, which rowsIn counts.
func (x *deleteIndex) attach(file *table.File, data *manifest.Entry, rowsIn map[string]int64) {
	share := func(rows int64, scope string) float64 {
		return float64(rows) * float64(data.Rows) / float64(max(1, rowsIn[scope]))
	}
	var deleted float64
	for _, e := range x.positional(data) {
		file.Deletes = append(file.Deletes, positionalDelete(e, data.Path))
		file.Pinned = cmp.Or(file.Pinned, unreadableDelete(e))
		if e.Target != "" {
			deleted += float64(e.Rows)
		} else if e.Sequence >= data.FileSequence {
			deleted += share(e.Rows, data.Partition.Key)
		}
	}
	x.equalitiesAfter(data.Partition.Key, data.Sequence, func(scope string, run *equalityRun, first int) {
		if first < len(run.entries) {
			file.Deletes = append(file.Deletes, run.deletes.From(first))
		}
		file.Pinned = cmp.Or(file.Pinned, run.obstacleFrom[first])
		deleted += share(run.rowsFrom[first], scope)
	})
	file.DeletedRows = max(0, min(data.Rows, int64(deleted+0.5)))
}
