package rewrite

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

// page is a page of the output. Once sealed, it is data followed by blocks.
type page struct {
	encoding             format.Encoding
	dictionary           bool
	rows, entries, nulls int
	bounds               bounds
	// width is that of the page's PLAIN values, or 0.
	width int

	data, blocks []byte
	rawSize      int
	err          error
}

// compress takes bytes that are mostly PLAIN values of the given width, or 0 for any others.
func compress(c codec.Codec, raw []byte, width int) ([]byte, error) {
	if width > 1 {
		return codec.CompressNumbers(c, nil, raw)
	}
	return codec.Compress(c, nil, raw)
}

// seal compresses raw and puts blocks behind it. It takes over both.
func (p *page) seal(c codec.Codec, raw []byte, blocks blockRun) {
	defer pool.Put(raw)
	rawSize := len(raw) + blocks.rawSize
	body, err := compress(c, raw, p.width)
	defer pool.Put(body)
	p.err = err
	if err != nil {
		return
	}
	front := body
	if blocks.rawSize > 0 {
		front = codec.Prefix(body, rawSize)
	}
	header := format.PageHeader{
		UncompressedPageSize: int32(rawSize),
		CompressedPageSize:   int32(len(front) + len(blocks.bodies)),
		CRC:                  int32(crc32.Update(crc32.ChecksumIEEE(front), crc32.IEEETable, blocks.bodies)),
	}
	if p.dictionary {
		header.Type = format.DictionaryPage
		header.DictionaryPageHeader.Set(format.DictionaryPageHeader{NumValues: int32(p.entries), Encoding: format.Plain})
	} else {
		header.DataPageHeader.Set(format.DataPageHeader{
			NumValues:               int32(p.entries),
			Encoding:                p.encoding,
			DefinitionLevelEncoding: format.RLE,
			RepetitionLevelEncoding: format.RLE,
			Statistics:              format.Statistics{NullCount: int64(p.nulls)},
		})
	}
	var encoded []byte
	encoded, p.err = marshal(&header)
	p.rawSize = len(encoded) + rawSize
	p.data = append(append(pool.Get(len(encoded) + len(front))[:0], encoded...), front...)
	p.blocks = blocks.bodies
	if 4*len(p.blocks) < 3*cap(p.blocks) {
		p.blocks = append(pool.Get(len(p.blocks))[:0], p.blocks...)
		pool.Put(blocks.bodies)
	}
}

func (p *page) size() int { return len(p.data) + len(p.blocks) }

func marshal(v any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), v) }

// levels collects the repetition and definition levels of a page.
type levels struct {
	// def stays empty until the first null, which most pages never have.
	rep, def       []uint8
	scratch        []byte
	rows, entries  int
	maxDef, maxRep uint8
}

func (l *levels) add(v *column.Vector, present int) {
	if present < v.Entries || len(l.def) > 0 {
		column.Fill(column.Extend(&l.def, l.entries-len(l.def)), l.maxDef)
		l.def = append(l.def, v.Def...)
		if v.Def == nil {
			column.Fill(column.Extend(&l.def, v.Entries), l.maxDef)
		}
	}
	l.rep = append(l.rep, v.Rep...)
	l.rows += v.Rows()
	l.entries += v.Entries
}

// flush appends the levels as a V1 page begins, and empties them.
func (l *levels) flush(dst []byte) (_ []byte, err error) {
	if l.maxRep > 0 {
		if dst, err = l.appendRuns(dst, l.rep, l.maxRep); err != nil {
			return nil, err
		}
	}
	if l.maxDef > 0 {
		dst, err = l.appendRuns(dst, l.def, l.maxDef)
	}
	l.rep = l.rep[:0]
	l.def = l.def[:0]
	l.rows = 0
	l.entries = 0
	return dst, err
}

func (l *levels) appendRuns(dst []byte, values []uint8, maxLevel uint8) (_ []byte, err error) {
	if len(values) == 0 {
		l.scratch = append(binary.AppendUvarint(l.scratch[:0], uint64(l.entries)<<1), maxLevel)
	} else {
		encoder := rle.Encoding{BitWidth: bits.Len8(maxLevel)}
		l.scratch, err = encoder.EncodeLevels(l.scratch[:0], values)
	}
	start := len(dst) + 4
	dst = appendShortRuns(pool.Grow(dst, 4)[:start], l.scratch, bits.Len8(maxLevel))
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, err
}

// appendShortRuns copies run-length encoded data, and cuts its bit-packed runs to the
// length that other writers use. DuckDB unpacks longer ones at half the speed.
func appendShortRuns(dst, runs []byte, width int) []byte {
	const maxGroups = 60 // a one-byte header, and a multiple of 32 values
	for dst = pool.Grow(dst, len(runs)+len(runs)/maxGroups+1); len(runs) > 0; {
		header, n := binary.Uvarint(runs)
		if header&1 == 0 {
			n += (width + 7) / 8
			dst = append(dst, runs[:n]...)
			runs = runs[n:]
			continue
		}
		runs = runs[n:]
		for left := int(header >> 1); left > 0; left -= maxGroups {
			groups := min(left, maxGroups)
			dst = append(append(dst, byte(groups<<1|1)), runs[:groups*width]...)
			runs = runs[groups*width:]
		}
	}
	return dst
}

// appendBits packs booleans, eight to a byte.
func appendBits(dst, booleans []byte) []byte {
	for ; len(booleans) > 0; booleans = booleans[min(8, len(booleans)):] {
		var group [8]byte
		copy(group[:], booleans)
		dst = append(dst, byte(binary.LittleEndian.Uint64(group[:])*0x0102040810204080>>56))
	}
	return dst
}
