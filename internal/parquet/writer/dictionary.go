package writer

import (
	"math/bits"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

const (
	maxDictionaryBytes = 1 << 20
	// plainChunks is how many chunks of a column skip the dictionary after it proved useless.
	plainChunks = 15
)

// codedValues collects the values of a dictionary-encoded page, and the dictionary of its chunk.
type codedValues struct {
	kind       *schema.Type
	dictionary column.Dictionary
	ids        []int32
	// encoded counts the chunk's values so far.
	encoded int
	// skips is shared by all writers of the column, so that one's finding spares the others.
	skips *atomic.Int32
	// categories, if there are any, begin the dictionary of every chunk, and include all the column's values.
	categories column.Values
	// forbidden means that the column must have no dictionary.
	forbidden bool

	used     []uint8
	distinct []int32
	scratch  []byte
}

// begin starts a chunk, and reports whether a dictionary is worth trying.
func (c *codedValues) begin() bool {
	c.encoded = 0
	c.dictionary.Values.Reset(c.kind.Width())
	if c.fixed() {
		c.dictionary.Reset(c.kind.Width())
		c.dictionary.Encode(make([]int32, c.categories.Len()), &column.Vector{Values: &c.categories})
		return true
	}
	if c.kind.Kind == schema.Boolean || c.forbidden || c.skips.Load() > 0 && c.skips.Add(-1) >= 0 {
		c.dictionary.Release()
		return false
	}
	c.dictionary.Reset(c.kind.Width())
	return true
}

// fixed reports whether the dictionary is given, and must be written whatever it saves.
func (c *codedValues) fixed() bool { return len(c.categories.Data) > 0 }

func (c *codedValues) add(v *column.Vector, present int) {
	c.dictionary.Encode(column.Extend(&c.ids, present), v)
	c.encoded += present
}

func (c *codedValues) bitWidth() int { return bits.Len(uint(max(1, c.dictionary.Values.Len()-1))) }

// outgrown reports whether the chunk should go on in PLAIN.
// Past trialBytes, a dictionary with hardly any repeats is given up.
func (c *codedValues) outgrown(trialBytes int) bool {
	if c.fixed() {
		return false
	}
	size := len(c.dictionary.Values.Data)
	return size > maxDictionaryBytes || size > trialBytes && 10*c.dictionary.Values.Len() > 9*c.encoded
}

// useless reports whether the dictionary and its ids save next to nothing over PLAIN.
func (c *codedValues) useless() bool {
	size := float64(len(c.dictionary.Values.Data))
	plain := size / float64(max(1, c.dictionary.Values.Len())) * float64(c.encoded)
	return !c.fixed() && size+float64(c.encoded*c.bitWidth()/8) >= 0.9*plain
}

// flush appends the page's ids to its levels.
func (c *codedValues) flush(levels []byte, into *page) (raw []byte, err error) {
	values := &c.dictionary.Values
	ids := c.ids
	if c.kind.Kind != schema.Float && (byteOrdered(c.kind) || values.Len() < len(ids)/8) {
		ids = c.distinctIDs()
	}
	if len(ids) > 0 {
		into.bounds.include(c.kind, values, ids)
	}
	encoder := rle.Encoding{BitWidth: c.bitWidth()}
	c.scratch, err = encoder.EncodeInt32(c.scratch[:0], c.ids)
	c.ids = c.ids[:0]
	return appendShortRuns(append(pool.Grow(levels, 1), byte(encoder.BitWidth)), c.scratch, encoder.BitWidth), err
}

// distinctIDs returns each id of the page once, so that each value is compared once.
func (c *codedValues) distinctIDs() []int32 {
	c.used = column.Resize(c.used, c.dictionary.Values.Len())
	c.distinct = column.Resize(c.distinct, len(c.used)+1)
	used, n := c.used, 0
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
