package rewrite

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/pool"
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
	// whole means that the first word holds all that tells keys apart.
	whole   bool
	helpers chan struct{}
	running sync.WaitGroup
}

// sort returns the rows in order, in memory that the next call reuses.
func (s *radixSort) sort(keys rowKeys, rows, workers int) []int32 {
	s.keys, s.helpers = keys, make(chan struct{}, workers-1)
	s.items, s.spare, s.order = pool.ResizeSlice(s.items, rows), pool.ResizeSlice(s.spare, rows), pool.ResizeSlice(s.order, rows)
	varying := varyingBytes(keys, workers)
	s.whole = varying != nil
	keys.eachBlock(workers, func(block *column.Values, first int) {
		for i := range block.Len() {
			key, word := block.At(i), uint64(0)
			if !s.whole {
				word = head(key)
			}
			for _, at := range varying {
				word = word<<8 | uint64(key[at])
			}
			s.items[first+i] = sortItem{word, int32(first + i)}
		}
	})
	s.sortRange(s.items, s.spare, 0)
	s.running.Wait()
	for i, item := range s.items {
		s.order[i] = item.row
	}
	return s.order
}

// varyingBytes returns the places where keys of one length differ, if they fit a word, and otherwise nil.
// Most bytes of a number's key never vary, and going back for a second word costs a cache miss a row.
func varyingBytes(keys rowKeys, workers int) []int {
	const longest = 64
	if len(keys) == 0 || len(keys.of(0)) > longest {
		return nil
	}
	first := keys.of(0)
	var places atomic.Uint64
	var ragged atomic.Bool
	keys.eachBlock(workers, func(block *column.Values, _ int) {
		var differing [longest]byte
		for i := range block.Len() {
			key := block.At(i)
			if len(key) != len(first) {
				ragged.Store(true)
				return
			}
			for at, b := range key {
				differing[at%longest] |= b ^ first[at]
			}
		}
		for at, difference := range differing {
			places.Or(uint64(column.Is(difference != 0)) << at)
		}
	})
	if ragged.Load() || bits.OnesCount64(places.Load()) > 8 {
		return nil
	}
	varying := []int{}
	for rest := places.Load(); rest != 0; rest &= rest - 1 {
		varying = append(varying, bits.TrailingZeros64(rest))
	}
	return varying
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
		if depth += 8; s.whole || len(s.keys.of(items[0].row)) <= depth {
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
