package writer

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// deltaLayout is how DELTA_BINARY_PACKED divides its values. The library's encoder has only the first of ours.
type deltaLayout struct{ blockSize, miniBlocks int }

var (
	// shortBlocks, as Java writes them, follow changes in the data closely.
	shortBlocks = deltaLayout{blockSize: 128, miniBlocks: 4}
	// longBlocks, as DuckDB writes them, spend least on headers.
	longBlocks = deltaLayout{blockSize: 2048, miniBlocks: 8}
)

// appendDeltas appends at least one number as DELTA_BINARY_PACKED, in the layout that is smaller.
// Differences wrap around at the numbers' own width, since some readers reject wider ones.
func appendDeltas[T int32 | int64](dst []byte, numbers []T) []byte {
	deltas := pool.Slice[T](len(numbers) - 1)
	defer pool.PutSlice(&deltas)
	for i := range deltas {
		deltas[i] = numbers[i+1] - numbers[i]
	}
	layout := shortBlocks
	sample := deltas[:min(len(deltas), 4*longBlocks.blockSize)]
	if deltaSize(sample, longBlocks) < deltaSize(sample, shortBlocks) {
		layout = longBlocks
	}
	dst = pool.Grow(dst, 4*binary.MaxVarintLen64)
	dst = binary.AppendUvarint(dst, uint64(layout.blockSize))
	dst = binary.AppendUvarint(dst, uint64(layout.miniBlocks))
	dst = binary.AppendUvarint(dst, uint64(len(numbers)))
	dst = binary.AppendVarint(dst, int64(numbers[0]))
	return appendDeltaBlocks(dst, deltas, layout)
}

func deltaSize[T int32 | int64](deltas []T, layout deltaLayout) int {
	encoded := appendDeltaBlocks(nil, deltas, layout)
	defer pool.Put(encoded)
	return len(encoded)
}

func appendDeltaBlocks[T int32 | int64](dst []byte, deltas []T, layout deltaLayout) []byte {
	offsets := make([]T, layout.blockSize/layout.miniBlocks)
	for block := range slices.Chunk(deltas, layout.blockSize) {
		least := slices.Min(block)
		dst = pool.Grow(dst, binary.MaxVarintLen64+layout.miniBlocks+8*layout.blockSize)
		dst = binary.AppendVarint(dst, int64(least))
		// The last block has a width, but no data, for each miniblock that it does not need.
		widths := column.Extend(&dst, layout.miniBlocks)
		clear(widths)
		for i := 0; len(block) > 0; i++ {
			miniBlock := block[:min(len(block), len(offsets))]
			block = block[len(miniBlock):]
			var used T
			for k, delta := range miniBlock {
				offsets[k] = delta - least
				used |= offsets[k]
			}
			clear(offsets[len(miniBlock):])
			width := unsignedBitLen(used)
			widths[i] = byte(width)
			if width > 0 {
				bitpack.Pack(column.Extend(&dst, len(offsets)*width/8), offsets, uint(width))
			}
		}
	}
	return dst
}

func unsignedBitLen[T int32 | int64](n T) int {
	if narrow, ok := any(n).(int32); ok {
		return bits.Len32(uint32(narrow))
	}
	return bits.Len64(uint64(n))
}

// appendDeltaStrings appends at least one value as DELTA_LENGTH_BYTE_ARRAY.
// With sharePrefixes, each leaves out what it shares with the one before, which is DELTA_BYTE_ARRAY.
func appendDeltaStrings(dst []byte, values *column.Values, sharePrefixes bool) []byte {
	prefixes := pool.Slice[int32](values.Len())
	defer pool.PutSlice(&prefixes)
	lengths := pool.Slice[int32](values.Len())
	defer pool.PutSlice(&lengths)
	var previous []byte
	total := 0
	for i := range lengths {
		value := values.At(i)
		shared := commonPrefix(previous, value)
		prefixes[i] = int32(shared)
		lengths[i] = int32(len(value) - shared)
		total += len(value) - shared
		if sharePrefixes {
			previous = value
		}
	}
	if sharePrefixes {
		dst = appendDeltas(dst, prefixes)
	}
	dst = pool.Grow(appendDeltas(dst, lengths), total)
	for i, shared := range prefixes {
		dst = append(dst, values.At(i)[shared:]...)
	}
	return dst
}

func commonPrefix(a, b []byte) int {
	limit := min(len(a), len(b))
	n := 0
	for ; n+8 <= limit; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
