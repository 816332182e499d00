package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
)

// bareGzipHeader starts a member that has no optional fields, by RFC 1952. The rest of its 10 bytes say nothing.
var bareGzipHeader = []byte{0x1f, 0x8b, 8, 0}

const (
	gzipHeaderSize  = 10
	gzipTrailerSize = 8
	maxStoredBlock  = 1<<16 - 1
)

// TakesPrefix reports whether Prefix can be given a block, which decompressed to rawSize bytes.
// Gzip members cannot be joined, since only decoding shows where their last block is. But one may end a page.
func TakesPrefix(c Codec, block []byte, rawSize int) bool {
	if c == format.Gzip && !bytes.HasPrefix(block, bareGzipHeader) {
		return false
	}
	return (Joinable(c) || c == format.Gzip) && IsOrdinary(c, block, rawSize)
}

// Prefix returns one block, in a buffer from the pool, that holds prefix and then raw. block is raw compressed.
func (c Compressor) Prefix(prefix, block, raw []byte) ([]byte, error) {
	if c.Codec == format.Gzip {
		return prefixGzip(prefix, block, raw), nil
	}
	body, ok := BodyOf(c.Codec, block)
	if !ok {
		return prefixZstd(prefix, block, len(raw)), nil
	}
	front, err := c.Compress(nil, prefix)
	defer pool.Put(front)
	if err != nil {
		return nil, err
	}
	out := AppendJoinedHeader(c.Codec, pool.Get(len(front) + len(block))[:0], len(prefix)+len(raw))
	out, err = AppendOwnBody(c.Codec, out, front, prefix)
	return AppendJoinedEnd(c.Codec, body.AppendTo(out)), err
}

// prefixZstd is for a frame that uses the offsets that it inherits. Blocks without matches leave those as they are.
func prefixZstd(prefix, frame []byte, rawSize int) []byte {
	front := appendFrame(growFor(nil, prefix), prefix, nil)
	defer pool.Put(front)
	frontBody, _ := zstdBody(front)
	blocks, _, _ := splitZstdFrame(frame, anyBlock)
	out := AppendJoinedHeader(format.Zstd, pool.Get(len(front) + len(frame))[:0], len(prefix)+rawSize)
	return append(frontBody.AppendTo(out), blocks...)
}

// prefixGzip puts the prefix in stored blocks, which end on a whole byte.
func prefixGzip(prefix, member, raw []byte) []byte {
	const storedHeaderSize = 5
	out := pool.Get(len(member) + len(prefix) + storedHeaderSize*(1+len(prefix)/maxStoredBlock))[:0]
	out = append(out, member[:gzipHeaderSize]...)
	for stored := range slices.Chunk(prefix, maxStoredBlock) {
		out = append(out, 0) // A stored block, and not the last.
		out = binary.LittleEndian.AppendUint16(out, uint16(len(stored)))
		out = binary.LittleEndian.AppendUint16(out, ^uint16(len(stored)))
		out = append(out, stored...)
	}
	out = append(out, member[gzipHeaderSize:len(member)-gzipTrailerSize]...)
	out = binary.LittleEndian.AppendUint32(out, crc32.Update(crc32.ChecksumIEEE(prefix), crc32.IEEETable, raw))
	return binary.LittleEndian.AppendUint32(out, uint32(len(prefix)+len(raw)))
}
