package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/codec"
)

var (
	errFooter    = errors.New("its footer is corrupt")
	errEncrypted = failure.Refusef("it is encrypted, which is not supported")
)

// The ids of the members that we read, from parquet.thrift.
const (
	footerSchema     = 2
	footerRows       = 3
	footerRowGroups  = 4
	footerKeyValues  = 5
	footerCreatedBy  = 6
	footerEncryption = 8

	pairKey   = 1
	pairValue = 2

	groupChunks = 1
	groupRows   = 3

	chunkFilePath   = 1
	chunkMetadata   = 3
	chunkIndexStart = 6
	chunkIndexSize  = 7
	chunkEncryption = 8

	columnEncodings        = 2
	columnCodec            = 4
	columnEntries          = 5
	columnRawSize          = 6
	columnSize             = 7
	columnDataOffset       = 9
	columnDictionaryOffset = 11
	columnStatistics       = 12
	columnBloomOffset      = 14
)

// RowGroup is a horizontal slice of a file.
type RowGroup struct {
	Rows int64
	// Bytes is its size in the file, and RawBytes its size once decompressed.
	Bytes, RawBytes int64
	chunks          []chunk
}

// Codec returns the compression of the group's largest column.
func (g *RowGroup) Codec() codec.Codec {
	largest := chunk{codec: format.Snappy}
	for _, c := range g.chunks {
		if c.size > largest.size {
			largest = c
		}
	}
	return largest.codec
}

// chunk is one column of one row group.
type chunk struct {
	codec                codec.Codec
	entries              int64
	start, size, rawSize int64
	encodings            Encodings
	bloom                bool
	// statistics are in Thrift, as is the column index.
	statistics            []byte
	indexStart, indexSize int64
}

func (f *File) parseFooter() error {
	r := &thriftReader{data: f.footer}
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			if r.bad || f.rawSchema == nil {
				return errFooter
			}
			return f.checkFooter()
		case id == footerSchema && wire == wireList:
			start := r.at
			r.skip(wire, 0)
			f.rawSchema = r.data[start:r.at]
		case id == footerRows:
			f.Rows = r.int(wire)
		case id == footerRowGroups && wire == wireList:
			for n, _ := r.list(); n > 0 && !r.bad; n-- {
				if err := f.parseRowGroup(r); err != nil {
					return err
				}
			}
		case id == footerKeyValues && wire == wireList:
			f.parseKeyValues(r)
		case id == footerCreatedBy && wire == wireBinary:
			f.CreatedBy = string(r.bytes())
		case id == footerEncryption:
			return errEncrypted
		default:
			r.skip(wire, 0)
		}
	}
}

func (f *File) parseKeyValues(r *thriftReader) {
	f.KeyValues = map[string]string{}
	for n, _ := r.list(); n > 0 && !r.bad; n-- {
		key, value := parseKeyValue(r)
		f.KeyValues[key] = value
	}
}

func parseKeyValue(r *thriftReader) (key, value string) {
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			return key, value
		case id == pairKey && wire == wireBinary:
			key = string(r.bytes())
		case id == pairValue && wire == wireBinary:
			value = string(r.bytes())
		default:
			r.skip(wire, 0)
		}
	}
}

func (f *File) parseRowGroup(r *thriftReader) error {
	var group RowGroup
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			f.RowGroups = append(f.RowGroups, group)
			return nil
		case id == groupChunks && wire == wireList:
			n, _ := r.list()
			first := len(f.chunks)
			for ; n > 0 && !r.bad; n-- {
				c, err := parseChunk(r)
				if err != nil {
					return err
				}
				f.chunks = append(f.chunks, c)
				group.Bytes += c.size
				group.RawBytes += max(c.size, c.rawSize)
			}
			group.chunks = f.chunks[first:]
		case id == groupRows:
			group.Rows = r.int(wire)
		default:
			r.skip(wire, 0)
		}
	}
}

func parseChunk(r *thriftReader) (chunk, error) {
	c := chunk{size: -1}
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop && c.size < 0:
			return c, errFooter
		case wire == wireStop:
			return c, nil
		case id == chunkFilePath && wire == wireBinary:
			if len(r.bytes()) > 0 {
				return c, failure.Refusef("its columns are stored in other files, which is not supported")
			}
		case id == chunkMetadata && wire == wireStruct:
			c = parseColumnMetadata(r)
		case id == chunkIndexStart && wire == wireI64:
			c.indexStart = r.int(wire)
		case id == chunkIndexSize && wire == wireI32:
			c.indexSize = r.int(wire)
		case id == chunkEncryption:
			return c, errEncrypted
		default:
			r.skip(wire, 0)
		}
	}
}

func parseColumnMetadata(r *thriftReader) chunk {
	var c chunk
	var dictionary int64
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			// Writers put 0, or a later offset, for a page that the chunk does not have.
			if dictionary > 0 && (dictionary < c.start || c.start == 0) {
				c.start = dictionary
			}
			return c
		case id == columnEncodings && wire == wireList:
			n, element := r.list()
			for ; n > 0 && !r.bad; n-- {
				c.encodings = c.encodings.With(format.Encoding(r.int(element)))
			}
		case id == columnCodec:
			c.codec = codec.Codec(r.int(wire))
		case id == columnEntries:
			c.entries = r.int(wire)
		case id == columnRawSize:
			c.rawSize = r.int(wire)
		case id == columnSize:
			c.size = r.int(wire)
		case id == columnDataOffset:
			c.start = r.int(wire)
		case id == columnDictionaryOffset:
			dictionary = r.int(wire)
		case id == columnStatistics && wire == wireStruct:
			start := r.at
			r.skip(wire, 0)
			c.statistics = r.data[start:r.at]
		case id == columnBloomOffset:
			c.bloom = r.int(wire) > 0
		default:
			r.skip(wire, 0)
		}
	}
}

// holds reports whether so many bytes from start on lie within the file.
func (f *File) holds(start, size int64) bool { return start >= 0 && size >= 0 && start <= f.size-size }

func (f *File) checkFooter() error {
	const maxRows = 1 << 40
	var rows int64
	for _, group := range f.RowGroups {
		if group.Rows < 0 || group.Rows > maxRows || group.Rows > 0 && len(group.chunks) == 0 {
			return errFooter
		}
		rows += group.Rows
		for _, c := range group.chunks {
			if !f.holds(c.start, c.size) || c.entries < group.Rows {
				return fmt.Errorf("%w: a column lies outside the file or has too few values", errFooter)
			}
		}
	}
	// Old releases of Parquet.Net left the total at 0. Readers go by the row groups.
	if f.Rows == 0 {
		f.Rows = rows
	}
	if rows != f.Rows {
		return fmt.Errorf("%w: it counts %d rows, but its row groups hold %d", errFooter, f.Rows, rows)
	}
	return nil
}
