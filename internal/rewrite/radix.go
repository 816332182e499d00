package rewrite

import (
	"math/bits"
	"sync"

	"github.com/desilt/desilt/internal/column"
)

const (
	insertionSortItems = 24
	parallelSortItems  = 1 << 11
	maxRadixBits       = 11
)

// sortItem is a row with the eight bytes of its key that are being compared.
type sortItem struct {
	word uint64
	row  int32
}

// sortBytesPerRow is two items and a place in the result.
const sortBytesPerRow = 2*16 + 4

// radixSort orders rows by their keys. It is stable, so equal rows keep their order of arrival.
type radixSort struct {
	keys         rowKeys
	items, spare []sortItem
	order        []int32
	helpers      chan struct{}
	running      sync.WaitGroup
}

// sort returns the rows in order, in memory that the next call reuses.
func (s *radixSort) sort(keys rowKeys, rows, workers int) []int32 {
	s.keys, s.helpers = keys, make(chan struct{}, workers-1)
	s.items, s.spare, s.order = column.Resize(s.items, rows), column.Resize(s.spare, rows), column.Resize(s.order, rows)
	for i := range s.items {
		s.items[i] = sortItem{head(keys.of(int32(i))), int32(i)}
	}
	s.sortRange(s.items, s.spare, 0)
	s.running.Wait()
	for i, item := range s.items {
		s.order[i] = item.row
	}
	return s.order
}

// sortRange sorts items whose keys agree on the first depth bytes, and whose words are the next eight.
func (s *radixSort) sortRange(items, spare []sortItem, depth int) {
	for len(items) > 1 {
		var differing uint64
		for _, item := range items {
			differing |= item.word ^ items[0].word
		}
		if differing != 0 && len(items) <= insertionSortItems {
			s.sortFew(items, spare, depth)
			return
		} else if differing != 0 {
			s.distribute(items, spare, depth, bits.Len64(differing))
			return
		}
		// No key is a prefix of another, so if one ends here, all are equal.
		if depth += 8; len(s.keys.of(items[0].row)) <= depth {
			return
		}
		for i := range items {
			items[i].word = head(s.keys.of(items[i].row)[depth:])
		}
	}
}

func (s *radixSort) sortFew(items, spare []sortItem, depth int) {
	for i := 1; i < len(items); i++ {
		item, at := items[i], i
		for ; at > 0 && items[at-1].word > item.word; at-- {
			items[at] = items[at-1]
		}
		items[at] = item
	}
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].word == items[start].word {
			end++
		}
		if end-start > 1 {
			s.sortRange(items[start:end], spare[start:end], depth)
		}
	}
}

// distribute splits items by the highest bits below top, and sorts each part.
func (s *radixSort) distribute(items, spare []sortItem, depth, top int) {
	width := min(top, maxRadixBits, bits.Len(uint(len(items))))
	shift, mask := uint(top-width)&63, uint64(1)<<width-1
	var few [256]int32
	ends := few[:min(mask+1, 256)]
	if mask > 255 {
		ends = make([]int32, mask+1)
	}
	for _, item := range items {
		ends[item.word>>shift&mask]++
	}
	var sum int32
	for i, count := range ends {
		ends[i], sum = sum, sum+count
	}
	for _, item := range items {
		next := &ends[item.word>>shift&mask]
		spare[*next] = item
		*next++
	}
	copy(items, spare)
	var start int32
	for _, end := range ends {
		if end-start > 1 {
			s.sortPart(items[start:end], spare[start:end], depth)
		}
		start = end
	}
}

func (s *radixSort) sortPart(items, spare []sortItem, depth int) {
	if len(items) >= parallelSortItems {
		select {
		case s.helpers <- struct{}{}:
			s.running.Go(func() {
				s.sortRange(items, spare, depth)
				<-s.helpers
			})
			return
		default:
		}
	}
	s.sortRange(items, spare, depth)
}
