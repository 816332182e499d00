package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	// A trial compresses this much afresh, to see whether the inputs' own bytes are as small.
	trialBytes = 128 << 10
	// bytesPerTrial keeps trials to a small share of the work.
	bytesPerTrial = 64 * trialBytes
	// Each trial that passes like the one before doubles the wait for the next, up to maxDoublings times.
	maxDoublings = 3
	// copyTolerance is how much larger than fresh compression copied bytes may be.
	copyTolerance = 1.04
	// A block of largeBlockBytes gains nothing from more context, so other writers would give it the size that it has.
	// It is compressed again only if its codec was used badly, or if a level is asked for.
	largeBlockBytes     = 64 << 10
	largeBlockTolerance = 1.15

	// A page is copied if it has this many raw bytes or entries. Smaller pages would slow readers down.
	minCopiedBytes   = 16 << 10
	minCopiedEntries = 4 << 10
	// pageOverhead is about what a page takes in its header and in the page indexes.
	pageOverhead = 64
)

// maxCopiedBytes and maxCopiedEntries keep what is copied within a few times the size of our own pages.
func (s *pageStyle) maxCopiedBytes() int   { return max(3*s.pageBytes, 256<<10) }
func (s *pageStyle) maxCopiedEntries() int { return 4 * s.pageRows }

// copyTrial decides from time to time whether copying costs space, as it does for tiny blocks of similar text.
type copyTrial struct {
	passed bool
	// untilNext counts raw bytes down. Below zero a trial is under way.
	untilNext int
	doublings int
	raw       []byte
	offered   int
}

// allows is shown raw bytes that an input holds in the given size, and reports whether to copy them.
func (t *copyTrial) allows(raw []byte, size int, c codec.Compressor, width int) (bool, error) {
	t.untilNext -= len(raw)
	if t.untilNext >= 0 {
		return t.passed, nil
	}
	t.raw = append(pool.Grow(t.raw, len(raw)), raw...)
	t.offered += size
	if len(t.raw) < trialBytes {
		return t.passed, nil
	}
	fresh, err := compress(c, t.raw, width)
	tolerance := copyTolerance
	if len(raw) >= largeBlockBytes && c.Level == 0 {
		tolerance = largeBlockTolerance
	}
	passed := float64(t.offered) <= tolerance*float64(len(fresh))
	doublings := 0
	if passed && t.passed {
		doublings = min(t.doublings+1, maxDoublings)
	}
	untilNext := max(bytesPerTrial, 32*len(t.raw)) << doublings
	pool.Put(fresh)
	pool.Put(t.raw)
	*t = copyTrial{passed: passed, untilNext: untilNext, doublings: doublings}
	return passed, err
}

// allowsUnread is allows for raw bytes that it is not shown. It reports false if a trial needs them.
func (t *copyTrial) allowsUnread(rawSize int) bool {
	if !t.passed || t.untilNext < rawSize {
		return false
	}
	t.untilNext -= rawSize
	return true
}

// sourcePage is the input page that the current page of the output may turn out to equal.
type sourcePage struct {
	stamp uint64
	// wanted means that the current page began with it, and has only its entries so far.
	wanted bool
}

// copyPage takes the entries of an input page that is worth copying as it is, and reports false for any others.
// A page that comes in parts is collected like other values, since the row group may end before its last part.
func (c *chunkWriter) copyPage(v *column.Vector) (taken bool, err error) {
	source := v.Page
	if source == nil || source.MaxDef != c.leaf.MaxDef || source.MaxRep != c.leaf.MaxRep {
		c.source.wanted = false
		return false, nil
	}
	if source.Stamp != c.source.stamp {
		if err := c.beginSourcePage(v); err != nil {
			return false, err
		}
	}
	if !c.source.wanted || v.PageOffset != c.levels.entries {
		c.source.wanted = false
		return false, nil
	}
	c.levels.add(v, v.Present())
	if v.Entries == source.Entries {
		return true, c.addSourcePage(source, v.Values)
	}
	c.present += v.Present()
	c.plain.pending.AppendAll(v.Values)
	if c.levels.entries < source.Entries {
		return true, nil
	}
	err = c.addSourcePage(source, &c.plain.pending)
	c.present = 0
	c.plain.pending.Reset(c.plain.pending.Width)
	return true, err
}

// beginSourcePage decides whether to copy a page, and if so ends the current one.
func (c *chunkWriter) beginSourcePage(v *column.Vector) error {
	source := v.Page
	c.source = sourcePage{stamp: source.Stamp}
	// Joining blocks gives larger pages.
	if v.Block.Data != nil && codec.Joinable(c.style.codec) {
		return nil
	}
	if wanted, err := c.wantsPage(source); err != nil || !wanted {
		return err
	}
	if err := c.flushPage(); err != nil {
		return err
	}
	c.source.wanted = true
	return nil
}

