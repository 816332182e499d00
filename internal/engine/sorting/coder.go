package sorting

import (
	"slices"

	"github.com/desilt/desilt/internal/parquet/column"
)

const maxDictionaryBytes = 1 << 20

// dictionaryCoder keeps one dictionary for all runs of a column, so that ids move in place of values.
// Entries are only ever appended, so a batch may read those it knows while more are added.
type dictionaryCoder struct {
	dictionary column.Dictionary
	// limit is the most bytes of entries, or 0 once the column has outgrown it.
	limit int
	// entries are all that held rows refer to.
	entries column.Values
	// longest is as in heldColumn.
	longest int
	ids     []int32
}

// newDictionaryCoder is for one of so many leaves, whose entries together may take a 64th of the memory.
func newDictionaryCoder(width, memory, leaves int) dictionaryCoder {
	c := dictionaryCoder{entries: column.Values{Width: width}}
	if width == 0 || width > maxIDWidth {
		c.limit = min(memory/64/leaves, maxDictionaryBytes)
		c.dictionary.Reset(width)
	}
	return c
}

// begin empties h for more rows of the column.
func (c *dictionaryCoder) begin(h *heldColumn) {
	if c.limit > 0 {
		h.reset(c.entries.Width, &c.entries)
		h.longest = c.longest
	} else {
		h.reset(c.entries.Width, nil)
	}
}

func (c *dictionaryCoder) add(h *heldColumn, v *column.Vector) {
	if h.coded {
		c.ids = column.Resize(c.ids, v.Present())
		c.dictionary.Encode(c.ids, v)
		if grown := &c.dictionary.Values; grown.Len() > maxIDs || len(grown.Data) > c.limit {
			c.dropDictionary(h)
		}
	}
	h.rows += v.Rows()
	if !h.coded {
		h.add(v)
		return
	}
	offsets := c.dictionary.Values.Offsets
	for i := max(1, len(c.entries.Offsets)); i < len(offsets); i++ {
		c.longest = max(c.longest, int(offsets[i]-offsets[i-1]))
	}
	c.entries = c.dictionary.Values
	h.longest = c.longest
	h.dictionary = c.dictionary.Values
	h.addLevels(v)
	stored := h.buffer.Values
	if width := idWidth(&h.dictionary); width > stored.Width {
		earlier := readIDs(nil, stored)
		stored.Reset(width)
		appendIDs(stored, earlier)
	}
	appendIDs(stored, c.ids)
}

// dropDictionary turns the ids of h into values. Earlier runs keep theirs.
func (c *dictionaryCoder) dropDictionary(h *heldColumn) {
	ids := readIDs(c.ids, h.buffer.Values)
	h.coded = false
	h.buffer.Values.Reset(c.entries.Width)
	h.buffer.Values.Gather(&c.entries, ids)
	c.entries.Data = slices.Clone(c.entries.Data)
	c.entries.Offsets = slices.Clone(c.entries.Offsets)
	c.dictionary.Release()
	c.limit = 0
	c.ids = nil
}
