package codec

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/huff0"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/pool"
)

const (
	zstdMagic    = 0xFD2FB528
	zstdMaxBlock = 128 << 10
	// pagesPerTrial is how often a column's pages are compressed both ways.
	pagesPerTrial = 32
	trialSize     = 64 << 10
)

var huffmanTables = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// Compressor compresses the pages of one column, concurrently if need be.
//
// Hashes, UUIDs and dictionary ids have no repeats for Zstandard to find, and the
// search is most of its time. While trials show that, it only Huffman-codes them.
type Compressor struct {
	Codec      Codec
	pages      atomic.Int64
	skipSearch atomic.Bool
}

// Compress returns the compressed form of src, in a buffer from the pool.
func (c *Compressor) Compress(src []byte) ([]byte, error) {
	if c.Codec != format.Zstd || len(src) < trialSize {
		return Compress(c.Codec, nil, src)
	}
	trial := c.pages.Add(1)%pagesPerTrial == 1
	if !trial && c.skipSearch.Load() {
		return huffmanFrame(src), nil
	}
	searched, err := Compress(c.Codec, nil, src)
	if trial {
		coded := huffmanFrame(src)
		c.skipSearch.Store(100*len(coded) <= 106*len(searched))
		pool.Put(coded)
	}
	return searched, err
}

// huffmanFrame returns an ordinary Zstandard frame (RFC 8878) whose blocks have literals and no sequences.
func huffmanFrame(src []byte) []byte {
	const (
		fourByteSizeAndWindow, window128KB = 2 << 6, 7 << 3
		rawBlock, compressedBlock          = 0, 2 << 1
		huffmanLiteralsOf18Bits            = 2 | 3<<2
	)
	table := huffmanTables.Get().(*huff0.Scratch)
	defer huffmanTables.Put(table)
	frame := binary.LittleEndian.AppendUint32(pool.Get(len(src) + len(src)/1000 + 64)[:0], zstdMagic)
	frame = binary.LittleEndian.AppendUint32(append(frame, fourByteSizeAndWindow, window128KB), uint32(len(src)))
	for len(src) > 0 {
		block := src[:min(len(src), zstdMaxBlock)]
		src = src[len(block):]
		last := 1 - min(1, len(src))
		// Any error means that this block gains nothing.
		coded, _, err := huff0.Compress4X(block, table)
		if err != nil || len(block) < 1<<10 || len(coded)+6 >= len(block) {
			frame = append(appendLittleEndian(frame, 3, last|rawBlock|len(block)<<3), block...)
			continue
		}
		frame = appendLittleEndian(frame, 3, last|compressedBlock|(len(coded)+6)<<3)
		frame = appendLittleEndian(frame, 5, huffmanLiteralsOf18Bits|len(block)<<4|len(coded)<<22)
		frame = append(append(frame, coded...), 0)
	}
	return frame
}

func appendLittleEndian(dst []byte, size, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(n))[:len(dst)+size]
}
