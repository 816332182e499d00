package writer

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/column"
)

// BloomFilter says how large a column's filters are. The zero value gives about one false positive in a hundred.
type BloomFilter struct {
	FalsePositiveRate float64
	// MaxBytes bounds the filter of one row group. 0 means no bound.
	MaxBytes int64
	// Inherited means that the filter is there because an input had one. It may shrink to keep the inputs' size.
	Inherited bool
}

// blocks returns the size of a filter for so many values. Some readers take only powers of two.
func (f BloomFilter) blocks(values int) int {
	// The formula is Parquet's. A tenth more makes up for blocks that fill unevenly.
	bitsPerValue := 1.1 * -8 / math.Log(1-math.Pow(cmp.Or(f.FalsePositiveRate, 0.01), 1.0/8))
	wanted := bitsPerValue * float64(values) / 8
	// Readers refuse a larger filter than this.
	limit := min(cmp.Or(f.MaxBytes, math.MaxInt64), 128<<20)
	size := int64(bloom.BlockSize)
	for float64(size) < wanted && 2*size <= limit {
		size *= 2
	}
	return int(size / bloom.BlockSize)
}

// bloomHashes collects the values of a chunk that gets a bloom filter.
type bloomHashes struct {
	// wanted takes effect with the next chunk, since a filter must cover all of one.
	wanted, collecting bool
	options            BloomFilter
	hashes             []uint64
	decimal            byteDecimal
}

func (b *bloomHashes) add(values *column.Values) {
	for i := 0; b.collecting && i < values.Len(); i++ {
		b.hashes = append(b.hashes, xxhash.Sum64(b.decimal.converted(values.At(i))))
	}
}

// size estimates the filter so far.
func (b *bloomHashes) size() int {
	if len(b.hashes) == 0 {
		return 0
	}
	return b.options.blocks(len(b.hashes)) * bloom.BlockSize * 3 / 4
}

// distinct estimates the number of distinct hashes, by counting those in a 64th of their range.
func (b *bloomHashes) distinct() int {
	shift := 0
	if len(b.hashes) > 1<<15 {
		shift = 6
	}
	var sample []uint64
	for _, hash := range b.hashes {
		if bits.LeadingZeros64(hash) >= shift {
			sample = append(sample, hash)
		}
	}
	slices.Sort(sample)
	// Adding to the count keeps the filter large enough where the sample is too small to tell.
	return min(len(b.hashes), (len(slices.Compact(sample))+4*shift)<<shift)
}

// finish returns the filter, or nil.
func (b *bloomHashes) finish() bloom.SplitBlockFilter {
	if len(b.hashes) == 0 {
		return nil
	}
	filter := make(bloom.SplitBlockFilter, b.options.blocks(b.distinct()))
	filter.InsertBulk(b.hashes)
	b.hashes = b.hashes[:0]
	return filter
}

func bloomHeader(filter bloom.SplitBlockFilter) ([]byte, error) {
	return marshal(&format.BloomFilterHeader{
		NumBytes:    int32(len(filter.Bytes())),
		Algorithm:   format.BloomFilterAlgorithm{Value: &format.SplitBlockAlgorithm{}},
		Hash:        format.BloomFilterHash{Value: &format.XxHash{}},
		Compression: format.BloomFilterCompression{Value: &format.BloomFilterUncompressed{}},
	})
}

// fitBloomFilters halves the inherited filters while the row group takes more than limit. A few small filters in the
// inputs, as DuckDB writes for its dictionaries, can otherwise become a large one. They keep at least leastBytes.
func (e *Encoder) fitBloomFilters(group *RowGroup, limit, leastBytes int64) {
	var chunks []*encodedChunk
	var bytes int64
	for _, part := range group.stored() {
		for leaf, chunk := range part.chunks {
			if chunk.bloom != nil && e.columns[leaf].plain.bloom.options.Inherited {
				chunks = append(chunks, chunk)
				bytes += chunk.bloomSize()
			}
		}
	}
	if bytes <= leastBytes {
		return
	}
	for excess := e.sizeWithFooter(group) - limit; excess > 0; {
		largest := slices.MaxFunc(chunks, func(a, b *encodedChunk) int { return len(a.bloom) - len(b.bloom) })
		saving := largest.bloomSize() / 2
		if len(largest.bloom) == 1 || bytes-saving < leastBytes {
			return
		}
		largest.bloom = halved(largest.bloom)
		bytes -= saving
		excess -= saving
	}
}

func (c *encodedChunk) bloomSize() int64 { return int64(len(c.bloom)) * bloom.BlockSize }

// halved returns the filter that the same values give in half the blocks. It overwrites its argument.
func halved(filter bloom.SplitBlockFilter) bloom.SplitBlockFilter {
	half := filter[:len(filter)/2]
	for i := range half {
		for word := range half[i] {
			half[i][word] = filter[2*i][word] | filter[2*i+1][word]
		}
	}
	return half
}
