package avro

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/base/parallel"
)

const (
	magic    = "Obj\x01"
	syncSize = 16
	runBytes = 128 << 10
	// maxContent is the most that one file may hold once decompressed.
	maxContent = 1 << 30
)

var (
	// Thousands of small manifests share a few schemas.
	schemas     = memo.New[string, *Type](1 << 20)
	inflaters   = sync.Pool{New: func() any { return flate.NewReader(nil) }}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxContent))
	})
	errTooLarge = errors.New("it holds over 1 GB")
)

// File is a decompressed container file.
type File struct {
	Header map[string][]byte
	Schema *Type
	// Count is the number of records that Records holds.
	Count   int
	Records []byte
}

// Read checks and decompresses a whole file.
func Read(data []byte) (*File, error) {
	d := NewDecoder(data)
	if string(d.take(int64(len(magic)))) != magic {
		return nil, errors.New("it is not an Avro file")
	}
	file := &File{Header: map[string][]byte{}}
	d.Items(func() {
		key := string(d.Sized())
		file.Header[key] = d.Sized()
	})
	marker := d.take(syncSize)
	var runs []run
	for size := runBytes; d.at < len(data); {
		var next block
		next.count = d.Long()
		next.data = d.Sized()
		if !bytes.Equal(d.take(syncSize), marker) {
			return nil, errors.New("a block is cut short or damaged")
		}
		if size >= runBytes {
			runs = append(runs, nil)
			size = 0
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], next)
		size += len(next.data)
		file.Count += int(next.count)
	}
	if d.err != nil {
		return nil, d.err
	}
	var err error
	file.Records, err = decompressAll(runs, string(file.Header["avro.codec"]))
	if err != nil {
		return nil, err
	}
	text := file.Header["avro.schema"]
	file.Schema, err = schemas.Get(context.Background(), string(text), func() (*Type, int64, error) {
		parsed, err := parseSchema(text)
		return parsed, int64(len(text)), err
	})
	if err != nil {
		return nil, fmt.Errorf("its Avro schema is invalid: %w", err)
	}
	return file, nil
}

// Each calls read to consume each record, and checks that nothing is left.
func (f *File) Each(read func(*Decoder)) error {
	d := NewDecoder(f.Records)
	for i := 0; i < f.Count && d.err == nil; i++ {
		read(d)
	}
	if d.at < len(d.data) {
		return errors.New("it holds more than its blocks claim")
	}
	return d.err
}

type block struct {
	count int64
	data  []byte
}

// run is consecutive blocks of about runBytes, which one goroutine decompresses.
type run []block

func decompressAll(runs []run, codec string) ([]byte, error) {
	var total atomic.Int64
	decompressRun := func(_ context.Context, blocks run) ([]byte, error) {
		var content bytes.Buffer
		for _, next := range blocks {
			if total.Load() > maxContent {
				return nil, errTooLarge
			}
			before := content.Len()
			if err := decompress(&content, codec, next.data); err != nil {
				return nil, err
			}
			size := int64(content.Len() - before)
			if next.count < 0 || next.count > size {
				return nil, fmt.Errorf("a block claims %d records", next.count)
			}
			if total.Add(size) > maxContent {
				return nil, errTooLarge
			}
		}
		return content.Bytes(), nil
	}
	parts, err := parallel.Map(context.Background(), runs, runtime.GOMAXPROCS(0), decompressRun)
	return bytes.Join(parts, nil), err
}

func decompress(dst *bytes.Buffer, codec string, block []byte) (err error) {
	switch codec {
	case "", "null":
	case "deflate":
		inflater := inflaters.Get().(io.Reader)
		defer inflaters.Put(inflater)
		err = inflater.(flate.Resetter).Reset(bytes.NewReader(block), nil)
		if err == nil {
			_, err = dst.ReadFrom(io.LimitReader(inflater, maxContent+1))
		}
		return err
	case "snappy":
		block, err = decodeSnappy(block)
	case "zstandard":
		var decoder *zstd.Decoder
		decoder, err = zstdDecoder()
		if err == nil {
			block, err = decoder.DecodeAll(block, nil)
		}
	default:
		err = fmt.Errorf("the Avro codec %q is not supported", codec)
	}
	dst.Write(block)
	return err
}

func decodeSnappy(block []byte) ([]byte, error) {
	end := max(0, len(block)-crc32.Size)
	if size, err := snappy.DecodedLen(block[:end]); err == nil && size > maxContent {
		return nil, errTooLarge
	}
	content, err := snappy.Decode(nil, block[:end])
	if err == nil && crc32.ChecksumIEEE(content) != binary.BigEndian.Uint32(block[end:]) {
		return nil, errors.New("a block's checksum does not match")
	}
	return content, err
}
