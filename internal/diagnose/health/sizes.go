package health

import (
	"slices"

	"github.com/desilt/desilt/internal/base/arith"
	"github.com/desilt/desilt/internal/base/units"
)

// Bin counts the files from one size up to the next bin's.
type Bin struct {
	From  int64 `json:"from_bytes"`
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

var binStarts = [...]int64{
	0, 32 * units.KB, 128 * units.KB, 512 * units.KB, 2 * units.MB,
	8 * units.MB, 32 * units.MB, 128 * units.MB, 512 * units.MB,
}

func histogram(sorted []int64) []Bin {
	bins := make([]Bin, len(binStarts))
	for i := len(bins) - 1; i >= 0; i-- {
		first, _ := slices.BinarySearch(sorted, binStarts[i])
		bins[i] = Bin{From: binStarts[i], Files: int64(len(sorted) - first), Bytes: arith.Sum(sorted[first:])}
		sorted = sorted[:first]
	}
	return bins
}

func median(sorted []int64) int64 {
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// sorter sorts file sizes by radix, which on millions is several times faster than comparing them.
type sorter struct{ scratch []int64 }

const (
	radixBits      = 9
	radixThreshold = 256
)

func (s *sorter) sort(sizes []int64) {
	var bits int64
	for _, size := range sizes {
		bits |= size
	}
	if len(sizes) < radixThreshold || bits < 0 {
		slices.Sort(sizes)
		return
	}
	s.scratch = slices.Grow(s.scratch[:0], len(sizes))
	from := sizes
	to := s.scratch[:len(sizes)]
	for shift := 0; bits>>shift != 0; shift += radixBits {
		var starts [1 << radixBits]int
		for _, size := range from {
			starts[size>>shift&(1<<radixBits-1)]++
		}
		next := 0
		for digit, count := range starts {
			starts[digit] = next
			next += count
		}
		for _, size := range from {
			start := &starts[size>>shift&(1<<radixBits-1)]
			to[*start] = size
			*start++
		}
		from, to = to, from
	}
	copy(sizes, from)
}
