package sorting

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	// An item is a row's number in its low half, and bits of its key in the high half.
	itemKeyBits   = 32
	minRadixItems = 48
	maxDigitBits  = 11
)

type radixSort struct {
	keys  *column.Values
	spare []uint64
}

// sortRows sets order to the rows by their keys. Equal rows keep their order of arrival.
func sortRows(order []int32, keys *column.Values) {
	items := pool.Slice[uint64](len(order))
	s := radixSort{keys, pool.Slice[uint64](len(order))}
	defer pool.PutSlice(&items)
	defer pool.PutSlice(&s.spare)
	for row := range items {
		items[row] = uint64(row)
	}
	if len(items) > 1 {
		s.sort(items, 0)
	}
	for i, item := range items {
		order[i] = int32(item)
	}
}

// sort orders items whose keys agree on the first depth bytes.
func (s *radixSort) sort(items []uint64, depth int) {
	used, depth, more := s.packVaryingBits(items, depth)
	switch {
	case slices.IsSorted(items):
	case len(items) <= minRadixItems:
		slices.Sort(items)
	default:
		s.sortByTopBits(items, used)
	}
	for start := 0; more && start < len(items); {
		end := start + 1
		for end < len(items) && items[end]>>itemKeyBits == items[start]>>itemKeyBits {
			end++
		}
		if ties := items[start:end]; len(ties) > 1 {
			for i := range ties {
				ties[i] = uint64(uint32(ties[i]))
			}
			s.sort(ties, depth)
		}
		start = end
	}
}

// packVaryingBits puts the first bits in which the keys differ at the top of their items. Most bits of
// a key never vary, so these often decide the order. It returns how many bits it used,
// and whether the keys may still differ from the byte at rest on.
func (s *radixSort) packVaryingBits(items []uint64, depth int) (used, rest int, more bool) {
	words := s.spare[:len(items)]
	more = true
	for more && used < itemKeyBits {
		varying, longest := s.loadWords(words, items, depth)
		for varying != 0 && used < itemKeyBits {
			skipped := bits.LeadingZeros64(varying)
			width := min(itemKeyBits-used, bits.LeadingZeros64(^(varying << skipped)))
			mask := ^(^uint64(0) >> width) >> used
			for i, word := range words {
				items[i] |= bits.RotateLeft64(word, skipped-used) & mask
			}
			used += width
			varying = varying & (^uint64(0) >> (skipped + width))
		}
		if varying == 0 {
			depth += 8
			more = depth < longest
		}
	}
	return used, depth, more
}

// loadWords reads eight bytes of each item's key, and returns the bits that vary and the longest key's size.
func (s *radixSort) loadWords(words, items []uint64, depth int) (varying uint64, longest int) {
	if width := s.keys.Width; width > 0 {
		data := s.keys.Data[depth:]
		for i, item := range items {
			words[i] = binary.BigEndian.Uint64(data[int(uint32(item))*width:])
			varying |= words[i] ^ words[0]
		}
		return varying, width
	}
	for i, item := range items {
		key := s.keys.At(int(uint32(item)))
		words[i] = column.Head(key[min(depth, len(key)):])
		longest = max(longest, len(key))
		varying |= words[i] ^ words[0]
	}
	return varying, longest
}

// sortByTopBits sorts items by their top bits, least significant digit first.
func (s *radixSort) sortByTopBits(items []uint64, used int) {
	most := min(maxDigitBits, bits.Len(uint(len(items))))
	passes := (used + most - 1) / most
	from := items
	to := s.spare[:len(items)]
	var counts digitCounts
	for left := passes; left > 0; left-- {
		width := (used + left - 1) / left
		counts.distribute(to, from, uint(64-used), width)
		from, to = to, from
		used -= width
	}
	if passes%2 == 1 {
		copy(items, from)
	}
}

type digitCounts [1 << maxDigitBits]uint32

// distribute sorts items by one digit. It is a function of its own so that its loops keep their values in registers.
func (counts *digitCounts) distribute(to, from []uint64, shift uint, width int) {
	shift &= 63
	mask := (uint64(1)<<width - 1) & (1<<maxDigitBits - 1)
	clear(counts[:mask+1])
	for _, item := range from {
		counts[item>>shift&mask]++
	}
	var sum uint32
	for digit, count := range counts[:mask+1] {
		counts[digit] = sum
		sum += count
	}
	for _, item := range from {
		digit := item >> shift & mask
		at := counts[digit]
		counts[digit] = at + 1
		to[at] = item
	}
}
