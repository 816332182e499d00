package sorting

import (
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
)

// gatherer is the scratch memory for taking rows of a column.
type gatherer struct {
	vector         column.Vector
	values         column.Values
	rep, def       []uint8
	positions, ids []int32
	ranges         []rowRange
	total          int
}

var gatherers = sync.Pool{New: func() any { return new(gatherer) }}

// stored returns the given rows as h holds them, which may be as ids. They are valid until the next call.
func (g *gatherer) stored(h *heldColumn, rows []int32) *column.Vector {
	values := h.buffer.Values
	g.vector = column.Vector{Entries: len(rows), Values: &g.values}
	g.values.Reset(values.Width)
	switch {
	case h.maxRep > 0:
		g.repeatedLevels(h, rows)
		g.repeatedValues(h, rows)
	case len(h.firstValue) > 0:
		g.values.Gather(values, g.nullableLevels(h, rows))
	default:
		g.values.Gather(values, rows)
	}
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

func (g *gatherer) repeatedLevels(h *heldColumn, rows []int32) {
	g.locate(h.firstEntry, rows)
	g.rep = g.copyRanges(g.rep, h.buffer.Rep, 1)
	g.def = g.copyRanges(g.def, h.buffer.Def, 1)
	g.vector.Entries = g.total
	g.vector.Rep = g.rep
	g.vector.Def = g.def
}

func (g *gatherer) repeatedValues(h *heldColumn, rows []int32) {
	values := h.buffer.Values
	g.locate(h.firstValue, rows)
	if values.Width > 0 {
		g.values.Data = g.copyRanges(g.values.Data, values.Data, values.Width)
		return
	}
	all := unsafecast.Slice[byte](column.Positions(values.Len()))
	g.positions = unsafecast.Slice[int32](g.copyRanges(unsafecast.Slice[byte](g.positions), all, 4))
	g.values.Gather(values, g.positions)
}

// rowRange is where a row of a repeated column has its entries, or its values.
type rowRange struct{ start, count int32 }

// locate sets the ranges of some rows, and their total length.
func (g *gatherer) locate(first, rows []int32) {
	g.ranges = column.Resize(g.ranges, len(rows))
	ranges := g.ranges
	total := 0
	for i, row := range rows {
		count := first[row+1] - first[row]
		ranges[i] = rowRange{first[row], count}
		total += int(count)
	}
	g.total = total
}

// shortRange is how many bytes are moved at once. Most lists then take one
// move, where a loop's end would be mispredicted for every row.
const shortRange = 16

// copyRanges returns the ranges of src, whose elements have the given width, in the memory of dst.
func (g *gatherer) copyRanges(dst, src []byte, width int) []byte {
	dst = column.Resize(dst, g.total*width+shortRange)
	done := 0
	for _, r := range g.ranges {
		start := int(r.start) * width
		size := int(r.count) * width
		if size <= shortRange && start+shortRange <= len(src) {
			*(*[shortRange]byte)(dst[done : done+shortRange]) = [shortRange]byte(src[start : start+shortRange])
		} else {
			copy(dst[done:], src[start:start+size])
		}
		done += size
	}
	return dst[:done]
}
