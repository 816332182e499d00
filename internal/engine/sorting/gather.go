package sorting

import (
	"encoding/binary"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
)

// gatherer is the scratch memory for taking rows of a column.
type gatherer struct {
	vector                       column.Vector
	values                       column.Values
	rep, def                     []uint8
	positions, starts, ends, ids []int32
}

var gatherers = sync.Pool{New: func() any { return new(gatherer) }}

// stored returns the given rows as h holds them, which may be as ids. They are valid until the next call.
func (g *gatherer) stored(h *heldColumn, rows []int32) *column.Vector {
	g.vector = column.Vector{Entries: len(rows), Values: &g.values}
	positions := rows
	if h.maxRep > 0 {
		positions = g.repeatedLevels(h, rows)
	} else if len(h.firstValue) > 0 {
		positions = g.nullableLevels(h, rows)
	}
	g.values.Reset(h.buffer.Values.Width)
	g.values.Gather(h.buffer.Values, positions)
	return &g.vector
}

// decode makes a vector of ids into one that indexes their dictionary.
func (g *gatherer) decode(v *column.Vector, dictionary *column.Values) {
	if v.Values.Len() == 0 {
		g.values.Reset(dictionary.Width)
		v.Values = &g.values
		return
	}
	g.ids = widened(g.ids, unsafecast.Slice[uint16](v.Values.Data))
	v.Values = dictionary
	v.Index = g.ids
}

// nullableLevels returns the positions of the rows' values.
func (g *gatherer) nullableLevels(h *heldColumn, rows []int32) []int32 {
	g.def = column.Resize(g.def, len(rows))
	g.positions = column.Resize(g.positions, len(rows))
	column.Pick(g.positions, h.firstValue, rows)
	defs := g.def
	positions := g.positions
	maxDef := int32(h.maxDef)
	n := 0
	for i, at := range positions {
		// null has all bits set for a null, whose place is its inverted level. Masks avoid a branch on random data.
		null := at >> 31
		defs[i] = uint8(^at&null | maxDef&^null)
		positions[n] = at
		n += int(1 + null)
	}
	g.vector.Def = defs
	return positions[:n]
}

// shortList is how many levels are moved at once. Most lists then take one
// move, where a loop's end would be mispredicted for every row.
const shortList = 8

func (g *gatherer) repeatedLevels(h *heldColumn, rows []int32) []int32 {
	entries := g.locate(h.firstEntry, rows)
	g.rep = g.copyLevels(g.rep, h.buffer.Rep, entries)
	g.def = g.copyLevels(g.def, h.buffer.Def, entries)
	g.vector.Entries = entries
	g.vector.Rep = g.rep
	g.vector.Def = g.def

	g.positions = column.Resize(g.positions, g.locate(h.firstValue, rows)+shortList)
	rest := g.positions
	for i, at := range g.starts {
		*(*[shortList]int32)(rest) = [shortList]int32{at, at + 1, at + 2, at + 3, at + 4, at + 5, at + 6, at + 7}
		n := g.ends[i] - at
		for k := int32(shortList); k < n; k++ {
			rest[k] = at + k
		}
		rest = rest[n:]
	}
	return g.positions[:len(g.positions)-shortList]
}

// locate sets the starts and ends of some rows, and returns their total length.
func (g *gatherer) locate(first, rows []int32) (total int) {
	g.starts = column.Resize(g.starts, len(rows))
	g.ends = column.Resize(g.ends, len(rows))
	starts := g.starts
	ends := g.ends
	for i, row := range rows {
		starts[i] = first[row]
		ends[i] = first[row+1]
		total += int(ends[i] - starts[i])
	}
	return total
}

func (g *gatherer) copyLevels(dst, levels []uint8, entries int) []uint8 {
	dst = column.Resize(dst, entries+shortList)
	rest := dst
	for i, at := range g.starts {
		n := g.ends[i] - at
		if src := levels[at:]; n <= shortList && len(src) >= shortList {
			binary.NativeEndian.PutUint64(rest, binary.NativeEndian.Uint64(src))
		} else {
			copy(rest, src[:n])
		}
		rest = rest[n:]
	}
	return dst[:entries]
}
