package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/desilt/desilt/internal/base/pool"
)

// Compressor is a codec at a level.
type Compressor struct {
	Codec Codec
	// Level is on the codec's usual scale, and is brought into its range. 0 is a quick level of our choice.
	Level int
	// Habit, if set, is shared by the pages of one column, and lets the quick level learn from them.
	Habit *Habit
}

// strongerLevels are the levels above the quick one that match what other writers do by default.
// Snappy has no levels, so its numbers only stand for our encoders.
var strongerLevels = map[Codec][]int{
	format.Snappy: {snappyReference, snappyThorough},
	format.Zstd:   {3, 7},
	format.Gzip:   {7, 9},
	format.Brotli: {8, 10},
	format.Lz4:    {1},
	format.Lz4Raw: {1},
}

const (
	snappyReference = 1
	snappyThorough  = 2

	quickGzipLevel   = 5
	quickBrotliLevel = 4
)

// Stronger returns the next level that is worth trying for a smaller result, if there is one.
func (c Compressor) Stronger() (Compressor, bool) {
	for _, level := range strongerLevels[c.Codec] {
		if level > c.Level {
			return Compressor{Codec: c.Codec, Level: level}, true
		}
	}
	return c, false
}

// CompressNumbers is Compress for bytes that end with values of a fixed width. What those share is often just four
// bytes, which Google's Snappy encoder finds, and the quicker one for text passes over.
func (c Compressor) CompressNumbers(dst, src []byte, width int) ([]byte, error) {
	if c.Codec == format.Zstd && c.Level == 0 {
		var done bool
		switch width {
		case 4:
			dst, done = appendZstdNumbers[uint32](dst, src, c.Habit)
		case 8:
			dst, done = appendZstdNumbers[uint64](dst, src, c.Habit)
		}
		if done {
			return dst, nil
		}
	}
	if c.Codec != format.Snappy {
		return c.Compress(dst, src)
	}
	if c.Level == 0 && width == numberSize {
		dst = growFor(dst, src)
		if block := encodeSnappyNumbers(dst[len(dst):cap(dst)], src); block != nil {
			return dst[:len(dst)+len(block)], nil
		}
	}
	c.Level = max(c.Level, snappyReference)
	return c.Compress(dst, src)
}

// CompressByteArrays is Compress for bytes that hold, from first on, values that each follow their length.
func (c Compressor) CompressByteArrays(dst, src []byte, first int) ([]byte, error) {
	if c.Codec == format.Zstd && c.Level == 0 {
		var done bool
		dst, done = appendZstdByteArrays(dst, src, first)
		if done {
			return dst, nil
		}
	}
	if c.Codec == format.Snappy && c.Level == 0 {
		dst = growFor(dst, src)
		if block := encodeSnappyByteArrays(dst[len(dst):cap(dst)], src, first); block != nil {
			return dst[:len(dst)+len(block)], nil
		}
	}
	return c.Compress(dst, src)
}

// growFor makes room for a block of src, however badly it compresses.
func growFor(dst, src []byte) []byte { return pool.Grow(dst, len(src)+len(src)/6+64) }

// Compress appends the compressed form of src to dst, which may move within the pool.
func (c Compressor) Compress(dst, src []byte) ([]byte, error) {
	dst = growFor(dst, src)
	free := dst[len(dst):cap(dst)]
	switch c.Codec {
	case format.Uncompressed:
		return append(dst, src...), nil
	case format.Snappy:
		return dst[:len(dst)+len(c.encodeSnappy(free, src))], nil
	case format.Zstd:
		return c.compressZstd(dst, src), nil
	case format.Gzip:
		return compressGzip(dst, src, min(cmp.Or(max(c.Level, 0), quickGzipLevel), gzip.BestCompression))
	case format.Brotli:
		return compressBrotli(dst, src, min(cmp.Or(max(c.Level, 0), quickBrotliLevel), brotli.BestCompression))
	case format.Lz4Raw:
		n, err := c.encodeLZ4(free, src)
		return dst[:len(dst)+n], err
	case format.Lz4:
		return c.compressHadoopLZ4(dst, src)
	}
	return nil, fmt.Errorf("cannot write %s compression", c.Codec)
}

