package writer

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// The first encoding of a row group goes by quick estimates. If the result is larger than the same rows were in
// the input files, the chunks that grew are encoded again in other ways, and the smallest is kept.
const (
	// allowedGrowth and allowedExtraBytes are how much larger than its inputs a row group may be.
	allowedGrowth     = 1.03
	allowedExtraBytes = 1 << 10
	// minSaving is the share of a chunk that another way must save to be adopted.
	minSaving = 0.005
	// chunksAfterFailure is how many chunks of a column are left as they are once nothing helped.
	chunksAfterFailure = 7
)

// strategy is what can be varied in encoding a column.
type strategy struct {
	dictionary dictionaryUse
	// shortRuns writes fewer than eight equal ids as a run.
	shortRuns bool
	// level is the compression level, if it is above the encoder's.
	level int
}

// grew reports whether the row group is larger than its inputs, counting the columns for which that is known.
func (g *RowGroup) grew() bool {
	var size, before int64
	for _, chunk := range g.chunks {
		if chunk.inputBytes > 0 {
			size += chunk.size()
			before += chunk.inputBytes
		}
	}
	return float64(size) > allowedGrowth*float64(before)+allowedExtraBytes
}

func (c *encodedChunk) grew() bool {
	return c.inputBytes > 0 && float64(c.size()) > (1+2*minSaving)*float64(c.inputBytes)
}

// shrink replaces the pages of a chunk that grew with the smallest that it can find.
// The strategy that gave them is then used for the column by all encoders.
func (c *chunkWriter) shrink(chunk *encodedChunk, options *Options) error {
	if !chunk.grew() || c.coded.fixed() {
		return nil
	}
	if c.chunksToLeave > 0 {
		c.chunksToLeave--
		return nil
	}
	best := c.strategy
	attempt := func(s strategy) error {
		smaller, err := c.encodeAgain(chunk, s, options)
		if errors.Is(err, ErrTooLarge) {
			return nil
		}
		if err != nil {
			return err
		}
		chunk.release()
		chunk.pages = smaller.pages
		best = s
		return nil
	}
	sizeBefore := chunk.size()
	if chunk.pages[0].dictionary {
		other := best
		other.shortRuns = !other.shortRuns
		if err := attempt(other); err != nil {
			return err
		}
	}
	for _, use := range c.otherDictionaryUses(chunk) {
		other := best
		other.dictionary = use
		if err := attempt(other); err != nil {
			return err
		}
	}
	// A level that the caller chose is not ours to change, and no level makes up for another order.
	mayRaiseLevel := options.Level == 0 && c.inputs.bytesPerRow == 0
	compressor, stronger := c.compressor().Stronger()
	// The higher levels are many times slower, so they are not used for the last few per cent.
	for mayRaiseLevel && stronger && float64(chunk.size()) > allowedGrowth*float64(chunk.inputBytes) {
		other := best
		other.level = compressor.Level
		if err := attempt(other); err != nil {
			return err
		}
		compressor, stronger = compressor.Stronger()
	}
	if chunk.size() == sizeBefore {
		c.chunksToLeave = chunksAfterFailure
		return nil
	}
	c.found.strategy.Store(&best)
	return nil
}

// otherDictionaryUses returns the uses of a dictionary that would give other pages than the chunk has.
func (c *chunkWriter) otherDictionaryUses(chunk *encodedChunk) []dictionaryUse {
	if !c.coded.allowed() {
		return nil
	}
	var uses []dictionaryUse
	if chunk.pages[0].dictionary {
		uses = append(uses, neverDictionary)
	}
	if chunk.pages[len(chunk.pages)-1].encoding != format.RLEDictionary {
		uses = append(uses, alwaysDictionary)
	}
	return uses
}

// encodeAgain reads a chunk back, and encodes its values by another strategy.
// It gives up with ErrTooLarge as soon as that takes too many bytes or too much memory.
func (c *chunkWriter) encodeAgain(chunk *encodedChunk, s strategy, options *Options) (*encodedChunk, error) {
	again := c.sibling(s, options)
	limit := int64((1 - minSaving) * float64(chunk.size()))
	again.style.room.Store(limit)

	pages := c.readablePages(chunk)
	defer pool.Put(pages.Data)
	cursor, err := pages.Cursor()
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	return again.encodeRows(cursor, pages.Rows, options)
}

// sibling returns another writer of the column. It works on one core, and keeps its findings to itself.
func (c *chunkWriter) sibling(s strategy, options *Options) *chunkWriter {
	serial := *options
	serial.Shared = NewShared(0)
	found := new(findings)
	found.strategy.Store(&s)
	other := newChunkWriter(c.leaf, c.physical, newPageStyle(&serial, c.style.leaves), found)
	other.coded.forbidden = c.coded.forbidden
	other.coded.categories = c.coded.categories
	other.decimal = c.decimal
	other.plain.bloom.decimal = c.decimal
	other.inputs = c.inputs
	return other
}

// encodeRows makes a chunk of the cursor's next rows. It fails with ErrTooLarge if the dictionary fills the memory.
func (c *chunkWriter) encodeRows(cursor *parquet.Cursor, rows int64, options *Options) (*encodedChunk, error) {
	for rows > 0 {
		v, read, err := cursor.Next(context.Background(), int(min(rows, math.MaxInt32)))
		if err != nil {
			return nil, err
		}
		if read == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		rows -= int64(read)
		v.Block = column.Block{}
		v.Page = nil
		if err := c.add(v); err != nil {
			return nil, err
		}
		if c.coded.memory() > options.maxDictionaryMemory() {
			return nil, ErrTooLarge
		}
	}
	return c.finish(false)
}

// readablePages returns a copy of the chunk, in a buffer from the pool.
func (c *chunkWriter) readablePages(chunk *encodedChunk) parquet.Pages {
	pages := parquet.Pages{Leaf: c.leaf, Physical: c.physical, Width: c.leaf.Field.Width(), Codec: c.style.codec}
	if c.decimal.applies() {
		pages.Physical = format.FixedLenByteArray
		pages.Width = c.decimal.to
	}
	pages.Data = pool.Get(int(chunk.size()))[:0]
	for _, p := range chunk.pages {
		pages.Data = append(pages.Data, p.data...)
		pages.Data = append(pages.Data, p.blocks...)
		if !p.dictionary {
			pages.Rows += int64(p.rows)
			pages.Entries += int64(p.entries)
		}
	}
	return pages
}
