package sorting

import (
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// heldColumn keeps one column in memory, so that its rows can be taken in any order.
type heldColumn struct {
	maxDef, maxRep uint8
	buffer         column.Buffer
	// While coded, the buffer's values are ids into dictionary.
	coded      bool
	dictionary column.Values
	// longest is the size of the longest byte array in the dictionary, with its prefix.
	longest int
	// countedRows is what rows was at the last call of Full.
	rows, countedRows int
	// plainSize is the size of the values without a dictionary.
	plainSize int

	// firstValue locates each row of a flat column. It is empty where a row is its own position.
	// That of a null is its definition level, inverted.
	firstValue []int32
	// listStarts locates each row of a repeated column, and the end of the last.
	listStarts []listPlace
	// narrowing is set just before the column is packed into blocks.
	narrowing narrowing
}

// reset empties the column. It will hold ids if it is given a dictionary.
func (h *heldColumn) reset(width int, dictionary *column.Values) {
	h.coded = dictionary != nil
	if h.coded {
		h.dictionary = *dictionary
		width = idWidth(dictionary)
	}
	h.buffer.Reset(width, h.maxDef, h.maxRep)
	h.rows = 0
	h.countedRows = 0
	h.plainSize = 0
	h.narrowing = h.narrowing[:0]
}

// view makes the column a view of v, which has no dictionary. Nothing may be added to it.
func (h *heldColumn) view(leaf *parquet.Leaf, v *column.Vector) {
	h.maxDef = leaf.MaxDef
	h.maxRep = leaf.MaxRep
	h.buffer.Set(v)
	h.rows = v.Rows()
	h.index()
}

// ids returns those of a coded column, in memory from the pool.
func (h *heldColumn) ids() []int32 {
	return readIDs(pool.Slice[int32](h.buffer.Values.Len()), h.buffer.Values)
}

// values returns the dictionary, or the values themselves.
func (h *heldColumn) values() *column.Values {
	if h.coded {
		return &h.dictionary
	}
	return h.buffer.Values
}

// addLevels is the buffer's AppendLevels, except that a flat column keeps no levels until it is given some.
func (h *heldColumn) addLevels(v *column.Vector) {
	b := &h.buffer
	if v.Def == nil && v.Rep == nil && len(b.Def) == 0 {
		b.Entries += v.Entries
		return
	}
	column.Fill(column.Extend(&b.Def, b.Entries-len(b.Def)), h.maxDef)
	b.AppendLevels(v)
}

// add copies a vector of what the column holds, be that values or ids.
func (h *heldColumn) add(v *column.Vector) {
	h.addLevels(v)
	if v.InOrder() {
		h.buffer.Values.AppendAll(v.Values)
	} else {
		h.buffer.Values.Gather(v.Values, v.Index)
	}
}

// addNarrowed copies a vector whose Index counts up through narrowed values.
func (h *heldColumn) addNarrowed(v *column.Vector, values narrowedValues) {
	h.addLevels(v)
	if len(v.Index) > 0 {
		values.widen(column.Extend(&h.buffer.Values.Data, len(v.Index)*values.width), int(v.Index[0]))
	}
}

// warm prepares for taking so many rows out of order.
func (h *heldColumn) warm(rows int) {
	h.buffer.Values.Warm(rows)
	column.Warm(h.firstValue, rows)
	if h.maxRep > 0 {
		column.Warm(h.listStarts, rows)
		column.Warm(h.buffer.Def, rows)
		column.Warm(h.buffer.Rep, rows)
	}
}

// storedSize returns the most that the column takes in blocks.
func (h *heldColumn) storedSize() int {
	b := &h.buffer
	values := len(b.Values.Data) + 4*len(b.Values.Offsets)
	if len(h.narrowing) > 0 {
		values = b.Values.Len() * h.narrowing.width()
	}
	return len(b.Def)*column.Is(b.Values.Len() < b.Entries) + len(b.Rep) + values
}

// weight returns the memory that the column would take indexed, and without its dictionary.
func (h *heldColumn) weight() int {
	b := &h.buffer
	weight := len(b.Def) + len(b.Rep) + h.plainSize + 4*b.Values.Len()*column.Is(h.values().Width == 0)
	if h.maxRep > 0 {
		return weight + 8*h.rows
	}
	return weight + 4*h.rows*column.Is(b.Values.Len() < h.rows)
}

// reserve gives each buffer room for factor times its length, unless it already has room for step times.
// Growing once avoids the copying and the garbage of growing by doubling.
func (h *heldColumn) reserve(step, factor float64) {
	reserve(&h.buffer.Def, step, factor)
	reserve(&h.buffer.Rep, step, factor)
	reserve(&h.buffer.Values.Data, step, factor)
	reserve(&h.buffer.Values.Offsets, step, factor)
}

func reserve[T any](s *[]T, step, factor float64) {
	if n := float64(len(*s)); float64(cap(*s)) < n*min(step, factor) {
		grown := append(pool.Slice[T](int(n * factor * 1.05))[:0], *s...)
		pool.PutSlice(s)
		*s = grown
	}
}

// sectionSizes are the bytes of a column's values, offsets, and definition and repetition levels.
type sectionSizes [sections]int

func (h *heldColumn) sizes() sectionSizes {
	b := &h.buffer
	return sectionSizes{len(b.Values.Data), 4 * len(b.Values.Offsets), len(b.Def), len(b.Rep)}
}

// reserveSizes makes room in an empty column.
func (h *heldColumn) reserveSizes(sizes sectionSizes) {
	reserveRoom(&h.buffer.Values.Data, sizes[0])
	reserveRoom(&h.buffer.Values.Offsets, sizes[1]/4)
	reserveRoom(&h.buffer.Def, sizes[2])
	reserveRoom(&h.buffer.Rep, sizes[3])
}

// reserveRoom gives an empty slice room for about n elements, and some more.
func reserveRoom[T any](s *[]T, n int) {
	if cap(*s) < n+n/32 {
		*s = pool.ResizeSlice(*s, n+n/8)[:0]
	}
}

// release returns the memory to the pool.
func (h *heldColumn) release() {
	pool.PutSlice(&h.buffer.Def)
	pool.PutSlice(&h.buffer.Rep)
	pool.PutSlice(&h.buffer.Values.Data)
	pool.PutSlice(&h.buffer.Values.Offsets)
	pool.PutSlice(&h.firstValue)
	pool.PutSlice(&h.listStarts)
}

// index sets firstValue or listStarts for the rows added so far.
func (h *heldColumn) index() {
	h.firstValue = h.firstValue[:0]
	if h.maxRep > 0 {
		h.indexRepeated()
	} else if h.buffer.Values.Len() < h.rows {
		h.indexNullable()
	}
}

func (h *heldColumn) indexNullable() {
	h.firstValue = pool.ResizeSlice(h.firstValue, h.rows)
	places := h.firstValue[:len(h.buffer.Def)]
	maxDef := h.maxDef
	value := int32(0)
	for row, def := range h.buffer.Def {
		present := int32(column.Is(def == maxDef))
		// Without a branch: value if the row has one, and otherwise ^def.
		places[row] = value&-present | ^int32(def)&(present-1)
		value += present
	}
}

func (h *heldColumn) indexRepeated() {
	h.listStarts = pool.ResizeSlice(h.listStarts, h.rows+1)
	starts := h.listStarts
	reps := h.buffer.Rep[:len(h.buffer.Def)]
	maxDef := h.maxDef
	row := 0
	value := int32(0)
	// An entry within a row writes to the next row's place, which that row then overwrites.
	for entry, def := range h.buffer.Def {
		starts[row] = listPlace{int32(entry), value}
		row += column.Is(reps[entry] == 0)
		value += int32(column.Is(def == maxDef))
	}
	starts[row] = listPlace{int32(len(reps)), value}
}

// places sets where values() has each of the first rows of a flat column. A null's place is negative.
func (h *heldColumn) places(places []int32) {
	if len(h.firstValue) > 0 {
		copy(places, h.firstValue)
	} else {
		copy(places, column.Positions(len(places)))
	}
	if !h.coded {
		return
	}
	ids := h.ids()
	defer pool.PutSlice(&ids)
	for row, at := range places {
		if at >= 0 {
			places[row] = ids[at]
		}
	}
}
