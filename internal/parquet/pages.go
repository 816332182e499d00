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
		case wire == 0:
			return
		case id == 1:
			h.kind = format.PageType(r.int(wire))
		case id == 2:
			h.rawSize = int(r.int(wire))
		case id == 3:
			h.size = int(r.int(wire))
		case id == 4:
			h.crc = uint32(r.int(wire))
			h.hasCRC = true
		case wire == wireStruct && (id == 5 || id == 7 || id == 8):
			h.parseDetails(r, id == 8)
		default:
			r.skip(wire, 0)
		}
	}
}

// parseDetails relies on dictionary and V1 headers numbering their fields alike.
func (h *pageHeader) parseDetails(r *thriftReader, v2 bool) {
	var numbers [7]int
	for id := 0; ; {
		wire := r.field(&id)
		if wire == 0 {
			break
		}
		if wire == wireI32 && id > 0 && id < len(numbers) {
			numbers[id] = int(int32(r.int(wire)))
		} else {
			h.uncompressed = h.uncompressed || v2 && id == 7 && wire == wireFalse
			r.skip(wire, 0)
		}
	}
	h.entries = numbers[1]
	if v2 {
		h.encoding = format.Encoding(numbers[4])
		h.defSize = numbers[5]
		h.repSize = numbers[6]
	} else {
		h.encoding = format.Encoding(numbers[2])
		h.defEncoding = format.Encoding(numbers[3])
		h.repEncoding = format.Encoding(numbers[4])
	}
}

// pageReader walks the pages of one column chunk.
type pageReader struct {
	file *File
	// unread is at hand. The rest of the chunk lies between next and end.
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
	p.window = max(leastWindow, int64(float64(f.Window)*float64(c.size)/float64(group.Bytes+1)))
}

// ranged reports whether a page's bytes are overwritten by later pages.
func (p *pageReader) ranged() bool { return int64(len(p.file.tail)) < p.file.size }

// fetch makes n bytes unread, or as many as the chunk has.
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
	p.next += int64(more)
	return p.file.readAt(ctx, p.buffer[kept:], p.next-int64(more))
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
	if min(h.size, h.rawSize, h.entries, h.defSize, h.repSize, int(h.kind)) < 0 ||
		int64(h.size-len(p.unread)) > p.end-p.next || h.defSize+h.repSize > min(h.size, h.rawSize) {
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