// wantsPage reports whether a page's bytes should go into the output.
func (c *chunkWriter) wantsPage(source *column.Page) (bool, error) {
	if source.Codec == int32(format.Uncompressed) {
		return c.takesPageOf(len(source.Raw), source.Entries), nil // That spares encoding its values again.
	}
	allowed, err := c.worthAPage(source.Block, source.Raw, source.Entries, pageOverhead)
	return allowed && (!source.ValuesOnly || codec.TakesPrefix(c.style.codec, source.Data, len(source.Raw))), err
}

// worthAPage reports whether a compressed block, with overhead more bytes, should become a page of its own.
func (c *chunkWriter) worthAPage(block column.Block, raw []byte, entries, overhead int) (bool, error) {
	if !c.mayCopy(block, len(raw), entries) {
		return false, nil
	}
	return c.plain.trial.allows(raw, len(block.Data)+overhead, c.compressor(), c.plain.pending.Width)
}

// mayCopy reports whether a block can be a page of the chunk as it is.
func (c *chunkWriter) mayCopy(block column.Block, rawSize, entries int) bool {
	return block.Codec == int32(c.style.codec) && c.takesPageOf(rawSize, entries)
}

// takesPageOf reports whether the chunk takes another writer's values, in a page of such a size.
func (c *chunkWriter) takesPageOf(rawSize, entries int) bool {
	tooSmall := rawSize < minCopiedBytes && entries < minCopiedEntries
	tooLarge := rawSize > c.style.maxCopiedBytes() || entries > c.style.maxCopiedEntries()
	return !c.coding && !c.decimal.applies() && !tooSmall && !tooLarge
}

// addSourcePage ends the current page, whose levels and values are those of source.
func (c *chunkWriter) addSourcePage(source *column.Page, values *column.Values) error {
	c.source.wanted = false
	p := &page{encoding: format.Encoding(source.Encoding), rows: c.levels.rows, entries: source.Entries}
	if !source.ValuesOnly {
		c.levels.reset()
		return c.addCopiedPage(p, values, source.Data, len(source.Raw))
	}
	levels := c.levels.flush()
	defer pool.Put(levels)
	body, err := c.bodyBehind(levels, source)
	defer pool.Put(body)
	if err != nil {
		return err
	}
	return c.addCopiedPage(p, values, body, len(levels)+len(source.Raw))
}

// bodyBehind returns levels and then a V2 page's values as one block, in a buffer from the pool.
func (c *chunkWriter) bodyBehind(levels []byte, source *column.Page) ([]byte, error) {
	if source.Codec != int32(format.Uncompressed) {
		return c.compressor().Prefix(levels, source.Data, source.Raw)
	}
	raw := pool.Get(len(levels) + len(source.Raw))
	defer pool.Put(raw)
	copy(raw, levels)
	copy(raw[len(levels):], source.Raw)
	return c.compressor().Compress(nil, raw)
}

// copyGzipBlock makes a page of a vector's levels and its compressed values, and reports false if it cannot.
func (c *chunkWriter) copyGzipBlock(v *column.Vector) (taken bool, err error) {
	raw := v.Values.Plain()
	if c.coding || c.style.codec != format.Gzip {
		return false, nil
	}
	if !codec.TakesPrefix(format.Gzip, v.Block.Data, len(raw)) || !v.InOrder() {
		return false, nil
	}
	// The levels are not compressed.
	allowed, err := c.worthAPage(v.Block, raw, v.Entries, pageOverhead+(len(v.Def)+len(v.Rep))/8)
	if err != nil || !allowed {
		return false, err
	}
	if err := c.flushPage(); err != nil {
		return false, err
	}
	c.levels.add(v, v.Present())
	return true, c.addSourcePage(&column.Page{Block: v.Block, Raw: raw, ValuesOnly: true, Entries: v.Entries}, v.Values)
}

// addCopiedPage completes a page that is compressed already, with the statistics of its values.
func (c *chunkWriter) addCopiedPage(p *page, values *column.Values, body []byte, rawSize int) error {
	p.nulls = p.entries - values.Len()
	p.bounds.include(&c.leaf.Field.Type, values, nil)
	c.plain.bloom.add(values)
	return c.addCompressedPage(p, body, rawSize)
}

func (c *chunkWriter) addCompressedPage(p *page, body []byte, rawSize int) error {
	c.addPage(p)
	if err := p.setBody(body, nil, rawSize); err != nil {
		return err
	}
	return c.style.spend(p.size())
}
