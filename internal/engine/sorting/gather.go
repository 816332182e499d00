package sorting

import (
	"sync"

	"github.com/desilt/desilt/internal/parquet/column"
)

// gatherer is the scratch memory for taking rows of a column.
type gatherer struct {
	vector             column.Vector
	values, listValues column.Values
	def                []uint8
	positions, ids     []int32
	ranges             []listRange
	list               listData
}

var gatherers = sync.Pool{New: func() any { return new(gatherer) }}

// stored returns the given rows as h holds them, which may be as ids. They are valid until the next call.
func (g *gatherer) stored(h *heldColumn, rows []int32) *column.Vector {
	values := h.buffer.Values
	g.vector = column.Vector{Entries: len(rows), Values: &g.values}
	g.values.Reset(values.Width)
	switch {
	case h.maxRep > 0:
		g.lists(h, rows)
	case len(h.firstValue) > 0:
		g.values.Gather(values, g.nullableLevels(h, rows))
	default:
		g.values.Gather(values, rows)
	}
	return &g.vector
}

// indexed is stored, except that it leaves the values of a flat column where they are, and gives their positions.
func (g *gatherer) indexed(h *heldColumn, rows []int32) *column.Vector {
	if h.maxRep > 0 {
		return g.stored(h, rows)
	}
	g.vector = column.Vector{Entries: len(rows), Values: h.buffer.Values, Index: rows}
	if len(h.firstValue) > 0 {
		g.vector.Index = g.nullableLevels(h, rows)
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
	g.ids = readIDs(g.ids, v.Values)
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
