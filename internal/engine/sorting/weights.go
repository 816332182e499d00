package sorting

import "github.com/desilt/desilt/internal/base/pool"

// shortEntry is the size up to which all the entries of a dictionary count as equal.
const shortEntry = 64

// weighRows tells what each row takes without dictionaries, as a way to cut blocks of even size.
// That is common and the row's own weight.
func (b *Batch) weighRows(weights []int32) (common int) {
	common = rowOverhead
	clear(weights)
	for i := range b.columns {
		h := &b.columns[i]
		width := h.values().Width
		switch {
		case h.maxRep > 0:
			h.weighLists(weights)
		case width > 0:
			common += 1 + width
		case h.coded && h.longest <= shortEntry:
			common += 1 + 4 + h.longest*h.buffer.Values.Len()/h.rows
		default:
			common++
			h.weighByteArrays(weights)
		}
	}
	return common
}

func (h *heldColumn) weighByteArrays(weights []int32) {
	places := pool.Slice[int32](len(weights))
	offsets := h.values().Offsets
	defer pool.PutSlice(&places)
	h.places(places)
	for row, at := range places {
		if at >= 0 {
			weights[row] += int32(4 + offsets[at+1] - offsets[at])
		}
	}
}

func (h *heldColumn) weighLists(weights []int32) {
	values := h.values()
	// ends[i] is the size of the first i byte arrays.
	ends := values.Offsets
	perValue := int32(values.Width)
	if values.Width == 0 {
		perValue = 4
	}
	if values.Width == 0 && h.coded && h.longest <= shortEntry {
		ends = nil
		perValue += int32(h.longest)
	} else if values.Width == 0 && h.coded {
		ids := h.ids()
		defer pool.PutSlice(&ids)
		ends = pool.Slice[uint32](len(ids) + 1)
		defer pool.PutSlice(&ends)
		ends[0] = 0
		for i, id := range ids {
			ends[i+1] = ends[i] + values.Offsets[id+1] - values.Offsets[id]
		}
	}
	for row := range weights {
		from := h.listStarts[row]
		to := h.listStarts[row+1]
		weights[row] += 8 + 2*(to.entry-from.entry) + perValue*(to.value-from.value)
		if len(ends) > 0 {
			weights[row] += int32(ends[to.value] - ends[from.value])
		}
	}
}
