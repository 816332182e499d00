package sorting

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	sampleSize = 1 << 14
	// maxRankedBytes is how much of a long value counts for its rank.
	maxRankedBytes = 128
	// bucketBits is how finely the range of the marks is divided, to tell where a search among them starts.
	bucketBits = 12
)

// Sampler keeps a uniform sample of a key's values.
type Sampler struct {
	Key
	values         [][]byte
	nulls, present float64
	random         *rand.Rand
	// A value is kept every gap values on average. The next is skip values away.
	gap, skip float64

	picked           []int32
	chosen, keyForms column.Values
}

// NewSampler returns a sampler that gives the same sample for the same values.
func NewSampler(key Key) *Sampler {
	return &Sampler{Key: key, random: rand.New(rand.NewPCG(1, 2)), gap: 1}
}

// Add offers values, each of which stands for weight rows.
func (s *Sampler) Add(v *column.Vector, weight float64) {
	present := float64(v.Present())
	s.nulls += weight * (float64(v.Entries) - present)
	s.present += weight * present
	for s.skip/weight < present {
		s.picked = s.picked[:0]
		for s.skip/weight < present && len(s.values)+len(s.picked) < 2*sampleSize {
			at := int32(s.skip / weight)
			if v.Index != nil {
				at = v.Index[at]
			}
			s.picked = append(s.picked, at)
			s.skip += 2 * s.gap * s.random.Float64()
		}
		s.keep(v.Values)
	}
	s.skip = max(0, s.skip-weight*present)
}

// keep adds the picked values, and halves a sample that is full.
func (s *Sampler) keep(values *column.Values) {
	for picked := range slices.Chunk(s.picked, 64) { // A few at a time, since long values are still whole here.
		s.chosen.Reset(values.Width)
		s.chosen.Gather(values, picked)
		makeComparable(&s.keyForms, s.Type, &s.chosen, maxRankedBytes)
		for i := range picked {
			s.values = append(s.values, bytes.Clone(s.keyForms.At(i)))
		}
	}
	if len(s.values) == 2*sampleSize {
		s.values = slices.DeleteFunc(s.values, func([]byte) bool { return s.random.IntN(2) == 0 })
		s.gap *= 2
	}
}

// ranking tells where a value falls among a column's rows, so that columns of any scale and skew count equally.
type ranking struct {
	// marks are distinct quantiles. All start with prefix, and heads are their next bytes,
	// padded by window.
	marks  [][]byte
	prefix []byte
	heads  []uint64
	// starts counts the heads below each bucket. No bucket has as many as window, which is a power of two.
	starts      [1 << bucketBits]uint16
	bucketShift uint
	window      int
	// ranks[2i] is the rank of values just below mark i, and ranks[2i+1] that of the mark.
	ranks []uint16
	null  uint16
}

func (s *Sampler) ranking(rankBits int) *ranking {
	slices.SortFunc(s.values, bytes.Compare)
	nullShare := s.nulls / (s.nulls + s.present + 1)
	rank := func(position float64) uint16 {
		share := nullShare + (1-nullShare)*position/float64(len(s.values)+1)
		return uint16(share * float64(int(1)<<rankBits))
	}
	r := &ranking{null: uint16(nullShare / 2 * float64(int(1)<<rankBits))}
	done := 0
	for at := 0; at < len(s.values); at = max(done, at+1+len(s.values)>>rankBits) {
		mark := s.values[at]
		first, _ := slices.BinarySearchFunc(s.values, mark, bytes.Compare)
		end := at + sort.Search(len(s.values)-at, func(i int) bool { return !bytes.Equal(s.values[at+i], mark) })
		// A frequent value ranks at its middle, so that it falls on the side where most of it lies.
		r.marks = append(r.marks, mark)
		r.ranks = append(r.ranks, rank(float64(done+first)/2), rank(float64(first+end)/2))
		done = end
	}
	r.ranks = append(r.ranks, rank(float64(done+len(s.values))/2))
	r.indexMarks()
	return r
}

func (r *ranking) indexMarks() {
	if slices.ContainsFunc(r.marks, func(mark []byte) bool { return len(mark) > 8 }) {
		r.prefix = r.marks[0]
		for !bytes.HasPrefix(r.marks[len(r.marks)-1], r.prefix) {
			r.prefix = r.prefix[:len(r.prefix)-1]
		}
	}
	for _, mark := range r.marks {
		r.heads = append(r.heads, r.head(mark))
	}
	r.fillBuckets()
	r.heads = append(r.heads, slices.Repeat([]uint64{math.MaxUint64}, r.window)...)
}

// fillBuckets leaves a search one step among evenly spread marks, and no more than a binary search among any others.
func (r *ranking) fillBuckets() {
	r.window = 1
	if len(r.heads) == 0 {
		return
	}
	r.bucketShift = uint(max(0, bits.Len64(r.heads[len(r.heads)-1]-r.heads[0])-bucketBits))
	for _, head := range r.heads {
		r.starts[r.bucket(head)]++
	}
	r.window = 1 << bits.Len16(slices.Max(r.starts[:]))
	var below uint16
	for bucket, count := range r.starts {
		r.starts[bucket] = below
		below += count
	}
}

func (r *ranking) bucket(head uint64) uint64 {
	least := r.heads[0]
	return min((max(head, least)-least)>>(r.bucketShift%64), 1<<bucketBits-1)
}

// head returns a number that is never less for a greater value.
func (r *ranking) head(value []byte) uint64 {
	if len(r.prefix) == 0 {
		return column.Head(value)
	}
	if rest, ok := bytes.CutPrefix(value, r.prefix); ok {
		return column.Head(rest)
	}
	return math.MaxUint64 * uint64(column.Is(bytes.Compare(value, r.prefix) > 0))
}

// rankAll sets the rank of each comparable value.
func (r *ranking) rankAll(ranks []uint16, values *column.Values) {
	const together = 256
	var heads [together]uint64
	var below [together]int
	for first := 0; first < len(ranks); first += together {
		heads := heads[:min(together, len(ranks)-first)]
		for i := range heads {
			heads[i] = r.head(values.At(first + i))
		}
		r.countBelow(below[:len(heads)], heads)
		for i, head := range heads {
			at, found := below[i], false
			if r.heads[at] == head {
				at, found = r.search(at, values.At(first+i))
			}
			ranks[first+i] = r.ranks[2*at+column.Is(found)]
		}
	}
}

// countBelow sets how many marks are less than each head.
// The binary searches advance together, so that their memory loads overlap.
func (r *ranking) countBelow(below []int, heads []uint64) {
	below = below[:len(heads)]
	for i, head := range heads {
		below[i] = int(r.starts[r.bucket(head)])
	}
	for step := r.window / 2; step > 0; step /= 2 {
		probes := r.heads[step-1:]
		for i, head := range heads {
			_, less := bits.Sub64(probes[below[i]], head, 0)
			below[i] += step & -int(less)
		}
	}
}

// search finds a value among the marks whose head is that of the one at from.
func (r *ranking) search(from int, value []byte) (at int, found bool) {
	tied := r.marks[from:]
	if len(tied) > 1 && r.heads[from+1] != r.heads[from] {
		tied = tied[:1]
	}
	at, found = slices.BinarySearchFunc(tied, value, bytes.Compare)
	return from + at, found
}
