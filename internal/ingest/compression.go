package ingest

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxCompressions is how many layers are taken off a file. Firehose gzips what is gzipped already.
	maxCompressions = 3
	// magicLength is how many bytes tell a compression.
	magicLength = 10
	// maxWindow bounds the history of Zstandard, as its own command does, and a block of Hadoop's Snappy.
	maxWindow = 128 << 20
)

type compression uint8

const (
	uncompressed compression = iota
	gzipped
	zstandard
	bzipped
	framedSnappy
	hadoopSnappy
)

// compressionOf goes by the first bytes of a layer, of which the file itself is at depth 0.
func compressionOf(head []byte, name string, depth int) compression {
	startsWith := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case startsWith("\x1f\x8b"):
		return gzipped
	case startsWith("\x28\xb5\x2f\xfd"), startsWith("\x50\x2a\x4d\x18"):
		return zstandard
	case startsWith("BZh") && len(head) >= magicLength:
		// The level is followed by the mark of a block, or of the end.
		if mark := string(head[4:magicLength]); mark == "1AY&SY" || mark == "\x17rE8P\x90" {
			return bzipped
		}
	case startsWith("\xff\x06\x00\x00sNaPpY"):
		return framedSnappy
	case startsWith("\x00") && depth == 0 && strings.HasSuffix(name, ".snappy"):
		return hadoopSnappy
	}
	return uncompressed
}

// decompressor takes one layer off one file after another, and keeps its tables between them.
type decompressor struct {
	gzip gzip.Reader
	zstd *zstd.Decoder
	// head holds the start of what comes out.
	head bytes.Buffer
	// output watches all that comes out.
	output watchedReader
}

// open returns nil for what is not compressed.
func (d *decompressor) open(kind compression, r io.Reader) (io.Reader, error) {
	switch kind {
	case gzipped:
		if err := d.gzip.Reset(r); err != nil {
			return nil, err
		}
		return &d.gzip, nil
	case zstandard:
		if d.zstd == nil {
			// These options are valid, and with them the decoder starts no goroutine that would need closing.
			d.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		}
		return d.zstd, d.zstd.Reset(r)
	case bzipped:
		return bzip2.NewReader(r), nil
	case framedSnappy:
		return snappy.NewReader(r), nil
	case hadoopSnappy:
		return &hadoopReader{source: r}, nil
	}
	return nil, nil
}

var errHadoopBlock = errors.New("it is not in Snappy's framing format or Hadoop's")

// hadoopReader reads the Snappy files of Spark and Hive. Each block has its length when decompressed,
// and then chunks that each have their own length.
type hadoopReader struct {
	source       io.Reader
	chunk, plain []byte
	unread       []byte
	leftInBlock  int
}

func (h *hadoopReader) Read(p []byte) (int, error) {
	for len(h.unread) == 0 {
		var err error
		if h.leftInBlock == 0 {
			h.leftInBlock, err = h.readLength()
		} else if err = h.readChunk(); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *hadoopReader) readLength() (int, error) {
	var length uint32
	err := binary.Read(h.source, binary.BigEndian, &length)
	if length > maxWindow {
		return 0, errHadoopBlock
	}
	return int(length), err
}

func (h *hadoopReader) readChunk() error {
	length, err := h.readLength()
	if err != nil {
		return err
	}
	h.chunk = append(h.chunk[:0], make([]byte, length)...)
	if _, err := io.ReadFull(h.source, h.chunk); err != nil {
		return err
	}
	if size, err := snappy.DecodedLen(h.chunk); err != nil || size > h.leftInBlock {
		return errHadoopBlock
	}
	h.plain, err = snappy.Decode(h.plain[:cap(h.plain)], h.chunk)
	h.unread = h.plain
	h.leftInBlock -= len(h.plain)
	return err
}
