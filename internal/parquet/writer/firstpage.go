package writer

import (
	"slices"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// A dictionary can be dropped without a trace only until a page depends on it. So it is judged when the chunk's first
// page is full. One that is filling up will pay better later. One that grows steadily costs what it costs now.
const (
	// steadyShare is how many entries the second half of the page must add, for each that the first half added.
	steadyShare = 0.9
	// With more values than this for each entry, a dictionary is cheap to write and to read.
	maxValuesPerEntry = 32
	// plainAdvantage is what PLAIN may take of the dictionary's size to replace it, since readers prefer a dictionary.
	plainAdvantage = 0.9
)

// reviewFirstPage drops a dictionary that would only go on growing, unless it gives smaller pages even so.
func (c *chunkWriter) reviewFirstPage() error {
	if c.coded.use == alwaysDictionary || !c.coded.growsSteadily() {
		return nil
	}
	plainSize := c.coded.plainSize()
	if c.coded.useless() {
		if !c.inputs.dictionariesPaid(plainSize / float64(c.coded.entries)) {
			c.dropDictionary(true)
		}
		return nil
	}
	// Long values that repeat would swell the page.
	if plainSize > float64(4*c.style.pageBytes) {
		return nil
	}
	coded, plain, err := c.sampleSizes()
	if err == nil && float64(plain) < plainAdvantage*float64(coded) {
		c.dropDictionary(true)
	}
	return err
}

// growsSteadily is for the chunk's first page, in which ids count up as new values arrive.
func (c *codedValues) growsSteadily() bool {
	entries := c.dictionary.Values.Len()
	if len(c.ids) < maxValuesPerEntry || len(c.ids) > maxValuesPerEntry*entries {
		return false
	}
	early := c.entriesAfter(len(c.ids) / 2)
	return float64(entries-early) >= steadyShare*float64(early)
}

// entriesAfter returns how many entries the first page's first values needed.
func (c *codedValues) entriesAfter(values int) int { return int(slices.Max(c.ids[:values])) + 1 }

// sampleSizes returns what the last eighth of the first page takes once compressed, with a dictionary and without.
func (c *chunkWriter) sampleSizes() (coded, plain int, err error) {
	dictionary := &c.coded.dictionary.Values
	first := len(c.coded.ids) * 7 / 8
	ids := c.coded.ids[first:]
	added := dictionary.Slice(c.coded.entriesAfter(first), dictionary.Len())
	runs := appendIDRuns(nil, ids, c.coded.bitWidth(), c.coded.shortRuns)
	defer pool.Put(runs)
	runsSize, err := sizeCompressed(c.compressor(), runs, 0)
	if err != nil {
		return 0, 0, err
	}
	addedSize, err := sizeCompressed(c.compressor(), added.Plain(), added.Width)
	if err != nil {
		return 0, 0, err
	}
	var values column.Values
	values.Reset(dictionary.Width)
	values.Gather(dictionary, ids)
	encoding, err := chooseEncoding(c.compressor(), &values, c.physical, c.allowedEncodings())
	if err != nil {
		return 0, 0, err
	}
	plain, err = compressedSize(c.compressor(), &values, c.physical, encoding)
	return runsSize + addedSize, plain, err
}
