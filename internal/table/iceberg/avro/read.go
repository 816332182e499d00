package avro

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/desilt/desilt/internal/memo"
)

const (
	magic    = "Obj\x01"
	syncSize = 16
	// maxContent is the most that one file may hold once decompressed.
	maxContent = 1 << 30
)

var (
	// Thousands of small manifests share a few schemas.
	schemas   = memo.New[string, *Type](1 << 20)
	inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}
	unzstd    = sync.OnceValues(func() (*zstd.Decoder, error) {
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
	var content bytes.Buffer
	for d.at < len(data) {
		count, block := d.Long(), d.Sized()
		if !bytes.Equal(d.take(syncSize), marker) {
			return nil, errors.New("a block is cut short or damaged")
		}
		before := content.Len()
		if err := decompress(&content, string(file.Header["avro.codec"]), block); err != nil {
			return nil, err
		}
		if count < 0 || count > int64(content.Len()-before) {
			return nil, fmt.Errorf("a block claims %d records", count)
		} else if content.Len() > maxContent {
			return nil, errTooLarge
		}
		file.Count += int(count)
	}
	if d.err != nil {
		return nil, d.err
	}
	var err error
	text := file.Header["avro.schema"]
	file.Records = content.Bytes()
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

func decompress(dst *bytes.Buffer, codec string, block []byte) (err error) {
	switch codec {
	case "", "null":
	case "deflate":
		inflater := inflaters.Get().(io.Reader)
		defer inflaters.Put(inflater)
		if err = inflater.(flate.Resetter).Reset(bytes.NewReader(block), nil); err == nil {
			_, err = dst.ReadFrom(io.LimitReader(inflater, maxContent+1))
		}
		return err
	case "snappy":
		block, err = unsnappy(block)
	case "zstandard":
		var decoder *zstd.Decoder
		if decoder, err = unzstd(); err == nil {
			block, err = decoder.DecodeAll(block, nil)
		}
	default:
		err = fmt.Errorf("the Avro codec %q is not supported", codec)
	}
	dst.Write(block)
	return err
}

func unsnappy(block []byte) ([]byte, error) {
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