func (c Compressor) encodeSnappy(dst, src []byte) []byte {
	switch {
	case c.Level >= snappyThorough:
		return s2.EncodeSnappyBetter(dst, src)
	case c.Level == snappyReference:
		return snappy.Encode(dst, src)
	}
	return s2.EncodeSnappy(dst, src)
}

func (c Compressor) encodeLZ4(dst, src []byte) (int, error) {
	if c.Level > 0 {
		return lz4.CompressBlockHC(src, dst, lz4.Level1, nil, nil)
	}
	return lz4.CompressBlock(src, dst, nil)
}

// zstdEncoders has an encoder for each of the library's four levels.
// Each page that is compressed at once takes its own tables, which at the high levels are tens of megabytes.
var zstdEncoders = [...]func() *zstd.Encoder{
	zstd.SpeedFastest:           lazyZstdEncoder(zstd.SpeedFastest, 1<<20, 64),
	zstd.SpeedDefault:           lazyZstdEncoder(zstd.SpeedDefault, 2<<20, 16),
	zstd.SpeedBetterCompression: lazyZstdEncoder(zstd.SpeedBetterCompression, 2<<20, 8),
	zstd.SpeedBestCompression:   lazyZstdEncoder(zstd.SpeedBestCompression, 2<<20, 2),
}

func zstdEncoderAt(level int) *zstd.Encoder { return zstdEncoders[zstd.EncoderLevelFromZstd(level)]() }

func lazyZstdEncoder(level zstd.EncoderLevel, window, maxConcurrency int) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		// The options are constant and valid.
		encoder, _ := zstd.NewWriter(nil,
			zstd.WithEncoderLevel(level),
			zstd.WithWindowSize(window),
			zstd.WithEncoderConcurrency(min(maxConcurrency, runtime.GOMAXPROCS(0), runtime.NumCPU())),
			zstd.WithEncoderCRC(false),
			zstd.WithZeroFrames(true),
			zstd.WithAllLitEntropyCompression(true))
		return encoder
	})
}

// The idle writers of each level.
var (
	gzipWriters   [gzip.BestCompression + 1]sync.Pool
	brotliWriters [brotli.BestCompression + 1]sync.Pool
)

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func compressGzip(dst, src []byte, level int) ([]byte, error) {
	w, ok := gzipWriters[level].Get().(*gzip.Writer)
	if !ok {
		var err error
		w, err = gzip.NewWriterLevel(nil, level)
		if err != nil {
			return nil, err
		}
	}
	defer gzipWriters[level].Put(w)
	return compressStream(w, dst, src)
}

func compressBrotli(dst, src []byte, level int) ([]byte, error) {
	w, ok := brotliWriters[level].Get().(*brotli.Writer)
	if !ok {
		w = brotli.NewWriterLevel(nil, level)
	}
	defer brotliWriters[level].Put(w)
	return compressStream(w, dst, src)
}

func compressStream(w streamWriter, dst, src []byte) ([]byte, error) {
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

// compressHadoopLZ4 writes at least one block, each behind its raw and its compressed size.
func (c Compressor) compressHadoopLZ4(dst, src []byte) ([]byte, error) {
	bare := Compressor{Codec: format.Lz4Raw, Level: c.Level}
	for {
		block := src[:min(len(src), hadoopBlock)]
		src = src[len(block):]
		header := len(dst)
		var err error
		dst, err = bare.Compress(append(dst, make([]byte, 8)...), block)
		if err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(dst[header:], uint32(len(block)))
		binary.BigEndian.PutUint32(dst[header+4:], uint32(len(dst)-header-8))
		if len(src) == 0 {
			return dst, nil
		}
	}
}
