package output

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Rows wait for their partition's turn in packs. A pack is its number of rows and then, for each leaf, its
// repetition levels, its definition levels and its values, each after its size. A flat leaf without nulls has no
// levels. So a pack of one row takes little more than that row, and a large one is moved in a few copies.

// newPack begins a pack in a buffer from the pool.
func newPack(rows, likelySize int) []byte {
	return binary.AppendUvarint(pool.Get(likelySize + 2*binary.MaxVarintLen64)[:0], uint64(rows))
}

func hasValueInEachRow(v *column.Vector) bool { return v.Rep == nil && v.Present() == v.Entries }

func sectionsOf(v *column.Vector) [3][]byte {
	if hasValueInEachRow(v) {
		return [...][]byte{nil, nil, v.Values.Plain()}
	}
	return [...][]byte{v.Rep, v.Def, v.Values.Plain()}
}

// batchSize returns about what some rows take in packs.
func batchSize(columns []*column.Vector) (size int) {
	for _, v := range columns {
		for _, section := range sectionsOf(v) {
			size += 1 + len(section)
		}
	}
	return size
}

func appendLeaf(pack []byte, v *column.Vector) []byte {
	for _, section := range sectionsOf(v) {
		pack = pool.Grow(pack, binary.MaxVarintLen64+len(section))
		pack = append(binary.AppendUvarint(pack, uint64(len(section))), section...)
	}
	return pack
}

// unpacker turns packs back into vectors.
type unpacker struct {
	leaves      []parquet.Leaf
	buffers     []column.Buffer
	columns     []*column.Vector
	rows, bytes int
	offsets     []uint32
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

// takePack adds the rows of the first pack, and returns the other packs.
func (u *unpacker) takePack(packs []byte) (rest []byte) {
	rows, n := binary.Uvarint(packs)
	rest = packs[n:]
	for i := range u.buffers {
		values := column.Values{Width: u.buffers[i].Values.Width}
		v := column.Vector{Values: &values}
		v.Rep, rest = cutSection(rest)
		v.Def, rest = cutSection(rest)
		values.Data, rest = cutSection(rest)
		v.Entries = max(int(rows), len(v.Rep))
		if values.Width == 0 {
			values.Offsets = u.findOffsets(values.Data)
		}
		u.buffers[i].Append(&v)
	}
	u.rows += int(rows)
	u.bytes += len(packs) - len(rest)
	return rest
}

// cutSection returns nil for an empty section.
func cutSection(data []byte) (section, rest []byte) {
	size, n := binary.Uvarint(data)
	if size == 0 {
		return nil, data[n:]
	}
	return data[n : n+int(size)], data[n+int(size):]
}

func (u *unpacker) findOffsets(byteArrays []byte) []uint32 {
	offsets := append(u.offsets[:0], 0)
	for at := uint32(0); int(at) < len(byteArrays); {
		at += column.LengthPrefix + binary.LittleEndian.Uint32(byteArrays[at:])
		offsets = append(offsets, at)
	}
	u.offsets = offsets
	return offsets
}
