package sorting

import "github.com/desilt/desilt/internal/base/pool"

// weighRows sets what each row takes without dictionaries, as a way to cut blocks of even size.
func (b *Batch) weighRows(weights []int32) {
	common := rowOverhead
	clear(weights)
	for i := range b.columns {
		h := &b.columns[i]
		if h.maxRep > 0 {
			h.weighLists(weights)
			continue
		}
		width := h.values().Width
		common += 1 + width
		if width == 0 {
			h.weighByteArrays(weights)
		}
	}
	for row := range weights {
		weights[row] += int32(common)
	}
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
	if values.Width == 0 && h.coded {
		ends = pool.Slice[uint32](len(h.ids()) + 1)
		defer pool.PutSlice(&ends)
		ends[0] = 0
		for i, id := range h.ids() {
			ends[i+1] = ends[i] + values.Offsets[int(id)+1] - values.Offsets[id]
		}
	}
	for row := range weights {
		from := h.firstValue[row]
		to := h.firstValue[row+1]
		weights[row] += 8 + 2*(h.firstEntry[row+1]-h.firstEntry[row]) + perValue*(to-from)
		if len(ends) > 0 {
			weights[row] += int32(ends[to] - ends[from])
		}
	}
}
