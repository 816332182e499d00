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
	// minKeySaving is the share of the size that one more key must save.
	minKeySaving = 0.001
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
	held := s.sorter.Held()
	rows := min(held.Rows(), autoSampleRows, 1+held.Rows()*autoSampleBytes/(held.Bytes()+1))
	bestSize, err := s.encodedSize(rows, nil)
	if err != nil {
		return table.Order{}, err
	}
	order := table.Order{Curve: table.Auto}
	var keys sorting.Linear
	candidates := s.keyCandidates()
	for len(keys) < maxAutoKeys && len(candidates) > 0 {
		for i := range candidates {
			candidates[i].cost, err = s.encodedSize(rows, append(slices.Clip(keys), candidates[i].key))
			if err != nil {
				return table.Order{}, err
			}
		}
		candidates = cheapest(candidates, laterCandidates)
		best := candidates[0]
		if float64(bestSize-best.cost) < minKeySaving*float64(bestSize) {
			break
		}
		keys = append(keys, best.key)
		order.Curve = table.Linear
		order.Keys = append(order.Keys, s.sortKey(best.key.Leaf))
		bestSize = best.cost
		candidates = candidates[1:]
	}
	return order, nil
}

// keyCandidate is a column that the rows may be sorted by.
type keyCandidate struct {
	key sorting.Key
	// cost is its number of distinct values at first, and then the size of the sample sorted by it.
	cost int64
}

// keyCandidates returns the sortable columns with the fewest distinct values, other than constant ones.
func (s *sortJob) keyCandidates() []keyCandidate {
	var candidates []keyCandidate
	for i, leaf := range s.src.projection.Leaves {
		kind := &leaf.Field.Type
		distinct := s.sorter.Held().MaxDistinct(i)
		if leaf.Flat() && writer.Ordered(kind) && distinct > 1 && !isLineage(s.job.Layout, &leaf) {
			candidates = append(candidates, keyCandidate{key: sorting.Key{Leaf: i, Type: kind}, cost: int64(distinct)})
		}
	}
	return cheapest(candidates, firstCandidates)
}

// cheapest sorts the candidates by cost, and returns up to count of them.
func cheapest(candidates []keyCandidate, count int) []keyCandidate {
	slices.SortStableFunc(candidates, func(a, b keyCandidate) int { return cmp.Compare(a.cost, b.cost) })
	return candidates[:min(count, len(candidates))]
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
