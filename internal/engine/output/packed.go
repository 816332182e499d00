package output

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Rows wait for their partition's turn packed one after another, so that a
// partition with one row costs no more than that row. Each entry of each leaf
// is its definition level, its value if it has one, and in a repeated leaf the
// repetition level of the next entry, which is 0 at the end of the row.

// packer walks the rows of some vectors.
type packer struct {
	leaves  []parquet.Leaf
	columns []*column.Vector
	// entry and value are the positions of the next row in each vector.
	entry, value []int
}

func newPacker(leaves []parquet.Leaf, columns []*column.Vector) packer {
	return packer{leaves, columns, make([]int, len(columns)), make([]int, len(columns))}
}

// take is peek, and moves that leaf alone on to the next row.
func (p *packer) take(leaf int) (value []byte, present bool) {
	value, present = p.peek(leaf)
	p.entry[leaf]++
	p.value[leaf] += column.Is(present)
	return value, present
}

// peek returns the next row's value in a leaf that does not repeat.
func (p *packer) peek(leaf int) (value []byte, present bool) {
	if v := p.columns[leaf]; v.Def[p.entry[leaf]] == p.leaves[leaf].MaxDef {
		return v.Values.At(p.value[leaf]), true
	}
	return nil, false
}

func (p *packer) appendRow(dst []byte) []byte {
	for i, v := range p.columns {
		leaf := &p.leaves[i]
		for more := true; more; {
			def := v.Def[p.entry[i]]
			p.entry[i]++
			dst = append(dst, def)
			if def == leaf.MaxDef {
				dst = appendValue(dst, v.Values.At(p.value[i]), v.Values.Width)
				p.value[i]++
			}
			more = false
			if leaf.MaxRep > 0 {
				next := uint8(0)
				if p.entry[i] < v.Entries {
					next = v.Rep[p.entry[i]]
				}
				dst = append(dst, next)
				more = next > 0
			}
		}
	}
	return dst
}

func appendValue(dst, value []byte, width int) []byte {
	if width == 0 {
		dst = binary.AppendUvarint(dst, uint64(len(value)))
	}
	return append(dst, value...)
}

// unpacker turns packed rows back into vectors.
type unpacker struct {
	leaves      []parquet.Leaf
	buffers     []column.Buffer
	columns     []*column.Vector
	rows, bytes int
}

func newUnpacker(leaves []parquet.Leaf) *unpacker {
	u := &unpacker{leaves: leaves, buffers: make([]column.Buffer, len(leaves))}
	for i := range u.buffers {
		u.columns = append(u.columns, &u.buffers[i].Vector)
	}
	u.reset()
	return u
}

func (u *unpacker) reset() {
	u.rows = 0
	u.bytes = 0
	for i, leaf := range u.leaves {
		u.buffers[i].Reset(leaf.Field.Width(), leaf.MaxDef, leaf.MaxRep)
	}
}

// takeRow unpacks the first row and returns the rest.
func (u *unpacker) takeRow(data []byte) []byte {
	at := 0
	for i := range u.buffers {
		leaf := &u.leaves[i]
		buffer := &u.buffers[i]
		for rep := uint8(0); ; {
			def := data[at]
			at++
			if def == leaf.MaxDef {
				size := buffer.Values.Width
				if size == 0 {
					length, n := binary.Uvarint(data[at:])
					size, at = int(length), at+n
				}
				buffer.AppendValue(rep, data[at:at+size])
				at += size
			} else {
				buffer.AppendNull(rep, def)
			}
			if leaf.MaxRep > 0 {
				rep, at = data[at], at+1
			}
			if rep == 0 {
				break
			}
		}
	}
	u.rows++
	u.bytes += at
	return data[at:]
}
