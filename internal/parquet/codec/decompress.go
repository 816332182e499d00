package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/pool"
)

// believableRatio is more than Snappy or LZ4 can reach. Beyond it, memory is
// taken only as data comes out, so a lying header costs nothing.
const believableRatio = 256

var errSize = errors.New("its size is not what its header says")

var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// Decompress returns exactly size bytes, in buffer or in its successor from the pool.
func Decompress(c Codec, buffer, src []byte, size int) ([]byte, error) {
	believable := size <= believableRatio*len(src) || size <= 1<<20
	if believable {
		buffer = pool.Resize(buffer, size+bytes.MinRead)[:size] // A stream is read with that much room to spare.
	}
	n, err := 0, errSize
	switch {
	case c == format.Snappy && believable:
		n, err = decompressSnappy(buffer, src)
	case c == format.Lz4Raw && believable:
		n, err = lz4.UncompressBlock(src, buffer)
	case c == format.Lz4 && believable:
		n, err = decompressHadoopLZ4(buffer, src)
	case c == format.Zstd && believable:
		buffer, err = zstdDecoder().DecodeAll(src, buffer[:0])
		n = len(buffer)
	case c == format.Zstd || c == format.Gzip || c == format.Brotli:
		buffer, err = decompressStream(c, buffer, src, size)
		n = len(buffer)
	case c == format.LZO || c > format.Lz4Raw || c <= format.Uncompressed:
		return buffer, failure.Refusef("compression %s is not supported", c)
	}
	if err == nil && n != size {
		err = errSize
	}
	if err == nil && c == format.Zstd {
		err = checkZstdOffsets(src)
	}
	if err != nil {
		return buffer, fmt.Errorf("a %s page is corrupt: %w", Name(c), err)
	}
	return buffer, nil
}

// decompressSnappy uses the strict decoder. S2's accepts blocks that other
// readers reject, and a block that passes here may be copied into the output.
func decompressSnappy(dst, src []byte) (int, error) {
	if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
		return n, err
	}
	out, err := snappy.Decode(dst, src)
	return len(out), err
}

// decompressHadoopLZ4 also reads bare blocks, which early Arrow wrote under the same codec number.
func decompressHadoopLZ4(dst, src []byte) (int, error) {
	done, rest := 0, src
	for len(rest) >= 4 {
		end := done + int(binary.BigEndian.Uint32(rest))
		rest = rest[4:]
		if end > len(dst) {
			break
		}
		for done < end && len(rest) >= 4 {
			size := int(binary.BigEndian.Uint32(rest))
			if size > len(rest)-4 {
				return lz4.UncompressBlock(src, dst)
			}
			n, err := lz4.UncompressBlock(rest[4:4+size], dst[done:end])
			if err != nil {
				return lz4.UncompressBlock(src, dst)
			}
			done, rest = done+n, rest[4+size:]
		}
	}
	if done == len(dst) {
		return done, nil
	}
	return lz4.UncompressBlock(src, dst)
}

func decompressStream(c Codec, buffer, src []byte, size int) ([]byte, error) {
	var r io.Reader
	switch c {
	case format.Brotli:
		r = brotli.NewReader(bytes.NewReader(src))
	case format.Gzip:
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err := reader.Reset(bytes.NewReader(src)); err != nil {
			return buffer, err
		}
		r = reader
	default:
		reader, err := zstd.NewReader(bytes.NewReader(src), zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return buffer, err
		}
		defer reader.Close()
		r = reader
	}
	out := bytes.NewBuffer(buffer[:0])
	_, err := out.ReadFrom(io.LimitReader(r, int64(size)+1))
	return out.Bytes(), err
}

// afterEmptyGzipMember is the checksum and size of an empty member, and the magic number of the next.
var afterEmptyGzipMember = []byte{0, 0, 0, 0, 0, 0, 0, 0, 0x1f, 0x8b}

// ShowsCodec reports whether a page's own bytes show that it is an ordinary one of this codec, without decompressing.
// Brotli and LZ4 have no header that would.
func ShowsCodec(c Codec, page []byte, rawSize int) bool {
	switch c {
	case format.Snappy:
		size, err := snappy.DecodedLen(page)
		return err == nil && size == rawSize
	case format.Gzip, format.Zstd:
		return IsOrdinary(c, page, rawSize)
	}
	return false
}

// IsOrdinary reports whether a page that decompressed to rawSize bytes has the form that every reader takes.
// Some writers put several gzip members or Zstandard frames in a page, or give LZ4 another framing than Hadoop's.
func IsOrdinary(c Codec, page []byte, rawSize int) bool {
	switch c {
	case format.Snappy, format.Lz4Raw, format.Brotli:
		return true
	case format.Gzip:
		// A member ends with its own raw size. If the last one holds everything, any before it are empty.
		lastHoldsAll := len(page) >= 4 && int(binary.LittleEndian.Uint32(page[len(page)-4:])) == rawSize
		return lastHoldsAll && !bytes.Contains(page, afterEmptyGzipMember)
	case format.Zstd:
		_, _, isOneFrame := splitZstdFrame(page, anyBlock)
		return isOneFrame
	}
	return false
}
