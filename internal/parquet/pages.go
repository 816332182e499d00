package parquet

import (
	"context"
	"errors"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/pool"
)

const (
	maxPageBytes   = 1 << 30
	maxPageEntries = 1 << 27
	leastWindow    = 16 << 10
	maxPageHeader  = 16 << 20
)

var (
	errPageHeader = errors.New("a page header is corrupt")
	errHugePage   = failure.Refusef("a page exceeds the limit of 1 GB or %d values", maxPageEntries)
)

// The ids of the members of a page header, from parquet.thrift.
const (
	headerKind       = 1
	headerRawSize    = 2
	headerSize       = 3
	headerCRC        = 4
	headerData       = 5
	headerDictionary = 7
	headerDataV2     = 8

	// The details of a dictionary page have the same ids as those of a V1 data page.
	detailEntries     = 1
	detailEncoding    = 2
	detailDefEncoding = 3
	detailRepEncoding = 4

	detailV2Encoding     = 4
	detailV2DefSize      = 5
	detailV2RepSize      = 6
	detailV2IsCompressed = 7
)

type pageHeader struct {
	kind                               format.PageType
	rawSize, size, entries             int
	crc                                uint32
	hasCRC, uncompressed               bool
	encoding, defEncoding, repEncoding format.Encoding
	// defSize and repSize are set in V2 pages, whose levels are not compressed.
	defSize, repSize int
}

func (h *pageHeader) parse(r *thriftReader) {
	*h = pageHeader{kind: -1, rawSize: -1, size: -1}
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			return
		case id == headerKind:
			h.kind = format.PageType(r.int(wire))
		case id == headerRawSize:
			h.rawSize = int(r.int(wire))
		case id == headerSize:
			h.size = int(r.int(wire))
		case id == headerCRC:
			h.crc = uint32(r.int(wire))
			h.hasCRC = true
		case wire == wireStruct && (id == headerData || id == headerDictionary || id == headerDataV2):
			h.parseDetails(r, id == headerDataV2)
		default:
			r.skip(wire, 0)
		}
	}
}

func (h *pageHeader) parseDetails(r *thriftReader, v2 bool) {
	var numbers [detailV2RepSize + 1]int
	for id := 0; ; {
		wire := r.field(&id)
		if wire == wireStop {
			break
		}
		if wire == wireI32 && id > 0 && id < len(numbers) {
			numbers[id] = int(int32(r.int(wire)))
			continue
		}
		if v2 && id == detailV2IsCompressed && wire == wireFalse {
			h.uncompressed = true
		}
		r.skip(wire, 0)
	}
	h.entries = numbers[detailEntries]
	if v2 {
		h.encoding = format.Encoding(numbers[detailV2Encoding])
		h.defEncoding = format.RLE
		h.repEncoding = format.RLE
		h.defSize = numbers[detailV2DefSize]
		h.repSize = numbers[detailV2RepSize]
	} else {
		h.encoding = format.Encoding(numbers[detailEncoding])
		h.defEncoding = format.Encoding(numbers[detailDefEncoding])
		h.repEncoding = format.Encoding(numbers[detailRepEncoding])
	}
}

// pageReader walks the pages of one column chunk.
type pageReader struct {
	file *File
	// unread is in memory. The rest of the chunk lies in the file, between the offsets next and end.
	unread    []byte
	next, end int64
	window    int64
	buffer    []byte
}

func (p *pageReader) reset(f *File, group *RowGroup, c *chunk) {
	p.unread = f.inMemory(c)
	p.file = f
	p.next = c.start
	p.end = c.start + c.size
	if p.unread != nil {
		p.next = p.end
		return
	}
	// Each column gets a share of the file's window in proportion to its size.
	p.window = max(leastWindow, int64(float64(f.Window)*float64(c.size)/float64(group.Bytes+1)))
}

// ranged reports whether the file is read in ranges, so that later pages may overwrite a page's bytes.
func (p *pageReader) ranged() bool { return int64(len(p.file.tail)) < p.file.size }

// fetch reads on until unread holds n bytes, or the rest of the chunk.
func (p *pageReader) fetch(ctx context.Context, n int) error {
	kept := len(p.unread)
	more := int(min(p.end-p.next, max(p.window, int64(n-kept))))
	grown := p.buffer
	if kept+more+pool.Padding > cap(grown) {
		grown = pool.Get(kept + more)
		defer pool.Put(p.buffer)
	}
	p.buffer = grown[:kept+more]
	copy(p.buffer, p.unread)
	p.unread = p.buffer
	offset := p.next
	p.next += int64(more)
	return p.file.readAt(ctx, p.buffer[kept:], offset)
}

// read returns the next page's body, checked against its checksum if it has one.
func (p *pageReader) read(ctx context.Context, h *pageHeader) ([]byte, error) {
	for {
		r := thriftReader{data: p.unread}
		h.parse(&r)
		if !r.bad {
			p.unread = p.unread[r.at:]
			break
		}
		if p.next == p.end || len(p.unread) > maxPageHeader {
			return nil, errPageHeader
		}
		if err := p.fetch(ctx, 2*len(p.unread)); err != nil {
			return nil, err
		}
	}
	negative := min(h.size, h.rawSize, h.entries, h.defSize, h.repSize, int(h.kind)) < 0
	overrunsChunk := int64(h.size-len(p.unread)) > p.end-p.next
	levelsOverrunPage := h.defSize+h.repSize > min(h.size, h.rawSize)
	if negative || overrunsChunk || levelsOverrunPage {
		return nil, errPageHeader
	}
	if max(h.size, h.rawSize) > maxPageBytes || h.entries > maxPageEntries {
		return nil, errHugePage
	}
	if h.size > len(p.unread) {
		if err := p.fetch(ctx, h.size); err != nil {
			return nil, err
		}
	}
	body := p.unread[:h.size]
	p.unread = p.unread[h.size:]
	if h.hasCRC && crc32.ChecksumIEEE(body) != h.crc {
		return nil, errors.New("a page is corrupt: its checksum does not match")
	}
	return body, nil
}
