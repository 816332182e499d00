package layout

import (
	"cmp"
	"math"
	"slices"

	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/table"
)

// leastBlockRows is the fewest sampled rows that give a fair idea of a block's ranges.
const leastBlockRows = 64

// block is a file or a row group: what a reader reads or skips as a whole.
type block struct {
	part *part
	// share is the part of the table's bytes that the block stands for.
	share float64
	// bounds are by column.
	bounds []span
}

// span includes both of its ends. They are ranks, doubled, so that an odd number can stand
// for a value between two sampled ones. A column of nulls has an empty span, which overlaps none.
type span struct{ low, high int32 }

func (s span) overlaps(other span) bool { return s.low <= other.high && other.low <= s.high }

func (p *part) block(rows []int32, share float64) block {
	b := block{part: p, share: share * p.weight, bounds: make([]span, len(p.ranks))}
	for column, ranks := range p.ranks {
		bounds := span{low: math.MaxInt32, high: math.MinInt32}
		for _, row := range rows {
			if ranks[row] != null {
				bounds.low = min(bounds.low, 2*ranks[row])
				bounds.high = max(bounds.high, 2*ranks[row])
			}
		}
		b.bounds[column] = bounds
	}
	return b
}

// asStored returns the sampled row groups.
func (s *sample) asStored() []block {
	var blocks []block
	for _, p := range s.parts {
		for i, rows := range p.stored {
			blocks = append(blocks, p.block(rows, p.storedBytes[i]))
		}
	}
	return blocks
}

// arranged returns the row groups that a rewrite would make. Keys are positions among the sample's columns.
func (s *sample) arranged(curve table.Curve, keys []int) []block {
	order := table.Order{Curve: curve, Keys: make([]table.SortKey, len(keys))}
	var blocks []block
	for _, p := range s.parts {
		rows := rowNumbers(0, len(p.ranks[0]))
		files := int64(math.Round(float64(p.bytes) / float64(s.target)))
		count := int(min(rewrite.RowGroupsOf(order, p.rows, p.bytes, files), int64(len(rows)/leastBlockRows+1)))
		if curve == table.Linear {
			p.sort(rows, keys)
		} else {
			p.divide(rows, keys, count)
		}
		for i := range count {
			blocks = append(blocks, p.block(rows[i*len(rows)/count:(i+1)*len(rows)/count], 1/float64(count)))
		}
	}
	return blocks
}

func (p *part) sort(rows []int32, keys []int) {
	slices.SortFunc(rows, func(a, b int32) int {
		for _, key := range keys {
			if order := cmp.Compare(p.ranks[key][a], p.ranks[key][b]); order != 0 {
				return order
			}
		}
		return cmp.Compare(a, b)
	})
}

// divide orders rows into the cells of a curve, by halving them along each key in turn.
// The engine ends its row groups where cells end, so Z-order and Hilbert's curve give much the same blocks.
func (p *part) divide(rows []int32, keys []int, cells int) {
	if cells < 2 {
		return
	}
	p.sort(rows, keys)
	if len(keys) == 1 {
		return
	}
	half := cells / 2
	cut := len(rows) * half / cells
	next := append(slices.Clone(keys[1:]), keys[0])
	p.divide(rows[:cut], next, half)
	p.divide(rows[cut:], next, cells-half)
}

// filter wants rows in which a column lies in one of some spans.
type filter struct {
	column int
	spans  []span
}

// query wants the rows that pass all its filters.
type query struct {
	filters []filter
	// parts, if set, are the only sampled partitions that it is tried on.
	parts []*part
	// weight is the query's part of the workload, times the bytes that its partitions leave over those of its parts.
	weight float64
}

func (q query) reads(b block) bool {
	if q.parts != nil && !slices.Contains(q.parts, b.part) {
		return false
	}
	for _, f := range q.filters {
		if !slices.ContainsFunc(f.spans, b.bounds[f.column].overlaps) {
			return false
		}
	}
	return true
}

// shareRead returns how much of the table the queries read, on average.
func shareRead(blocks []block, queries []query) float64 {
	var share float64
	for _, q := range queries {
		for _, b := range blocks {
			if q.reads(b) {
				share += q.weight * b.share
			}
		}
	}
	return min(1, share)
}

// typical returns the span of one value of a column. Successive draws are spread as the rows are.
func (s *sample) typical(column, draw int) span {
	ranks := s.parts[draw%len(s.parts)].ranks[column]
	_, position := math.Modf((float64(draw) + 0.5) * math.Phi)
	first := int(position * float64(len(ranks)))
	rank := int32(null)
	for i := 0; i < len(ranks) && rank == null; i++ {
		rank = ranks[(first+i)%len(ranks)]
	}
	return span{2 * rank, 2 * rank}
}
