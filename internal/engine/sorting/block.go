package sorting

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	sections         = 4
	sectionAlignment = 8
)

// block is some sorted rows in one buffer, laid out much as they are in memory, so that
// reading it back is little more than a copy. It starts with a blockHeader, and a columnHeader for each column.
type block []byte

type blockHeader struct{ rows, weight int }

// columnHeader locates one column in a block. Its sections are values, offsets, and definition and repetition levels.
type columnHeader struct {
	entries, width int32
	// narrowed counts the values, if their section is narrowed.
	narrowed     int32
	coded        bool
	starts, ends [sections]uint32
}

func (b block) header() *blockHeader { return &unsafecast.Slice[blockHeader](b)[0] }

func (b block) columnHeader(leaf int) *columnHeader {
	return &unsafecast.Slice[columnHeader](b[unsafe.Sizeof(blockHeader{}):])[leaf]
}

// pack lays out rows as blocks, in buffers from the pool. It goes column by column, since one column fits in the cache.
func (g *gatherer) pack(b *Batch, parts []blockRows) []block {
	blocks := make([]block, len(parts))
	rows := 0
	for i, part := range parts {
		blocks[i] = newBlock(part, len(b.columns))
		rows += len(part.rows)
	}
	for leaf := range b.columns {
		h := &b.columns[leaf]
		h.warm(rows)
		for i, part := range parts {
			blocks[i] = blocks[i].withColumn(leaf, g.stored(h, part.rows), h)
		}
	}
	return blocks
}

func newBlock(part blockRows, columns int) block {
	headers := int(unsafe.Sizeof(blockHeader{})) + columns*int(unsafe.Sizeof(columnHeader{}))
	b := block(pool.Get(headers + part.likelySize)[:headers])
	*b.header() = blockHeader{len(part.rows), part.weight}
	return b
}

// withColumn adds some rows of h.
func (b block) withColumn(leaf int, v *column.Vector, h *heldColumn) block {
	p := columnHeader{entries: int32(v.Entries), width: int32(v.Values.Width), coded: h.coded}
	for i, section := range [][]byte{v.Values.Data, unsafecast.Slice[byte](v.Values.Offsets), v.Def, v.Rep} {
		if len(section) == 0 {
			continue
		}
		start := (len(b) + sectionAlignment - 1) &^ (sectionAlignment - 1)
		b = pool.Grow(b, sectionAlignment)[:start]
		if i == 0 && len(h.narrowing) > 0 {
			b = h.narrowing.appendSection(b, v.Values)
			p.narrowed = int32(v.Values.Len())
		} else {
			b = append(pool.Grow(b, len(section)), section...)
		}
		p.starts[i] = uint32(start)
		p.ends[i] = uint32(len(b))
	}
	*b.columnHeader(leaf) = p
	return b
}

// trimmed moves a block whose buffer is much too large.
func (b block) trimmed() block {
	if cap(b) <= len(b)+len(b)/4 {
		return b
	}
	defer pool.Put(b)
	return append(pool.Get(len(b))[:0], b...)
}

func (b block) section(p *columnHeader, i int) []byte {
	if p.starts[i] == p.ends[i] {
		return nil
	}
	return b[p.starts[i]:p.ends[i]:p.ends[i]]
}

// values is for a column that is not narrowed.
func (b block) values(p *columnHeader) column.Values {
	return column.Values{Width: int(p.width), Data: b.section(p, 0), Offsets: unsafecast.Slice[uint32](b.section(p, 1))}
}

func (b block) narrowedValues(p *columnHeader) narrowedValues {
	return narrowedValues{section: b.section(p, 0), width: int(p.width), count: int(p.narrowed)}
}

// key returns a row's key, in the memory of dst.
func (b block) key(dst []byte, keyLeaf, row int) []byte {
	p := b.columnHeader(keyLeaf)
	if p.narrowed == 0 {
		keys := b.values(p)
		return append(dst[:0], keys.At(row)...)
	}
	dst = column.Resize(dst, int(p.width))
	b.narrowedValues(p).widen(dst, row)
	return dst
}

// segment is the rows of a block from one up to another.
type segment struct {
	block
	from, to int
}

// segmentReader is the scratch memory for looking into segments.
type segmentReader struct {
	values     column.Values
	rest, head column.Vector
}

// read returns one column of a segment as it is stored. It is valid until the next call.
// Of narrowed values, it has only the positions, as its Index.
func (r *segmentReader) read(s segment, leaf int, maxDef uint8) *column.Vector {
	p := s.columnHeader(leaf)
	r.values = s.values(p)
	r.rest = column.Vector{Entries: int(p.entries), Values: &r.values, Def: s.section(p, 2), Rep: s.section(p, 3)}
	if p.narrowed > 0 {
		r.rest.Index = column.Positions(int(p.narrowed))
	}
	if s.from > 0 {
		r.rest.Take(&r.head, r.rest.EntriesOf(s.from), maxDef)
	}
	if s.to == s.header().rows {
		return &r.rest
	}
	r.rest.Take(&r.head, r.rest.EntriesOf(s.to-s.from), maxDef)
	return &r.head
}
