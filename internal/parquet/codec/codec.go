// Package codec compresses and decompresses Parquet pages.
package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/pool"
)

// Codec is Parquet's number for a kind of compression.
type Codec = format.CompressionCodec

// Parse reads a codec's name. Plain "lz4" is the Hadoop framing, as in Spark.
func Parse(name string) (Codec, error) {
	if strings.EqualFold(name, "none") {
		return format.Uncompressed, nil
	}
	for c := format.Uncompressed; c <= format.Lz4Raw; c++ {
		if c != format.LZO && strings.EqualFold(name, Name(c)) {
			return c, nil
		}
	}
	return 0, failure.Usagef("unknown codec %q: use snappy, zstd, gzip, lz4, lz4_raw, brotli or uncompressed", name)
}

// Name is the inverse of Parse.
func Name(c Codec) string { return strings.ToLower(c.String()) }

var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20))
		return encoder
	})
	gzipWriters   = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	brotliWriters = sync.Pool{New: func() any { return brotli.NewWriterLevel(nil, 4) }}
)

// CompressNumbers is Compress for values of a fixed width. What they share is often just four
// bytes, which Google's Snappy encoder finds, and the quicker one for text passes over.
func CompressNumbers(c Codec, dst, src []byte) ([]byte, error) {
	if c != format.Snappy {
		return Compress(c, dst, src)
	}
	dst = withRoom(dst, src)
	return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))], nil
}

func withRoom(dst, src []byte) []byte { return pool.Grow(dst, len(src)+len(src)/6+64) }

// Compress appends the compressed form of src to dst, which may move within the pool.
func Compress(c Codec, dst, src []byte) ([]byte, error) {
	dst = withRoom(dst, src)
	free := dst[len(dst):cap(dst)]
	switch c {
	case format.Uncompressed:
		return append(dst, src...), nil
	case format.Snappy:
		return dst[:len(dst)+len(s2.EncodeSnappy(free, src))], nil
	case format.Zstd:
		return zstdEncoder().EncodeAll(src, dst), nil
	case format.Gzip:
		return compressStream(&gzipWriters, dst, src)
	case format.Brotli:
		return compressStream(&brotliWriters, dst, src)
	case format.Lz4Raw:
		n, err := lz4.CompressBlock(src, free, nil)
		return dst[:len(dst)+n], err
	case format.Lz4:
		return compressHadoopLZ4(dst, src)
	}
	return nil, fmt.Errorf("cannot write %s compression", c)
}

func compressStream(writers *sync.Pool, dst, src []byte) ([]byte, error) {
	w := writers.Get().(interface {
		io.WriteCloser
		Reset(io.Writer)
	})
	defer writers.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	if _, err := w.Write(src); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

// hadoopBlock fits the buffer that Hadoop's LZ4 reader has by default.
const hadoopBlock = 128 << 10

func compressHadoopLZ4(dst, src []byte) ([]byte, error) {
	for more := true; more; more = len(src) > 0 {
		block := src[:min(len(src), hadoopBlock)]
		header := len(dst)
		var err error
		if dst, err = Compress(format.Lz4Raw, append(dst, make([]byte, 8)...), block); err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(dst[header:], uint32(len(block)))
		binary.BigEndian.PutUint32(dst[header+4:], uint32(len(dst)-header-8))
		src = src[len(block):]
	}
	return dst, nil
}
