package sorting

import (
	"bytes"
	"errors"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// ErrUnordered means that a Checker cannot vouch for the order of its rows.
var ErrUnordered = errors.New("the rows are not known to be in order")

// Checker proves, batch by batch, that a sort would leave rows as they are.
type Checker struct {
	order    Linear
	leaves   []parquet.Leaf
	isKey    []bool
	batch    *Batch
	maxBytes int
	lastKey  []byte
}

// NewChecker returns a Checker that gives up if a key takes over maxBytes in one batch.
func NewChecker(leaves []parquet.Leaf, order Linear, maxBytes int) *Checker {
	c := &Checker{order: order, leaves: leaves, batch: newBatch(leaves), maxBytes: maxBytes}
	c.isKey = make([]bool, len(leaves))
	for _, key := range order {
		c.isKey[key.Leaf] = true
	}
	c.beginBatch()
	return c
}

func (c *Checker) beginBatch() {
	for _, key := range c.order {
		c.batch.columns[key.Leaf].reset(c.leaves[key.Leaf].Field.Width(), nil)
	}
}

// Add copies rows of one leaf if it is a key. It may be called concurrently for different leaves.
func (c *Checker) Add(leaf int, v *column.Vector) error {
	if !c.isKey[leaf] {
		return nil
	}
	h := &c.batch.columns[leaf]
	h.plainSize += v.PlainSize()
	if h.plainSize > c.maxBytes {
		return ErrUnordered
	}
	h.rows += v.Rows()
	h.add(v)
	return nil
}

// EndBatch checks that so many rows were added since the last call, and that none comes before an earlier one.
func (c *Checker) EndBatch(rows int) error {
	for _, key := range c.order {
		h := &c.batch.columns[key.Leaf]
		if h.rows != rows {
			return ErrUnordered
		}
		h.index()
	}
	keys := c.batch.keys().buffer.Values
	c.order.makeKeys(keys, c.batch.columns, rows)
	last := c.lastKey
	for row := range rows {
		key := keys.At(row)
		if bytes.Compare(key, last) < 0 {
			return ErrUnordered
		}
		last = key
	}
	c.lastKey = append(c.lastKey[:0], last...)
	c.beginBatch()
	return nil
}
