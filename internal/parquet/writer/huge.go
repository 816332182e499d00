package writer

import (
	"slices"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

// A row cannot be cut, so a huge one makes a huge page. That is compressed straight from the caller's memory, where
// other values are first copied into a dictionary, into a list of pending ones, and into the page.
const (
	// A row is huge in a column from hugeRowPages times the size of a page.
	hugeRowPages = 4
	// hugePieceBytes is how much of such a row is compressed at a time.
	hugePieceBytes = 1 << 20
)

// isHuge reports whether v, which fits a page or is one row, has huge byte arrays that no dictionary would share.
func (c *chunkWriter) isHuge(v *column.Vector) bool {
	if v.Index != nil || c.plain.pending.Width > 0 || len(v.Values.Plain()) < hugeRowPages*c.style.pageBytes {
		return false
	}
	shared := c.coded.use == alwaysDictionary || c.inputs.dictionariesPaid(float64(len(v.Values.Plain())))
	return !c.coding || !shared
}

// addHuge gives a row a page of its own.
func (c *chunkWriter) addHuge(v *column.Vector) error {
	c.dropUselessDictionary(false)
	if err := c.flushPage(); err != nil {
		return err
	}
	c.coding = false
	c.present = v.Present()
	c.levels.add(v, c.present)
	own := c.plain.pending
	defer func() {
		c.plain.pending = own
		c.plain.lastSize = 0
	}()
	if !codec.Joinable(c.style.codec) {
		c.plain.pending = *v.Values
	} else if err := c.plain.compressInPieces(v.Values); err != nil {
		return err
	}
	return c.flushPage()
}

func (p *plainValues) compressInPieces(values *column.Values) error {
	raw := values.Plain()
	// An odd capacity keeps the buffer out of the pool, which would hold on to it.
	p.blocks.bodies = make([]byte, 0, (len(raw)+len(raw)/64)|1)
	p.beginBlock(values, len(raw))
	for piece := range slices.Chunk(raw, hugePieceBytes) {
		block, err := p.compressor.Compress(nil, piece)
		if err == nil {
			p.blocks.bodies, err = codec.AppendOwnBody(p.compressor.Codec, p.blocks.bodies, block, piece)
		}
		pool.Put(block)
		if err != nil {
			return err
		}
	}
	return nil
}
