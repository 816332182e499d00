package rewrite

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/pool"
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
func (s *sorter) chosenOrder(w *Writer) (table.Order, error) {
	choose := sync.OnceValues(func() (table.Order, error) { return s.chooseOrder(w) })
	if len(s.job.Layout.Fields) == 0 {
		return choose()
	}
	return shared(&s.orders, &s.job.Layout.Fields[0], func() func() (table.Order, error) { return choose })()
}

// chooseOrder adds, one at a time, the key that makes the encoded sample smallest.
func (s *sorter) chooseOrder(w *Writer) (table.Order, error) {
	type candidate struct {
		key  keyColumn
		size int64
	}
	all := s.sort()
	rows := int(min(all.rows, autoSampleRows, 1+all.rows*autoSampleBytes/(all.bytes+1)))
	var candidates []candidate
	for i := range s.columns {
		if key, ok := s.candidateKey(i); ok {
			candidates = append(candidates, candidate{key, int64(s.columns[i].values().Len())})
		}
	}
	smallestFirst := func(most int) {
		slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
		candidates = candidates[:min(most, len(candidates))]
	}
	smallestFirst(firstCandidates)
	order, keys := table.Order{Curve: table.Linear}, []keyColumn(nil)
	best, err := s.encodedSize(w, rows, nil)
	for len(keys) < maxAutoKeys && len(candidates) > 0 {
		for i := 0; i < len(candidates) && err == nil; i++ {
			candidates[i].size, err = s.encodedSize(w, rows, append(slices.Clip(keys), candidates[i].key))
		}
		if smallestFirst(laterCandidates); err != nil || float64(best-candidates[0].size) < worthAKey*float64(best) {
			break
		}
		keys, order.Keys = append(keys, candidates[0].key), append(order.Keys, candidates[0].key.SortKey)
		best, candidates = candidates[0].size, candidates[1:]
	}
	if len(keys) == 0 {
		order.Curve = table.Auto
	}
	return order, err
}

func (s *sorter) candidateKey(leaf int) (key keyColumn, ok bool) {
	h, layout := &s.columns[leaf], s.job.Layout
	key.leaf = leaf
	for _, step := range h.leaf.Steps {
		key.Path = append(key.Path, step.Name)
	}
	hidden := h.leaf.Path[0] == layout.RowID || h.leaf.Path[0] == layout.RowVersion
	return key, h.leaf.Flat() && ordered(&h.leaf.Field.Type) && h.values().Len() > 1 && !hidden
}

// encodedSize returns what the first rows take as a row group, in the given order.
func (s *sorter) encodedSize(w *Writer, rows int, keys []keyColumn) (int64, error) {
	sorted := s.sortFirst(rows, keys)
	var size atomic.Int64
	err := s.team.each(func(leaf int) error {
		style := &pageStyle{codec: w.style.codec, pageRows: w.style.pageRows, pageBytes: w.style.pageBytes, patience: w.style.patience}
		chunk := newChunkWriter(&w.leaves[leaf], style, new(atomic.Int32))
		if err := sorted.gatherers[leaf].gather(&s.columns[leaf], sorted.rest, chunk.add); err != nil {
			return err
		}
		encoded, err := chunk.finish(false)
		for _, p := range encoded.pages {
			size.Add(int64(p.size()))
			pool.Put(p.data)
		}
		return err
	})
	return size.Load(), err
}
