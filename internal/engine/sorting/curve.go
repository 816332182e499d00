package sorting

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	// MaxCurveKeys is the most columns that a curve runs through.
	MaxCurveKeys = 16
	// cellBits is how finely a curve is divided in looking for places to end row groups.
	cellBits = 12
)

// Curve orders rows by the interleaved ranks of several columns.
type Curve struct {
	keys     []Key
	rankings []*ranking
	hilbert  bool
	bits     int
	// spread moves a rank's bits apart, to where the first column's go.
	spread []uint64
	// cells counts the rows by the first bits of their keys.
	cells [1 << cellBits]atomic.Int64
}

// NewCurve returns a Z-order or a Hilbert curve through the sampled keys.
func NewCurve(samplers []*Sampler, hilbert bool) *Curve {
	c := &Curve{hilbert: hilbert, bits: min(10, 64/len(samplers))}
	for _, s := range samplers {
		c.rankings = append(c.rankings, s.ranking(c.bits))
		c.keys = append(c.keys, s.Key)
	}
	c.spread = make([]uint64, 1<<c.bits)
	for rank := range c.spread {
		for bit := range c.bits {
			c.spread[rank] |= uint64(rank>>(c.bits-1-bit)&1) << (63 - bit*len(samplers))
		}
	}
	return c
}

func (c *Curve) keyBytes(b *Batch) int { return 8 * b.Rows() }

func (c *Curve) makeKeys(keys *column.Values, columns []heldColumn, rows int) {
	dimensions := len(c.keys)
	points := pool.Slice[uint16](rows * dimensions)
	defer pool.PutSlice(&points)
	for i, r := range c.rankings {
		values := c.keys[i].values(columns, rows, maxRankedBytes)
		// The rank of null comes first, so that no row needs a branch.
		ranks := pool.Slice[uint16](1 + values.Len())
		ranks[0] = r.null
		r.rankAll(ranks[1:], &values.Values)
		for row, at := range values.places {
			points[row*dimensions+i] = ranks[max(0, 1+at)]
		}
		pool.PutSlice(&ranks)
		spareKeyValues.Put(values)
	}
	c.interleave(keys, points)
}

func (c *Curve) interleave(keys *column.Values, points []uint16) {
	dimensions := len(c.keys)
	var cells [len(c.cells)]int32
	keys.Reset(8)
	out := column.Extend(&keys.Data, 8*len(points)/dimensions)
	for point := range slices.Chunk(points, dimensions) {
		if c.hilbert {
			hilbertTranspose(point, c.bits)
		}
		var key uint64
		for i, rank := range point {
			key |= c.spread[rank] >> (i & 63)
		}
		binary.BigEndian.PutUint64(out, key)
		out = out[8:]
		cells[key>>(64-cellBits)]++
	}
	for cell, rows := range cells {
		c.cells[cell].Add(int64(rows))
	}
}

// hilbertTranspose changes a point so that interleaving its bits gives its place
// on the Hilbert curve. The method is John Skilling's (2004).
func hilbertTranspose(point []uint16, size int) {
	for bit := size - 1; bit > 0; bit-- {
		below := uint16(1)<<bit - 1
		for i := range point {
			set := -(point[i] >> bit & 1)
			swap := (point[0] ^ point[i]) & below &^ set
			point[0] ^= below&set | swap
			point[i] ^= swap
		}
	}
	for i := 1; i < len(point); i++ {
		point[i] ^= point[i-1]
	}
	flips := point[len(point)-1] >> 1
	for shift := 1; shift < 16; shift *= 2 {
		flips ^= flips >> shift
	}
	for i := range point {
		point[i] ^= flips
	}
}

// Keys returns how many columns the curve runs through.
func (c *Curve) Keys() int { return len(c.keys) }

// NextBreak returns how many rows to take after those done, so that they end where as large a cell as possible ends.
// That is more than least and at most most, or all the rows left if they fit. Every run must have been sorted.
func (c *Curve) NextBreak(done, least, most int64) (best int64, found bool) {
	bestLevel := -1
	rows := -done
	for cell := range c.cells {
		rows += c.cells[cell].Load()
		if rows > most {
			return best, bestLevel >= 0
		}
		if level := bits.TrailingZeros(uint(cell + 1)); rows > least && level >= bestLevel {
			best = rows
			bestLevel = level
		}
	}
	return rows, true
}
