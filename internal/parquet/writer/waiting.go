package writer

import (
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// A column is encoded by one core, which spends most of its time looking byte arrays up if their dictionary is large.
// A small input has too few to share among cores, so those of many inputs are collected first.
const (
	// minSharedDictionaryBytes is the size of dictionary from which that pays.
	minSharedDictionaryBytes = 32 << 10
	// Values wait until they take half a page, or waitingShare times as much as the dictionary.
	waitingShare = 4
)

// waitingValues are byte arrays that have not been looked up yet.
type waitingValues struct {
	values column.Values
	// ids is how many of the page's last ids are still positions in values.
	ids int
	// maxBytes follows the size of pages, so that the many columns of a wide table hold little.
	maxBytes int
}

// canWait reports whether v's values may be looked up later. Those of the first page decide whether there is to be a
// dictionary. And only values in use may enter it.
func (c *codedValues) canWait(v *column.Vector) bool {
	entries := &c.dictionary.Values
	worthSharing := entries.Width == 0 && len(entries.Data) >= minSharedDictionaryBytes && c.flushedPlainSize > 0
	return worthSharing && (v.Index == nil || v.Whole) && !v.Sole && len(v.Values.Plain()) <= c.waitingLimit()
}

func (c *codedValues) waitingLimit() int {
	return min(c.waiting.maxBytes, waitingShare*len(c.dictionary.Values.Data))
}

// wait sets the page's last ids, which are those of v, to positions among the waiting values.
func (c *codedValues) wait(ids []int32, v *column.Vector) {
	index := v.Index
	if index == nil {
		index = column.Positions(len(ids))
	}
	first := int32(c.waiting.values.Len())
	for i, at := range index {
		ids[i] = first + at
	}
	c.waiting.values.AppendAll(v.Values)
	c.waiting.ids += len(ids)
	if len(c.waiting.values.Data) >= c.waitingLimit() {
		c.lookUpWaiting()
	}
}

// lookUpWaiting must come before any use of the page's ids.
func (c *codedValues) lookUpWaiting() {
	values := &c.waiting.values
	if values.Len() == 0 {
		return
	}
	found := pool.Slice[int32](values.Len())
	defer pool.PutSlice(&found)
	c.dictionary.EncodeInParallel(found, values)
	ids := c.ids[len(c.ids)-c.waiting.ids:]
	column.Pick(ids, found, ids)
	values.Reset(0)
	c.waiting.ids = 0
}
