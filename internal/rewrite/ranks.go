package rewrite

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/schema"
)

const (
	sampleSize = 1 << 14
	// maxSampledBytes is how much of a long value counts for its rank.
	maxSampledBytes = 128
)

// sampler keeps a uniform sample of a column, in comparable form.
type sampler struct {
	kind           *schema.Type
	values         [][]byte
	nulls, present int
	random         *rand.Rand
	// A value is kept every gap values on average. The next is skip values away.
	gap, skip int
}

func newSampler(kind *schema.Type) *sampler {
	return &sampler{kind: kind, random: rand.New(rand.NewPCG(1, 2)), gap: 1}
}

func (s *sampler) add(v *column.Vector) {
	present := v.Present()
	s.nulls, s.present = s.nulls+v.Entries-present, s.present+present
	for ; s.skip < present; s.skip += 1 + s.random.IntN(2*s.gap-1) {
		if s.values = append(s.values, rankKey(nil, s.kind, v.Value(s.skip))); len(s.values) == 2*sampleSize {
			s.values = slices.DeleteFunc(s.values, func([]byte) bool { return s.random.IntN(2) == 0 })
			s.gap *= 2
		}
	}
	s.skip -= present
}

func rankKey(dst []byte, kind *schema.Type, value []byte) []byte {
	if kind.Width() == 0 {
		value = value[:min(len(value), maxSampledBytes)]
	}
	return appendComparable(dst, kind, value)
}

// ranking tells where a value falls among a column's rows, so that columns of any scale and skew count equally.
type ranking struct {
	kind *schema.Type
	// marks are distinct quantiles, and heads their first bytes.
	marks [][]byte
	heads []uint64
	// ranks[2i] is the rank of values just below mark i, and ranks[2i+1] that of the mark.
	ranks []uint16
	null  uint16
}

func (s *sampler) ranking(bits int) *ranking {
	slices.SortFunc(s.values, bytes.Compare)
	nullShare := float64(s.nulls) / float64(s.nulls+s.present+1)
	rank := func(position float64) uint16 {
		share := nullShare + (1-nullShare)*position/float64(len(s.values)+1)
		return uint16(share * float64(int(1)<<bits))
	}
	r := &ranking{kind: s.kind, null: uint16(nullShare / 2 * float64(int(1)<<bits))}
	done := 0
	for at := 0; at < len(s.values); at = max(done, at+max(1, len(s.values)>>bits)) {
		mark := s.values[at]
		first, _ := slices.BinarySearchFunc(s.values, mark, bytes.Compare)
		end := at + sort.Search(len(s.values)-at, func(i int) bool { return !bytes.Equal(s.values[at+i], mark) })
		// A frequent value ranks at its middle, so that it falls on the side where most of it lies.
		r.marks, r.heads = append(r.marks, mark), append(r.heads, head(mark))
		r.ranks, done = append(r.ranks, rank(float64(done+first)/2), rank(float64(first+end)/2)), end
	}
	r.ranks = append(r.ranks, rank(float64(done+len(s.values))/2))
	return r
}

// of takes a value as rankKey gives it.
func (r *ranking) of(key []byte) uint16 {
	h, at := head(key), 0
	for n := len(r.heads); n > 0; n /= 2 {
		at += (n - n/2) * column.Is(r.heads[at+n/2] < h)
	}
	if at == len(r.heads) || r.heads[at] != h {
		return r.ranks[2*at]
	} else if len(key) <= 8 {
		return r.ranks[2*at+1]
	}
	further, found := slices.BinarySearchFunc(r.marks[at:], key, bytes.Compare)
	return r.ranks[2*(at+further)+column.Is(found)]
}
