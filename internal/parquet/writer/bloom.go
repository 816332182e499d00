package writer

import (
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/column"
)

// bloomBitsPerValue gives about one false positive in a hundred.
const bloomBitsPerValue = 11

// bloomHashes collects the values of a chunk whose inputs had bloom filters, so that lookups stay quick.
type bloomHashes struct {
	// wanted takes effect with the next chunk, since a filter must cover all of one.
	wanted, collecting bool
	hashes             []uint64
	decimal            byteDecimal
}

func (b *bloomHashes) add(values *column.Values) {
	for i := 0; b.collecting && i < values.Len(); i++ {
		b.hashes = append(b.hashes, xxhash.Sum64(b.decimal.converted(values.At(i))))
	}
}

// finish returns the filter with its header, or nil.
func (b *bloomHashes) finish() ([]byte, error) {
	if len(b.hashes) == 0 {
		return nil, nil
	}
	// Some readers take only sizes that are powers of two.
	blocks := 1
	for blocks < bloom.NumSplitBlocksOf(int64(len(b.hashes)), bloomBitsPerValue) {
		blocks *= 2
	}
	filter := make(bloom.SplitBlockFilter, blocks)
	filter.InsertBulk(b.hashes)
	b.hashes = b.hashes[:0]
	header, err := marshal(&format.BloomFilterHeader{
		NumBytes:    int32(len(filter.Bytes())),
		Algorithm:   format.BloomFilterAlgorithm{Value: &format.SplitBlockAlgorithm{}},
		Hash:        format.BloomFilterHash{Value: &format.XxHash{}},
		Compression: format.BloomFilterCompression{Value: &format.BloomFilterUncompressed{}},
	})
	return slices.Concat(header, filter.Bytes()), err
}
