package rewrite

import (
	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/pool"
)

// gatherRows keeps what one gather produces within the processor's cache.
const gatherRows = 1 << 14

// heldColumn keeps one column in memory, so that its rows can be taken in any order.
type heldColumn struct {
	leaf   *parquet.Leaf
	buffer column.Buffer
	// While coded, values are ids into a dictionary of at most dictionaryLimit bytes.
	coded           bool
	dictionary      column.Dictionary
	dictionaryLimit int
	ids             []int32
	rows, present   int
	// plainSize is the size of the values without a dictionary.
	plainSize int

	// firstValue and firstEntry locate each row. They are empty where a row is its own position.
	firstValue, firstEntry []int32
}

func (h *heldColumn) reset() {
	width := h.leaf.Field.Width()
	h.buffer.Reset(width, h.leaf.MaxDef, h.leaf.MaxRep)
	h.ids, h.rows, h.present, h.plainSize = h.ids[:0], 0, 0, 0
	if h.coded = h.dictionaryLimit > 0 && width != 1; h.coded {
		h.dictionary.Reset(width)
	}
}

func (h *heldColumn) add(v *column.Vector) {
	present := v.Present()
	h.rows, h.present, h.plainSize = h.rows+v.Rows(), h.present+present, h.plainSize+v.PlainSize()
	if !h.coded {
		h.buffer.Append(v)
		return
	}
	h.buffer.AppendLevels(v)
	if h.dictionary.Encode(column.Extend(&h.ids, present), v); len(h.dictionary.Values.Data) > h.dictionaryLimit {
		h.buffer.Values.Gather(&h.dictionary.Values, h.ids)
		h.dictionary.Release()
		h.coded, h.dictionaryLimit, h.ids = false, 0, nil
	}
}

// size returns the memory that the column takes once it is indexed.
func (h *heldColumn) size() int {
	b := &h.buffer
	size := len(b.Def) + len(b.Rep) + len(b.Values.Data) + 4*len(b.Values.Offsets) + 4*len(h.ids) + h.dictionary.Size()
	if h.leaf.MaxRep > 0 {
		return size + 8*h.rows
	} else if h.present < h.rows {
		return size + 4*h.rows
	}
	return size
}

// reserve grows whatever could not take step times its length to factor times its length.
// Growing once spares both the copying and the garbage of growing by halves.
func (h *heldColumn) reserve(step, factor float64) {
	reserve(&h.buffer.Def, step, factor)
	reserve(&h.buffer.Rep, step, factor)
	reserve(&h.buffer.Values.Data, step, factor)
	reserve(&h.buffer.Values.Offsets, step, factor)
	reserve(&h.ids, step, factor)
}

func reserve[T any](s *[]T, step, factor float64) {
	if n := float64(len(*s)); float64(cap(*s)) < n*min(step, factor) {
		*s = append(pool.Slice[T](int(n * factor * 1.02))[:0], *s...)
	}
}

// release gives the memory to the next sort, which would otherwise have to clear it.
func (h *heldColumn) release() {
	pool.PutSlice(&h.buffer.Def)
	pool.PutSlice(&h.buffer.Rep)
	pool.PutSlice(&h.buffer.Values.Data)
	pool.PutSlice(&h.buffer.Values.Offsets)
	pool.PutSlice(&h.ids)
	pool.PutSlice(&h.firstValue)
	pool.PutSlice(&h.firstEntry)
}

// index makes the rows added so far reachable.
func (h *heldColumn) index() {
	h.firstValue, h.firstEntry = h.firstValue[:0], h.firstEntry[:0]
	if h.dictionary.Values.Restamp(); h.leaf.MaxRep == 0 && h.present == h.rows {
		return
	}
	h.firstValue = pool.ResizeSlice(h.firstValue, h.rows+1)
	if h.leaf.MaxRep > 0 {
		h.firstEntry = pool.ResizeSlice(h.firstEntry, h.rows+1)
		h.firstEntry[h.rows] = int32(h.buffer.Entries)
	}
	row, value := 0, int32(0)
	for entry, def := range h.buffer.Def {
		if h.leaf.MaxRep == 0 {
			h.firstValue[entry] = value
		} else if h.buffer.Rep[entry] == 0 {
			h.firstValue[row], h.firstEntry[row] = value, int32(entry)
			row++
		}
		value += int32(column.Is(def == h.leaf.MaxDef))
	}
	h.firstValue[h.rows] = value
}

// values returns the dictionary, or the values themselves.
func (h *heldColumn) values() *column.Values {
	if h.coded {
		return &h.dictionary.Values
	}
	return h.buffer.Values
}

// at returns where values() has the value of a row of a flat column, or -1 for null.
func (h *heldColumn) at(row int) int {
	if len(h.firstValue) > 0 {
		if h.buffer.Def[row] != h.leaf.MaxDef {
			return -1
		}
		row = int(h.firstValue[row])
	}
	if h.coded {
		return int(h.ids[row])
	}
	return row
}

// gatherer is the scratch memory for taking rows of one column.
type gatherer struct {
	vector         column.Vector
	values         column.Values
	rep, def       []uint8
	positions, ids []int32
}

// gather passes the given rows to sink, in that order.
func (g *gatherer) gather(h *heldColumn, rows []int32, sink func(*column.Vector) error) error {
	step := max(1, min(gatherRows, (1<<20)*h.rows/(h.plainSize+h.buffer.Entries+1)))
	for ; len(rows) > 0; rows = rows[min(step, len(rows)):] {
		positions := g.gatherLevels(h, rows[:min(step, len(rows))])
		if h.coded && len(positions) > 0 {
			g.ids = column.Resize(g.ids, len(positions))
			column.Pick(g.ids, h.ids, positions)
			g.vector.Values, g.vector.Index = h.values(), g.ids
		} else {
			g.values.Reset(h.buffer.Values.Width)
			g.values.Gather(h.buffer.Values, positions)
			g.vector.Values = &g.values
		}
		if err := sink(&g.vector); err != nil {
			return err
		}
	}
	return nil
}

// gatherLevels returns the positions of the rows' values.
func (g *gatherer) gatherLevels(h *heldColumn, rows []int32) []int32 {
	g.vector = column.Vector{Entries: len(rows)}
	if len(h.firstValue) == 0 {
		return rows
	}
	if h.leaf.MaxRep == 0 {
		g.def, g.positions = column.Resize(g.def, len(rows)), column.Resize(g.positions, len(rows))
		column.Pick(g.def, h.buffer.Def, rows)
		column.Pick(g.positions, h.firstValue, rows)
		n := 0
		for i, def := range g.def {
			g.positions[n] = g.positions[i]
			n += column.Is(def == h.leaf.MaxDef)
		}
		g.vector.Def = g.def
		return g.positions[:n]
	}
	g.rep, g.def, g.positions = g.rep[:0], g.def[:0], g.positions[:0]
	for _, row := range rows {
		from, to := h.firstEntry[row], h.firstEntry[row+1]
		g.rep, g.def = append(g.rep, h.buffer.Rep[from:to]...), append(g.def, h.buffer.Def[from:to]...)
		for value := h.firstValue[row]; value < h.firstValue[row+1]; value++ {
			g.positions = append(g.positions, value)
		}
	}
	g.vector = column.Vector{Entries: len(g.def), Rep: g.rep, Def: g.def}
	return g.positions
}
