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
	// positions has the other position deletes, and equalities the rest, by partition key.
	positions  map[string]*deleteRun
	equalities map[string][]*deleteRun
}

// deleteRun is the entries of a table.DeleteRun, oldest first.
type deleteRun struct {
	entries []*manifest.Entry
	deletes table.DeleteRun
	// rowsFrom[i] counts the rows of entries[i:], and obstacleFrom[i] says why one of those cannot be applied.
	rowsFrom     []int64
	obstacleFrom []string
}

func (s *snapshot) indexDeletes(entries []*manifest.Entry) *deleteIndex {
	x := &deleteIndex{
		targeted:   map[string][]*manifest.Entry{},
		positions:  map[string]*deleteRun{},
		equalities: map[string][]*deleteRun{},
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
			run := x.positionsFor(scope)
			run.entries = append(run.entries, e)
		}
	}
	for _, run := range x.positions {
		run.describe(func(e *manifest.Entry) (*table.Delete, string) { return positionalDelete(e, ""), unreadableDelete(e) })
	}
	for _, runs := range x.equalities {
		for _, run := range runs {
			s.describeEqualities(run)
		}
	}
	return x
}

func (x *deleteIndex) runFor(scope string, keyIDs []int32) *deleteRun {
	for _, run := range x.equalities[scope] {
		if slices.Equal(run.entries[0].EqualityIDs, keyIDs) {
			return run
		}
	}
	run := &deleteRun{}
	x.equalities[scope] = append(x.equalities[scope], run)
	return run
}

func (x *deleteIndex) positionsFor(scope string) *deleteRun {
	if x.positions[scope] == nil {
		x.positions[scope] = &deleteRun{}
	}
	return x.positions[scope]
}

func (s *snapshot) scopeOf(e *manifest.Entry) string {
	if e.Content == manifest.EqualityDeletes && s.SpecByID(e.Partition.SpecID).Unpartitioned() {
		return everywhere
	}
	return e.Partition.Key
}

// describe completes a run, from the Delete of each entry and why that cannot be applied.
func (run *deleteRun) describe(deleteOf func(*manifest.Entry) (d *table.Delete, obstacle string)) {
	count := len(run.entries)
	run.deletes.Files = make([]*table.Delete, count)
	run.rowsFrom = make([]int64, count+1)
	run.obstacleFrom = make([]string, count+1)
	for i, e := range slices.Backward(run.entries) {
		d, obstacle := deleteOf(e)
		run.deletes.Files[i] = d
		run.rowsFrom[i] = run.rowsFrom[i+1] + e.Rows
		run.obstacleFrom[i] = cmp.Or(run.obstacleFrom[i+1], obstacle)
	}
}

func (s *snapshot) describeEqualities(run *deleteRun) {
	ids := run.entries[0].EqualityIDs
	keys := s.keyColumns(ids)
	var obstacle string
	if keys == nil {
		obstacle = fmt.Sprintf("its equality deletes match on the columns with ids %v, which are unknown or nested", ids)
	}
	run.describe(func(e *manifest.Entry) (*table.Delete, string) {
		d := &table.Delete{Kind: table.EqualityDeletes, Path: store.LocalPath(e.Path), Size: e.Size, Rows: e.Rows, Keys: keys}
		return d, cmp.Or(obstacle, unreadableDelete(e))
	})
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

// positionalEntries are the vectors of a data file or, if it has none, the position deletes that may name it.
type positionalEntries struct {
	target   string
	targeted []*manifest.Entry
	// The entries of shared from first on do not say which files they name.
	shared *deleteRun
	first  int
}

var emptyRun = &deleteRun{rowsFrom: []int64{0}, obstacleFrom: []string{""}}

func (x *deleteIndex) positional(data *manifest.Entry) positionalEntries {
	targeted := x.targeted[data.Path]
	targeted = targeted[firstAtOrAfter(targeted, data.Sequence):]
	shared := cmp.Or(x.positions[data.Partition.Key], emptyRun)
	if slices.ContainsFunc(targeted, isVector) {
		targeted = slices.DeleteFunc(slices.Clone(targeted), func(e *manifest.Entry) bool { return !isVector(e) })
		shared = emptyRun
	}
	return positionalEntries{data.Path, targeted, shared, firstAtOrAfter(shared.entries, data.Sequence)}
}

// describe returns the entries as deletes, and why one of them cannot be applied, if that is so.
func (p positionalEntries) describe() (deletes []*table.Delete, obstacle string) {
	for _, e := range p.targeted {
		deletes = append(deletes, positionalDelete(e, p.target))
		obstacle = cmp.Or(obstacle, unreadableDelete(e))
	}
	if p.first < len(p.shared.entries) {
		shared := p.shared.deletes.From(p.first)
		shared.Target = p.target
		deletes = append(deletes, shared)
	}
	return deletes, cmp.Or(obstacle, p.shared.obstacleFrom[p.first])
}

// equalitiesAfter visits, for each run that covers a partition, its deletes from the first one newer than sequence.
func (x *deleteIndex) equalitiesAfter(
	partitionKey string, sequence int64, visit func(scope string, run *deleteRun, first int),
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
	positional := x.positional(data)
	deletes, obstacle := positional.describe()
	file.Deletes = deletes
	file.Pinned = cmp.Or(file.Pinned, obstacle)
	sinceWritten := max(positional.first, firstAtOrAfter(positional.shared.entries, data.FileSequence))
	deleted := share(positional.shared.rowsFrom[sinceWritten], data.Partition.Key)
	for _, e := range positional.targeted {
		deleted += float64(e.Rows)
	}
	x.equalitiesAfter(data.Partition.Key, data.Sequence, func(scope string, run *deleteRun, first int) {
		if first < len(run.entries) {
			file.Deletes = append(file.Deletes, run.deletes.From(first))
		}
		file.Pinned = cmp.Or(file.Pinned, run.obstacleFrom[first])
		deleted += share(run.rowsFrom[first], scope)
	})
	file.DeletedRows = max(0, min(data.Rows, int64(deleted+0.5)))
}
