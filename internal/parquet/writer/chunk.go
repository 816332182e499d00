package writer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// chunkWriter encodes one column of one row group after another.
type chunkWriter struct {
	leaf     *parquet.Leaf
	physical format.Type
	style    *pageStyle
	found    *findings
	inputs   inputHistory
	// strategy is that of the current chunk.
	strategy strategy
	// chunksToLeave is how many more chunks are not encoded again, even if they grew.
	chunksToLeave int

	pages []*page
	// pagedRows counts the rows of those pages.
	pagedRows int64
	// bounds are the chunk's. Those of the pages are shortened further, for the page index.
	bounds bounds
	// coding means that the current page holds dictionary ids, and codedPages counts those before it.
	coding     bool
	codedPages int
	levels     levels
	present    int
	coded      codedValues
	plain      plainValues
	decimal    byteDecimal
	source     sourcePage
	habit      codec.Habit
	// ratio is how the last chunk compressed, to size what is not compressed yet.
	ratio float64

	rest, head column.Vector
}

func newChunkWriter(leaf *parquet.Leaf, physical format.Type, style *pageStyle, found *findings) *chunkWriter {
	kind := &leaf.Field.Type
	return &chunkWriter{
		leaf:     leaf,
		physical: physical,
		style:    style,
		found:    found,
		ratio:    1,
		levels:   levels{maxDef: leaf.MaxDef, maxRep: leaf.MaxRep},
		coded:    codedValues{kind: kind, skips: &found.plainChunks},
		plain:    plainValues{kind: kind, physical: physical, pending: column.Values{Width: kind.Width()}},
	}
}

// begin starts a chunk.
func (c *chunkWriter) begin() {
	if learned := c.found.strategy.Load(); learned != nil {
		c.strategy = *learned
	}
	c.coding = c.coded.begin(c.strategy.dictionary, c.style.dictionaryTrialBytes)
	c.coded.shortRuns = c.strategy.shortRuns
	c.coded.waiting.maxBytes = c.style.pageBytes / 2
	c.coded.dictionary.SetDense(c.style.denseDictionaries)
	c.plain.compressor = c.compressor()
	c.plain.maxPassageBytes = c.style.maxCopiedBytes()
	c.plain.bloom.collecting = c.plain.bloom.wanted && c.leaf.Field.Kind != schema.Boolean
}

func (c *chunkWriter) compressor() codec.Compressor {
	return codec.Compressor{Codec: c.style.codec, Level: cmp.Or(c.style.level, c.strategy.level)}
}

