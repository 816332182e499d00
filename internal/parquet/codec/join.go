package codec

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
)

// Separately compressed blocks can be put end to end without compressing them again, if none depends on what
// comes before it. The result is one ordinary Snappy block or Zstandard frame:
//
//	AppendJoinedHeader, the Body of each block, AppendJoinedEnd

// Joinable reports whether blocks of the codec can be joined at all.
func Joinable(c Codec) bool { return c == format.Snappy || c == format.Zstd }

// AppendJoinedHeader starts a joined block that holds rawSize bytes in all.
func AppendJoinedHeader(c Codec, dst []byte, rawSize int) []byte {
	if c == format.Snappy {
		return binary.AppendUvarint(dst, uint64(rawSize))
	}
	const fourByteSize = 2 << 6
	windowLog := bits.Len(uint(min(max(rawSize, zstdMaxBlock), zstdMaxWindow) - 1))
	dst = binary.LittleEndian.AppendUint32(dst, zstdMagic)
	dst = append(dst, fourByteSize, byte(windowLog-10)<<3)
	return binary.LittleEndian.AppendUint32(dst, uint32(rawSize))
}

// Body is what a block contributes to a joined one.
type Body struct {
	data []byte
	// lastHeader is where in data a Zstandard block is marked as the last, or -1.
	lastHeader int
}

// BodyOf reports false if a block cannot be joined. It must have been decompressed without error, or be our own.
func BodyOf(c Codec, block []byte) (Body, bool) {
	if c == format.Zstd {
		return zstdBody(block)
	}
	// Snappy's back-references are relative, and never reach before the block.
	_, n := binary.Uvarint(block)
	return Body{data: block[n:], lastHeader: -1}, true
}

// AppendTo appends the body to dst, which may move within the pool.
func (b Body) AppendTo(dst []byte) []byte {
	start := len(dst)
	dst = append(pool.Grow(dst, len(b.data)), b.data...)
	if b.lastHeader >= 0 {
		dst[start+b.lastHeader] &^= zstdLastBlock
	}
	return dst
}

// AppendJoinedEnd ends a joined block. dst may move within the pool.
func AppendJoinedEnd(c Codec, dst []byte) []byte {
	if c == format.Snappy {
		return dst
	}
	return appendZstdBlockHeader(pool.Grow(dst, zstdBlockHeader), zstdLastBlock)
}

// AppendOwnBody appends the body of a block that a Compressor made of raw. dst may move within the pool.
func AppendOwnBody(c Codec, dst, block, raw []byte) ([]byte, error) {
	if body, ok := BodyOf(c, block); ok {
		return body.AppendTo(dst), nil
	}
	// The library's quick level does not start with an inherited offset, though it makes no such promise.
	quick, err := Compressor{Codec: c}.Compress(nil, raw)
	defer pool.Put(quick)
	if err != nil {
		return dst, err
	}
	if body, ok := BodyOf(c, quick); ok {
		return body.AppendTo(dst), nil
	}
	return appendZstdRawBlocks(dst, raw), nil
}

// Insertion is Size new bytes before the byte At of a block's raw bytes.
type Insertion struct{ At, Size int }

// Insert returns a joinable block of grown, in a buffer from the pool, without a search for matches.
// grown is what a sound block holds, with the insertions, which are in ascending order.
func Insert(c Codec, block, grown []byte, insertions []Insertion) ([]byte, bool) {
	if c == format.Zstd {
		return insertIntoZstd(block, grown, insertions)
	}
	return insertIntoSnappy(block, grown, insertions), true
}

// These are from RFC 8878.
const (
	zstdMagic       = 0xfd2fb528
	zstdMaxBlock    = 128 << 10
	zstdBlockHeader = 3
	zstdChecksum    = 4
	zstdLastBlock   = 1

	zstdRepeatedByteBlock = 1
	zstdCompressedBlock   = 2

	// zstdMaxWindow is the farthest that a joined frame refers back. Decoders need support only twice that.
	zstdMaxWindow = 4 << 20
)

func appendZstdBlockHeader(dst []byte, header int) []byte {
	return append(dst, byte(header), byte(header>>8), byte(header>>16))
}

func appendZstdRawBlocks(dst, raw []byte) []byte {
	dst = pool.Grow(dst, len(raw)+zstdBlockHeader*(1+len(raw)/zstdMaxBlock))
	for len(raw) > 0 {
		size := min(len(raw), zstdMaxBlock)
		dst = append(appendZstdBlockHeader(dst, size<<3), raw[:size]...)
		raw = raw[size:]
	}
	return dst
}

func zstdBody(frame []byte) (Body, bool) {
	var offsets repeatOffsets
	independent := func(block zstdBlock) bool {
		return block.compressed == nil || offsets.allOwn() || offsets.follow(block.compressed)
	}
	blocks, last, ok := splitZstdFrame(frame, independent)
	if !ok && offsets.leftEarly {
		offsets = repeatOffsets{thorough: true}
		blocks, last, ok = splitZstdFrame(frame, independent)
	}
	if !ok {
		return Body{}, false
	}
	if len(blocks)-last == zstdBlockHeader {
		return Body{data: blocks[:last], lastHeader: -1}, true // Streaming writers often end with an empty block.
	}
	return Body{data: blocks, lastHeader: last}, true
}

func anyBlock(zstdBlock) bool { return true }

// zstdBlock is either compressed, or stands for storedSize raw bytes.
type zstdBlock struct {
	compressed []byte
	storedSize int
}

// splitZstdFrame returns the blocks of a frame, and where among them the last one starts.
// It reports false unless that is exactly one frame, with a small window, whose blocks are all accepted.
func splitZstdFrame(frame []byte, accept func(zstdBlock) bool) (blocks []byte, last int, ok bool) {
	var header zstd.Header
	if header.Decode(frame) != nil || header.Skippable || header.DictionaryID != 0 {
		return nil, 0, false
	}
	smallContent := header.HasFCS && header.FrameContentSize <= zstdMaxWindow
	smallWindow := !header.SingleSegment && header.WindowSize <= zstdMaxWindow
	if !smallContent && !smallWindow {
		return nil, 0, false
	}
	blocks = frame[header.HeaderSize:]
	if header.HasCheckSum {
		blocks = blocks[:max(0, len(blocks)-zstdChecksum)]
	}
	for at := 0; at+zstdBlockHeader <= len(blocks); {
		fields := int(blocks[at]) | int(blocks[at+1])<<8 | int(blocks[at+2])<<16
		kind := fields >> 1 & 3
		size := fields >> 3
		if kind > zstdCompressedBlock || size > zstdMaxBlock {
			break
		}
		block := zstdBlock{storedSize: size}
		if kind == zstdRepeatedByteBlock {
			size = 1
		}
		end := at + zstdBlockHeader + size
		if end > len(blocks) {
			break
		}
		if kind == zstdCompressedBlock {
			block = zstdBlock{compressed: blocks[end-size : end]}
		}
		if !accept(block) {
			break
		}
		if fields&zstdLastBlock != 0 {
			return blocks, at, end == len(blocks)
		}
		at = end
	}
	return nil, 0, false
}
