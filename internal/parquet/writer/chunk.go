package writer

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// chunkWriter encodes one column of one row group after another.
type chunkWriter struct {
	leaf  *parquet.Leaf
	style *pageStyle

	pages []*page
	// bounds are exact, where those of the pages are shortened.
	bounds bounds
	// coding means that the current page holds dictionary ids, and codedPages counts those before it.
	coding     bool
	codedPages int
	levels     levels
	present    int
	coded      codedValues
	plain      plainValues
	decimal    byteDecimal
	// ratio is how the last chunk compressed, to size what is not compressed yet.
	ratio float64

	rest, head column.Vector
}

func newChunkWriter(leaf *parquet.Leaf, style *pageStyle, found *findings) *chunkWriter {
	kind := &leaf.Field.Type
	return &chunkWriter{
		leaf:   leaf,
		style:  style,
		ratio:  1,
		levels: levels{maxDef: leaf.MaxDef, maxRep: leaf.MaxRep},
		coded:  codedValues{kind: kind, skips: &found.plainChunks},
		plain:  plainValues{kind: kind, codec: style.codec, pending: column.Values{Width: kind.Width()}},
	}
}

// add copies what it keeps of v.
func (c *chunkWriter) add(v *column.Vector) error {
	if !v.Sound(c.leaf.Field.Width(), c.leaf.MaxDef, c.leaf.MaxRep) {
		return fmt.Errorf("column %v would get levels that do not match its values", c.leaf.Path)
	}
	if len(c.pages) == 0 && c.levels.entries == 0 {
		c.coding = c.coded.begin()
		c.plain.bloom.collecting = c.plain.bloom.wanted && c.leaf.Field.Kind != schema.Boolean
	}
	c.rest.Set(v)
	if c.coded.fixed() {
		c.rest.Sole = false // The dictionary already holds the values.
	}
	if c.decimal.applies() {
		c.rest.Block = column.Block{}
	}
	for c.rest.Entries > 0 {
		c.rest.Take(&c.head, c.entriesThatFit(&c.rest), c.leaf.MaxDef)
		if err := c.addToPage(&c.head); err != nil {
			return err
		}
	}
	return nil
}

// entriesThatFit cuts only vectors that are larger than a page, since a cut block cannot be copied.
func (c *chunkWriter) entriesThatFit(v *column.Vector) int {
	all := v.Rows()
	rows := min(all, c.style.pageRows)
	if v.Index == nil || !c.coding {
		if size := v.PlainSize(); size > 2*c.style.pageBytes {
			rows = max(1, min(rows, all*c.style.pageBytes/size))
		}
	}
	if rows == all {
		return v.Entries
	}
	return v.EntriesOf(rows)
}

func (c *chunkWriter) addToPage(v *column.Vector) error {
	present := v.Present()
	c.levels.add(v, present)
	c.present += present
	var err error
	if c.coding {
		err = c.addCoded(v, present)
	} else {
		err = c.plain.add(v)
	}
	if err != nil || !c.pageFull() {
		return err
	}
	return c.flushPage()
}

func (c *chunkWriter) pageFull() bool {
	return c.levels.rows >= c.style.pageRows || max(c.levels.entries*4, c.plain.size()) >= c.style.pageBytes
}

func (c *chunkWriter) addCoded(v *column.Vector, present int) error {
	c.coded.add(v, present)
	if !c.coded.outgrown(c.style.dictionaryTrialBytes) {
		return nil
	}
	c.dropUselessDictionary(true)
	if !c.coding {
		return nil
	}
	err := c.flushPage()
	c.coding = false
	return err
}

// dropUselessDictionary turns the page's ids into values if the dictionary saves nothing, and no page needs it yet.
// If the chunk is typical of the column, the next chunks do not try a dictionary.
func (c *chunkWriter) dropUselessDictionary(typical bool) {
	if !c.coding || !c.coded.useless() {
		return
	}
	if typical && c.coded.encoded > 0 {
		c.coded.skips.Store(plainChunks)
	}
	if c.codedPages == 0 {
		c.plain.pending.Gather(&c.coded.dictionary.Values, c.coded.ids)
		c.coding = false
		c.coded.ids = c.coded.ids[:0]
	}
}

func (c *chunkWriter) flushPage() error {
	if c.levels.entries == 0 {
		return nil
	}
	p := &page{rows: c.levels.rows, entries: c.levels.entries, nulls: c.levels.entries - c.present}
	c.present = 0
	raw, err := c.levels.flush()
	if err != nil {
		return err
	}
	var blocks blockRun
	if c.coding {
		c.codedPages++
		p.encoding = format.RLEDictionary
		raw, err = c.coded.flush(raw, p)
	} else {
		valuesAt := len(raw)
		raw, blocks, err = c.plain.flush(raw, p)
		raw = raw[:valuesAt+len(c.decimal.convert(raw[valuesAt:]))]
	}
	if err != nil {
		return err
	}
	c.addPage(p)
	return c.style.run(len(raw), func() error { return p.seal(c.style.codec, raw, blocks) })
}

func (c *chunkWriter) addPage(p *page) {
	c.bounds.merge(&c.leaf.Field.Type, &p.bounds)
	p.bounds.shorten(&c.leaf.Field.Type)
	c.pages = append(c.pages, p)
}

// size estimates the chunk's bytes in the file. No page may be being sealed.
func (c *chunkWriter) size() int64 {
	sealed := len(c.plain.blocks.bodies) + len(c.plain.bloom.hashes)*bloomBitsPerValue/8
	for _, p := range c.pages {
		sealed += p.size()
	}
	raw := len(c.plain.pending.Data) + len(c.levels.def)/8 + len(c.levels.rep)/8
	raw += len(c.coded.ids) * c.coded.bitWidth() / 8
	// Categories are left out, or long ones would end each row group at once.
	if (c.coding || c.codedPages > 0) && !c.coded.fixed() {
		raw += len(c.coded.dictionary.Values.Data)
	}
	return int64(sealed) + int64(c.ratio*float64(raw))
}

// finish ends the chunk. Its pages may still be being sealed.
func (c *chunkWriter) finish(full bool) (*encodedChunk, error) {
	c.dropUselessDictionary(full)
	if err := c.flushPage(); err != nil {
		return nil, err
	}
	if c.codedPages > 0 {
		if err := c.addDictionaryPage(); err != nil {
			return nil, err
		}
	}
	filter, err := c.plain.bloom.finish()
	chunk := &encodedChunk{pages: c.pages, bounds: c.bounds, bloom: filter, decimal: c.decimal}
	c.pages = nil
	c.bounds = bounds{}
	c.codedPages = 0
	c.coding = false
	return chunk, err
}

func (c *chunkWriter) addDictionaryPage() error {
	values := &c.coded.dictionary.Values
	c.plain.bloom.add(values)
	p := &page{dictionary: true, entries: values.Len(), width: values.Width}
	c.pages = slices.Insert(c.pages, 0, p)
	raw := c.decimal.convert(pooledCopy(values.Data))
	return c.style.run(len(raw), func() error { return p.seal(c.style.codec, raw, blockRun{}) })
}
