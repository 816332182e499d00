package rewrite

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/pool"
)

const (
	maxCurveKeys = 16
	// cellBits is how finely a curve is divided in looking for places to end row groups.
	cellBits = 12
)

// curve interleaves the ranks of several columns into one 64-bit key.
type curve struct {
	keys     []keyColumn
	rankings []*ranking
	hilbert  bool
	bits     int
	// spread moves a rank's bits apart, to where the first column's go.
	spread []uint64

	mutex sync.Mutex
	// cells counts the rows by the first bits of their keys.
	cells [1 << cellBits]int64
}

func newCurve(keys []keyColumn, samplers []*sampler, hilbert bool) *curve {
	c := &curve{keys: keys, hilbert: hilbert, bits: min(10, 64/len(keys))}
	for _, s := range samplers {
		c.rankings = append(c.rankings, s.ranking(c.bits))
	}
	c.spread = make([]uint64, 1<<c.bits)
	for rank := range c.spread {
		for bit := range c.bits {
			c.spread[rank] |= uint64(rank>>(c.bits-1-bit)&1) << (63 - bit*len(keys))
		}
	}
	return c
}

func (c *curve) keyMaker(columns []heldColumn) keyMaker {
	known := make([][]uint16, len(c.keys))
	for i, key := range c.keys {
		if h := &columns[key.leaf]; h.coded {
			for id := range h.values().Len() {
				known[i] = append(known[i], c.rankings[i].of(rankKey(nil, c.rankings[i].kind, h.values().At(id))))
			}
		}
	}
	return func(block *column.Values, from, to int) {
		dimensions := len(c.keys)
		points := pool.Slice[uint16]((to - from) * dimensions)
		defer pool.PutSlice(&points)
		var scratch []byte
		for i, key := range c.keys {
			h, r := &columns[key.leaf], c.rankings[i]
			for row := from; row < to; row++ {
				rank := r.null
				if at := h.at(row); at >= 0 && h.coded {
					rank = known[i][at]
				} else if at >= 0 {
					scratch = rankKey(scratch[:0], r.kind, h.values().At(at))
					rank = r.of(scratch)
				}
				points[(row-from)*dimensions+i] = rank
			}
		}
		c.interleave(block, points)
	}
}

func (c *curve) interleave(block *column.Values, points []uint16) {
	dimensions := len(c.keys)
	block.Reset(8)
	keys := pool.ResizeSlice(block.Data, 8*len(points)/dimensions)
	block.Data = keys
	for rest := keys; len(rest) > 0; rest, points = rest[8:], points[dimensions:] {
		if c.hilbert {
			hilbertTranspose(points[:dimensions], c.bits)
		}
		var key uint64
		for i, rank := range points[:dimensions] {
			key |= c.spread[rank] >> i
		}
		binary.BigEndian.PutUint64(rest, key)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for ; len(keys) > 0; keys = keys[8:] {
		c.cells[binary.BigEndian.Uint64(keys)>>(64-cellBits)]++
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

// nextBreak returns how many rows, after those done, complete the largest cell that fits.
// A row group that ended inside a cell would span the ranges of two distant ones.
func (c *curve) nextBreak(done, limit int64) int64 {
	best, bestLevel, rows := limit, -1, -done
	for cell, count := range c.cells {
		if rows += count; rows > limit {
			return best
		}
		if level := bits.TrailingZeros(uint(cell + 1)); rows > limit/3 && level >= bestLevel {
			best, bestLevel = rows, level
		}
	}
	return limit
}
