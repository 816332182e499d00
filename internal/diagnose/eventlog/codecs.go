package eventlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/desilt/desilt/internal/base/units"
)

// maxBlockSize is the most that Java's LZ4 stream puts in a block, and far more than the others do.
const maxBlockSize = 32 * units.MB

var errBlock = errors.New("a compressed block is not valid")

// decompress picks the codec by the file's extension, as Spark does.
func decompress(name string, file io.Reader) (io.ReadCloser, error) {
	blocks := &blockReader{source: bufio.NewReader(file)}
	switch path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".inprogress"), ".compact")) {
	case ".zstd", ".zst":
		decoder, err := zstd.NewReader(file)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case ".gz":
		return gzip.NewReader(file)
	case ".lz4":
		blocks.next = lz4Block
	case ".snappy":
		blocks.next = snappyBlock
	case ".lzf":
		blocks.next = lzfBlock
	default:
		return io.NopCloser(file), nil
	}
	return io.NopCloser(blocks), nil
}

// blockReader reads the framings of the Java libraries that Spark compresses with.
type blockReader struct {
	source  *bufio.Reader
	next    func(io.Reader) ([]byte, error)
	pending []byte
}

func (b *blockReader) Read(p []byte) (n int, err error) {
	for len(b.pending) == 0 {
		if _, err := b.source.Peek(1); err != nil {
			return 0, err
		}
		b.pending, err = b.next(b.source)
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

func take(r io.Reader, size uint32) ([]byte, error) {
	if size > maxBlockSize {
		return nil, errBlock
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}

// lz4Block reads "LZ4Block", a method, the stored and plain sizes, a checksum and the data.
func lz4Block(r io.Reader) ([]byte, error) {
	const uncompressed = 0x10
	header, err := take(r, 21)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(header[13:])
	if string(header[:8]) != "LZ4Block" || size > maxBlockSize {
		return nil, errBlock
	}
	stored, err := take(r, binary.LittleEndian.Uint32(header[9:]))
	if err != nil || header[8]&0xf0 == uncompressed {
		return stored, err
	}
	plain := make([]byte, size)
	n, err := lz4.UncompressBlock(stored, plain)
	return plain[:max(0, n)], err
}

// snappyBlock reads a size and a block, or passes the 16 bytes that start a stream.
func snappyBlock(r io.Reader) ([]byte, error) {
	header, err := take(r, 4)
	if err != nil {
		return nil, err
	}
	if string(header) == "\x82SNA" {
		_, err := take(r, 12)
		return nil, err
	}
	stored, err := take(r, binary.BigEndian.Uint32(header))
	if err != nil {
		return nil, err
	}
	if size, err := snappy.DecodedLen(stored); err != nil || size > maxBlockSize {
		return nil, errBlock
	}
	return snappy.Decode(nil, stored)
}

// lzfBlock reads "ZV", whether the data is compressed, its stored size, its plain size if so, and the data.
func lzfBlock(r io.Reader) ([]byte, error) {
	header, err := take(r, 5)
	if err != nil {
		return nil, err
	}
	if string(header[:2]) != "ZV" {
		return nil, errBlock
	}
	size := uint32(binary.BigEndian.Uint16(header[3:]))
	if header[2] == 0 {
		return take(r, size)
	}
	stored, err := take(r, 2+size)
	if err != nil {
		return nil, err
	}
	return expandLZF(stored[2:], int(binary.BigEndian.Uint16(stored)))
}

// expandLZF decodes runs that each start with 3 bits of length and 5 of
// distance. Length 0 means a literal, and length 7 goes on in the next byte.
func expandLZF(stored []byte, size int) ([]byte, error) {
	plain := make([]byte, 0, size)
	for len(stored) >= 2 && len(plain) < size {
		length := int(stored[0] >> 5)
		low := int(stored[0] & 31)
		stored = stored[1:]
		if length == 0 {
			if low >= len(stored) {
				return nil, errBlock
			}
			plain = append(plain, stored[:low+1]...)
			stored = stored[low+1:]
			continue
		}
		if length == 7 {
			length += int(stored[0])
			stored = stored[1:]
		}
		if len(stored) == 0 || low<<8+int(stored[0]) >= len(plain) {
			return nil, errBlock
		}
		distance := low<<8 + int(stored[0]) + 1
		for range length + 2 {
			plain = append(plain, plain[len(plain)-distance])
		}
		stored = stored[1:]
	}
	if len(plain) != size {
		return nil, errBlock
	}
	return plain, nil
}