// add copies what it keeps of v.
func (c *chunkWriter) add(v *column.Vector) error {
	if !v.Sound(c.leaf.Field.Width(), c.leaf.MaxDef, c.leaf.MaxRep) {
		return fmt.Errorf("column %v would get levels that do not match its values", c.leaf.Path)
	}
	if len(c.pages) == 0 && c.levels.entries == 0 {
		c.begin()
	}
	c.inputs.noteEncoding(v)
	taken, err := c.copyPage(v)
	if !taken && err == nil {
		taken, err = c.copyGzipBlock(v)
	}
	if taken || err != nil {
		return err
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
	// These point into the caller's memory, which may be huge and must be free to go.
	c.rest = column.Vector{}
	c.head = column.Vector{}
	return nil
}

// entriesThatFit cuts only vectors that are larger than a page, since a cut block cannot be copied.
func (c *chunkWriter) entriesThatFit(v *column.Vector) int {
	all := v.Rows()
	rows := min(all, c.style.pageRows)
	if v.Index == nil || !c.coding {
		// Values may differ widely in size, so the guess from their mean is checked.
		size := c.sizeOfFirst(v, rows)
		for size > 2*c.style.pageBytes && rows > 1 {
			rows = max(1, rows*c.style.pageBytes/size)
			size = c.sizeOfFirst(v, rows)
		}
	}
	if rows == all {
		return v.Entries
	}
	return v.EntriesOf(rows)
}

// sizeOfFirst returns what the first rows of v take in PLAIN.
func (c *chunkWriter) sizeOfFirst(v *column.Vector, rows int) int {
	if rows == v.Entries {
		return v.PlainSize()
	}
	var rest, head column.Vector
	rest.Set(v)
	rest.Take(&head, v.EntriesOf(rows), c.leaf.MaxDef)
	return head.PlainSize()
}

func (c *chunkWriter) addToPage(v *column.Vector) error {
	if c.isHuge(v) {
		return c.addHuge(v)
	}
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
	if c.coding && c.codedPages == 0 {
		if err := c.reviewFirstPage(); err != nil {
			return err
		}
	}
	return c.flushPage()
}

func (c *chunkWriter) pageFull() bool {
	rows := c.style.pageRows
	bytes := c.style.pageBytes
	// A passage is worth nothing unless one page holds all of it.
	if c.plain.passage.underWay() {
		rows += c.style.maxCopiedEntries()
		bytes += c.style.maxCopiedBytes()
	}
	return c.levels.rows >= rows || max(c.levels.entries*4, c.plain.size()) >= bytes
}

func (c *chunkWriter) addCoded(v *column.Vector, present int) error {
	before := len(c.coded.dictionary.Values.Data)
	c.coded.add(v, present)
	if grown := len(c.coded.dictionary.Values.Data) - before; grown > 0 && c.style.countsDictionaries {
		if err := c.style.spend(grown); err != nil {
			return err
		}
	}
	if !c.coded.outgrown(&c.inputs) {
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

func (c *chunkWriter) dropUselessDictionary(typical bool) {
	if c.coding && c.coded.useless() {
		c.dropDictionary(typical)
	}
}

// dropDictionary turns the page's ids into values, if no page needs the dictionary yet.
// If the chunk is typical of the column, the next chunks do not try a dictionary.
func (c *chunkWriter) dropDictionary(typical bool) {
	if typical && c.coded.encoded > 0 {
		c.coded.skips.Store(plainChunks)
	}
	if c.codedPages == 0 {
		c.plain.pending.Gather(&c.coded.dictionary.Values, c.coded.ids)
		c.coding = false
		c.coded.ids = c.coded.ids[:0]
		if c.style.denseDictionaries {
			c.coded.dictionary.Release()
		}
	}
}

func (c *chunkWriter) flushPage() error {
	c.source.wanted = false
	if c.levels.entries == 0 {
		return nil
	}
	p := &page{rows: c.levels.rows, entries: c.levels.entries, nulls: c.levels.entries - c.present}
	c.present = 0
	raw := c.levels.flush()
	var blocks blockRun
	if c.coding {
		c.codedPages++
		p.encoding = format.RLEDictionary
		raw = c.coded.flush(raw, p)
	} else {
		p.valuesAt = len(raw)
		var err error
		raw, blocks, err = c.plain.flush(raw, p, c.allowedEncodings())
		if err != nil {
			return err
		}
		raw = raw[:p.valuesAt+len(c.decimal.convert(raw[p.valuesAt:]))]
	}
	c.addPage(p)
	compressor := c.compressor()
	compressor.Habit = &c.habit
	return c.style.seal(p, compressor, raw, blocks)
}

func (c *chunkWriter) allowedEncodings() parquet.Encodings {
	if c.decimal.applies() {
		return 0 // Only PLAIN values can be converted.
	}
	return c.inputs.encodings
}

func (c *chunkWriter) addPage(p *page) {
	c.bounds.merge(&c.leaf.Field.Type, &p.bounds)
	p.bounds.shorten(&c.leaf.Field.Type)
	c.pages = append(c.pages, p)
	c.pagedRows += int64(p.rows)
}

// size estimates the chunk's bytes in the file. No page may be being sealed.
func (c *chunkWriter) size() int64 {
	sealed := len(c.plain.blocks.bodies) + c.plain.bloom.size()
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
	chunk := &encodedChunk{pages: c.pages, bounds: c.bounds, bloom: c.plain.bloom.finish(), decimal: c.decimal}
	c.pages = nil
	c.pagedRows = 0
	c.bounds = bounds{}
	c.codedPages = 0
	c.coding = false
	return chunk, nil
}

func (c *chunkWriter) addDictionaryPage() error {
	values := &c.coded.dictionary.Values
	c.plain.bloom.add(values)
	p := &page{dictionary: true, entries: values.Len(), width: values.Width}
	c.pages = slices.Insert(c.pages, 0, p)
	raw := c.decimal.convert(pooledCopy(values.Data))
	return c.style.seal(p, c.compressor(), raw, blockRun{})
}
