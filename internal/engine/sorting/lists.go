package sorting

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
)

// listPlace is a position, or a length, in both the entries and the values of a repeated column.
type listPlace struct{ entry, value int32 }

// listRange is where a row of a repeated column is.
type listRange struct{ start, length listPlace }

// listData is the levels of a repeated column, and its values of one width.
type listData struct{ rep, def, values []byte }

// A row's levels and values are each moved as one block of these sizes if they fit. Most lists then
// take no call of copy, and no loop whose end would be mispredicted for every row.
const (
	shortLevels = 16
	shortValues = 32
)

// lists takes rows of a repeated column.
func (g *gatherer) lists(h *heldColumn, rows []int32) {
	values := h.buffer.Values
	from := listData{rep: h.buffer.Rep, def: h.buffer.Def, values: values.Data}
	width := values.Width
	if values.Width == 0 {
		// The positions of byte arrays stand for them.
		from.values = unsafecast.Slice[byte](column.Positions(values.Len()))
		width = 4
	}
	g.ranges = column.Resize(g.ranges, len(rows))
	total := locate(g.ranges, h.listStarts, rows)
	to := &g.list
	to.rep = column.Resize(to.rep, int(total.entry)+shortLevels)[:total.entry]
	to.def = column.Resize(to.def, int(total.entry)+shortLevels)[:total.entry]
	to.values = column.Resize(to.values, int(total.value)*width+shortValues)[:int(total.value)*width]
	to.copyRanges(&from, g.ranges, width)

	g.vector.Entries = int(total.entry)
	g.vector.Rep = to.rep
	g.vector.Def = to.def
	if values.Width == 0 {
		g.values.Gather(values, unsafecast.Slice[int32](to.values))
	} else {
		g.listValues = column.Values{Width: width, Data: to.values}
		g.vector.Values = &g.listValues
	}
}

// locate sets the ranges of some rows, and returns their total length.
func locate(ranges []listRange, starts []listPlace, rows []int32) (total listPlace) {
	ranges = ranges[:len(rows)]
	for i, row := range rows {
		start := starts[row]
		end := starts[row+1]
		length := listPlace{end.entry - start.entry, end.value - start.value}
		ranges[i] = listRange{start, length}
		total.entry += length.entry
		total.value += length.value
	}
	return total
}

// copyRanges fills the levels and values, which have room for a block more.
func (to *listData) copyRanges(from *listData, ranges []listRange, width int) {
	entriesDone := 0
	bytesDone := 0
	for len(ranges) > 0 {
		copied, entries, bytes := to.copyShort(from, ranges, width, entriesDone, bytesDone)
		if copied == len(ranges) {
			return
		}
		r := ranges[copied]
		copy(to.rep[entries:], from.rep[r.start.entry:][:r.length.entry])
		entriesDone = entries + copy(to.def[entries:], from.def[r.start.entry:][:r.length.entry])
		bytesDone = bytes + copy(to.values[bytes:], from.values[int(r.start.value)*width:][:int(r.length.value)*width])
		ranges = ranges[copied+1:]
	}
}

// copyShort copies ranges after so many entries and bytes, up to one that is long or too near the end of the column.
// It returns how far it came. Its loop has no call, so that its values stay in registers.
func (to *listData) copyShort(from *listData, ranges []listRange, width, entries, bytes int) (int, int, int) {
	for i := range ranges {
		r := &ranges[i]
		entry := int(r.start.entry)
		start := int(r.start.value) * width
		size := int(r.length.value) * width
		long := r.length.entry > shortLevels || size > shortValues
		if long || entry+shortLevels > len(from.def) || start+shortValues > len(from.values) {
			return i, entries, bytes
		}
		*blockAt(to.rep, entries) = *blockAt(from.rep, entry)
		*blockAt(to.def, entries) = *blockAt(from.def, entry)
		*blockAt(to.values, bytes) = *blockAt(from.values, start)
		*blockAt(to.values, bytes+16) = *blockAt(from.values, start+16)
		entries += int(r.length.entry)
		bytes += size
	}
	return len(ranges), entries, bytes
}

// blockAt checks no bounds.
func blockAt(data []byte, at int) *[16]byte {
	return (*[16]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}
