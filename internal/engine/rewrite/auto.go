package rewrite

import (
	"cmp"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/table"
)

const (
	maxAutoKeys     = 5
	autoSampleRows  = 1 << 17
	autoSampleBytes = 24 << 20
	// The first key is tried among this many columns, and later ones among the best of them.
	firstCandidates = 24
	laterCandidates = 8
	// worthAKey is the share of the size that one more key must save.
	worthAKey = 0.001
)

// chosenOrder returns the order that compresses best. The jobs of one table all get the first one's choice.
func (s *sortJob) chosenOrder() (table.Order, error) {
	choose := sync.OnceValues(s.chooseOrder)
	if len(s.job.Layout.Fields) == 0 {
		return choose()
	}
	return shared(&s.orders, &s.job.Layout.Fields[0], func() func() (table.Order, error) { return choose })()
}

// chooseOrder adds, one at a time, the key that makes the encoded sample smallest.
func (s *sortJob) chooseOrder() (table.Order, error) {
	type candidate struct {
		key  sorting.Key
		size int64
	}
	held := s.sorter.Held()
	rows := min(held.Rows(), autoSampleRows, 1+held.Rows()*autoSampleBytes/(held.Bytes()+1))
	var candidates []candidate
	for i, leaf := range s.src.projection.Leaves {
		hidden := leaf.Path[0] == s.job.Layout.RowID || leaf.Path[0] == s.job.Layout.RowVersion
		if leaf.Flat() && writer.Ordered(&leaf.Field.Type) && held.Variety(i) > 1 && !hidden {
			candidates = append(candidates, candidate{sorting.Key{Leaf: i, Type: &leaf.Field.Type}, int64(held.Variety(i))})
		}
	}
	smallestFirst := func(most int) {
		slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
		candidates = candidates[:min(most, len(candidates))]
	}
	smallestFirst(firstCandidates)
	order := table.Order{Curve: table.Linear}
	keys := sorting.Linear(nil)
	best, err := s.encodedSize(rows, nil)
	for len(keys) < maxAutoKeys && len(candidates) > 0 {
		for i := 0; i < len(candidates) && err == nil; i++ {
			candidates[i].size, err = s.encodedSize(rows, append(slices.Clip(keys), candidates[i].key))
		}
		smallestFirst(laterCandidates)
		if err != nil || float64(best-candidates[0].size) < worthAKey*float64(best) {
			break
		}
		keys = append(keys, candidates[0].key)
		order.Keys = append(order.Keys, s.sortKey(candidates[0].key.Leaf))
		best = candidates[0].size
		candidates = candidates[1:]
	}
	if len(keys) == 0 {
		order.Curve = table.Auto
	}
	return order, err
}

func (s *sortJob) sortKey(leaf int) (key table.SortKey) {
	for _, step := range s.src.projection.Leaves[leaf].Steps {
		key.Path = append(key.Path, step.Name)
	}
	return key
}

// encodedSize returns what the first rows take as a row group, in the given order.
func (s *sortJob) encodedSize(rows int, keys sorting.Linear) (int64, error) {
	held := s.sorter.Held()
	held.SortFirst(rows, keys)
	return s.writer.encoder.Measure(func(leaf int, sink writer.Sink) error { return held.Gather(leaf, 0, rows, sink) })
}
