package writer

import (
	"bytes"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

const (
	// A dictionary larger than this is kept only if, with its ids, it takes under largeDictionaryShare of PLAIN.
	maxSmallDictionaryBytes = 1 << 20
	largeDictionaryShare    = 0.6
	// uselessShare is the share of PLAIN from which any dictionary is dropped.
	uselessShare = 0.9
	// plainChunks is how many chunks of a column skip the dictionary after it proved useless.
	plainChunks = 15
)

// dictionaryUse says when a chunk has a dictionary.
type dictionaryUse int

const (
	// dictionaryIfSmaller goes by the sizes before compression.
	dictionaryIfSmaller dictionaryUse = iota
	alwaysDictionary
	neverDictionary
)

// codedValues collects the values of a dictionary-encoded page, and the dictionary of its chunk.
type codedValues struct {
	kind       *schema.Type
	dictionary column.Dictionary
	ids        []int32
	waiting    waitingValues
	use        dictionaryUse
	// encoded counts the chunk's values so far, and entries its nulls too.
	encoded, entries int
	// nextReview is the size at which the dictionary is next checked for what it saves.
	nextReview int
	// flushedPlainSize is about what the chunk's finished pages would take in PLAIN.
	flushedPlainSize float64
	// skips is shared by all writers of the column, so that one's finding spares the others.
	skips *atomic.Int32
	// categories, if there are any, begin the dictionary of every chunk, and include all the column's values.
	categories column.Values
	// shortRuns is that of the chunk's strategy.
	shortRuns bool
	// forbidden means that the column must have no dictionary.
	forbidden bool

	extremes extremes
	used     []uint8
	distinct []int32
}

// begin starts a chunk, and reports whether it gets a dictionary.
// The dictionary may grow to trialBytes before it must show repeats.
func (c *codedValues) begin(use dictionaryUse, trialBytes int) bool {
	c.use = use
	c.encoded = 0
	c.entries = 0
	c.flushedPlainSize = 0
	c.extremes = extremes{}
	c.nextReview = min(trialBytes, maxSmallDictionaryBytes)
	if c.fixed() {
		c.use = alwaysDictionary
		c.dictionary.Reset(c.kind.Width())
		c.dictionary.Encode(make([]int32, c.categories.Len()), &column.Vector{Values: &c.categories})
		return true
	}
	if !c.allowed() || use == neverDictionary || use == dictionaryIfSmaller && c.skipsThisChunk() {
		c.dictionary.Release()
		return false
	}
	if c.memory() > 2*maxSmallDictionaryBytes {
		c.dictionary.Release()
	}
	c.dictionary.Reset(c.kind.Width())
	return true
}

func (c *codedValues) allowed() bool { return c.kind.Kind != schema.Boolean && !c.forbidden }

func (c *codedValues) skipsThisChunk() bool {
	if c.skips.Load() <= 0 {
		return false
	}
	return c.skips.Add(-1) >= 0
}

// memory returns about what a large dictionary takes with its hash table, and 0 for a small or a given one.
func (c *codedValues) memory() int64 {
	const bytesPerEntry = 28
	values := &c.dictionary.Values
	if len(values.Data) <= maxSmallDictionaryBytes || c.fixed() {
		return 0
	}
	return int64(len(values.Data) + bytesPerEntry*values.Len())
}

// fixed reports whether the dictionary is given, and must be written whatever it saves.
func (c *codedValues) fixed() bool { return len(c.categories.Data) > 0 }

func (c *codedValues) add(v *column.Vector, present int) {
	if present > 0 && c.canWait(v) {
		c.wait(column.Extend(&c.ids, present), v)
	} else {
		c.lookUpWaiting()
		c.dictionary.Encode(column.Extend(&c.ids, present), v)
	}
	c.encoded += present
	c.entries += v.Entries
}

func (c *codedValues) bitWidth() int { return bits.Len(uint(max(1, c.dictionary.Values.Len()-1))) }

// outgrown reports whether the rest of the chunk should do without the dictionary.
func (c *codedValues) outgrown(inputs *inputHistory) bool {
	size := len(c.dictionary.Values.Data)
	if c.use == alwaysDictionary || size <= c.nextReview {
		return false
	}
	c.nextReview = size + size/8
	if size <= maxSmallDictionaryBytes {
		c.nextReview = min(c.nextReview, maxSmallDictionaryBytes)
		if 10*c.dictionary.Values.Len() <= 9*c.encoded {
			return false
		}
	}
	plain := c.plainSize()
	return c.codedSize() > largeDictionaryShare*plain && !inputs.dictionariesPaid(plain/float64(c.entries))
}

// useless reports whether the dictionary and its ids save next to nothing over PLAIN.
func (c *codedValues) useless() bool {
	c.lookUpWaiting()
	return c.use != alwaysDictionary && c.codedSize() >= uselessShare*c.plainSize()
}

// codedSize returns the raw size of the dictionary and of the chunk's ids.
func (c *codedValues) codedSize() float64 {
	return float64(len(c.dictionary.Values.Data) + c.encoded*c.bitWidth()/8)
}

// plainSize returns about the raw size of the chunk's values in PLAIN. For the current page it is exact.
func (c *codedValues) plainSize() float64 {
	c.lookUpWaiting()
	if len(c.ids) == 0 {
		return c.flushedPlainSize
	}
	page := column.Vector{Values: &c.dictionary.Values, Index: c.ids}
	return c.flushedPlainSize + float64(page.PlainSize())
}

// samplePlainSize estimates the raw size of the current page's values in PLAIN, from a few of them.
func (c *codedValues) samplePlainSize() float64 {
	const samples = 256
	if len(c.ids) == 0 {
		return 0
	}
	var ids [samples]int32
	for i := range ids {
		ids[i] = c.ids[i*len(c.ids)/samples]
	}
	sample := column.Vector{Values: &c.dictionary.Values, Index: ids[:]}
	return float64(sample.PlainSize()) * float64(len(c.ids)) / samples
}

// flush appends the page's ids to its levels.
func (c *codedValues) flush(levels []byte, into *page) []byte {
	c.lookUpWaiting()
	if len(c.ids) > 0 {
		into.bounds.include(c.kind, &c.dictionary.Values, c.boundingIDs())
	}
	width := c.bitWidth()
	raw := appendIDRuns(append(pool.Grow(levels, 1), byte(width)), c.ids, width, c.shortRuns)
	c.flushedPlainSize += c.samplePlainSize()
	c.ids = c.ids[:0]
	return raw
}

// boundingIDs returns ids of the page among which are those of its least and its greatest value.
func (c *codedValues) boundingIDs() []int32 {
	values := &c.dictionary.Values
	// NaNs are counted, and UUIDs have two orders.
	if c.kind.Kind == schema.Float || c.kind.Annotation == schema.UUID || !Ordered(c.kind) {
		return c.ids
	}
	// Most pages hold the extremes of a small dictionary, and show that within their first ids.
	if values.Len() < len(c.ids)/2 {
		ends, found := c.extremes.update(c.kind, values)
		if found && slices.Contains(c.ids, ends[0]) && slices.Contains(c.ids, ends[1]) {
			return ends
		}
	}
	if byteOrdered(c.kind) && values.Len() < 8*len(c.ids) || values.Len() < len(c.ids)/8 {
		return c.distinctIDs()
	}
	return c.ids
}

// extremes follows the least and the greatest entry of a growing dictionary.
type extremes struct {
	bounds bounds
	ids    [2]int32
	seen   int
}

// update returns their ids. It does not find a very long entry, whose bound is a shorter value.
func (e *extremes) update(kind *schema.Type, entries *column.Values) (ids []int32, found bool) {
	added := entries.Slice(e.seen, entries.Len())
	e.bounds.include(kind, &added, nil)
	for id := e.seen; id < entries.Len(); id++ {
		if bytes.Equal(entries.At(id), e.bounds.min) {
			e.ids[0] = int32(id)
		}
		if bytes.Equal(entries.At(id), e.bounds.max) {
			e.ids[1] = int32(id)
		}
	}
	e.seen = entries.Len()
	least := entries.At(int(e.ids[0]))
	most := entries.At(int(e.ids[1]))
	return e.ids[:], bytes.Equal(least, e.bounds.min) && bytes.Equal(most, e.bounds.max)
}

// distinctIDs returns each id of the page once, so that each value is compared once.
func (c *codedValues) distinctIDs() []int32 {
	c.used = column.Resize(c.used, c.dictionary.Values.Len())
	c.distinct = column.Resize(c.distinct, len(c.used)+1)
	used := c.used
	n := 0
	clear(used)
	for _, id := range c.ids {
		used[id] = 1
	}
	for id, mark := range used {
		c.distinct[n] = int32(id)
		n += int(mark)
	}
	return c.distinct[:n]
}
