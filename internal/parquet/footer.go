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

type chunk struct {
	codec               codec.Codec
	entries             int64
	start, size, rawLen int64
	bloom               bool
}

func (f *File) parseFooter() error {
	r := &thriftReader{data: f.footer}
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == 0:
			if r.bad || f.rawSchema == nil {
				return errFooter
			}
			return f.checkFooter()
		case id == 2 && wire == wireList:
			start := r.at
			r.skip(wire, 0)
			f.rawSchema = r.data[start:r.at]
		case id == 3:
			f.Rows = r.int(wire)
		case id == 4 && wire == wireList:
			for n, _ := r.list(); n > 0 && !r.bad; n-- {
				if err := f.parseRowGroup(r); err != nil {
					return err
				}
			}
		case id == 5 && wire == wireList:
			f.parseKeyValues(r)
		case id == 6 && wire == wireBinary:
			f.CreatedBy = string(r.bytes())
		case id == 8:
			return errEncrypted
		default:
			r.skip(wire, 0)
		}
	}
}

func (f *File) parseKeyValues(r *thriftReader) {
	f.KeyValues = map[string]string{}
	for n, _ := r.list(); n > 0 && !r.bad; n-- {
		var pair [2]string
		for id := 0; ; {
			wire := r.field(&id)
			if wire == 0 {
				break
			}
			if wire == wireBinary && (id == 1 || id == 2) {
				pair[id-1] = string(r.bytes())
			} else {
				r.skip(wire, 0)
			}
		}
		f.KeyValues[pair[0]] = pair[1]
	}
}

func (f *File) parseRowGroup(r *thriftReader) error {
	var group RowGroup
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == 0:
			f.RowGroups = append(f.RowGroups, group)
			return nil
		case id == 1 && wire == wireList:
			n, _ := r.list()
			first := len(f.chunks)
			for ; n > 0 && !r.bad; n-- {
				c, err := parseChunk(r)
				if err != nil {
					return err
				}
				f.chunks = append(f.chunks, c)
				group.Bytes += c.size
				group.RawBytes += max(c.size, c.rawLen)
			}
			group.chunks = f.chunks[first:]
		case id == 3:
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
		case wire == 0 && c.size < 0:
			return c, errFooter
		case wire == 0:
			return c, nil
		case id == 1 && wire == wireBinary:
			if len(r.bytes()) > 0 {
				return c, failure.Refusef("its columns are stored in other files, which is not supported")
			}
		case id == 3 && wire == wireStruct:
			c = parseColumnMetadata(r)
		case id == 8:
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
		case wire == 0:
			if dictionary > 0 && (dictionary < c.start || c.start == 0) {
				c.start = dictionary
			}
			return c
		case id == 4:
			c.codec = codec.Codec(r.int(wire))
		case id == 5:
			c.entries = r.int(wire)
		case id == 6:
			c.rawLen = r.int(wire)
		case id == 7:
			c.size = r.int(wire)
		case id == 9:
			c.start = r.int(wire)
		case id == 11:
			dictionary = r.int(wire)
		case id == 14:
			c.bloom = r.int(wire) > 0
		default:
			r.skip(wire, 0)
		}
	}
}

func (f *File) checkFooter() error {
	const maxRows = 1 << 40
	var rows int64
	for _, group := range f.RowGroups {
		if group.Rows < 0 || group.Rows > maxRows || group.Rows > 0 && len(group.chunks) == 0 {
			return errFooter
		}
		rows += group.Rows
		for _, c := range group.chunks {
			if c.start < 0 || c.size > f.size || c.start > f.size-c.size || c.entries < group.Rows {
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
