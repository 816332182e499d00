package writer

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// inputHistory is how a column was stored in the files that its values come from.
type inputHistory struct {
	// encodings are those of pages that were read. A footer does not tell RLE booleans from RLE levels.
	encodings parquet.Encodings
	// dictionaryEntries and dictionaryBytes are the entries and the raw size of the chunks that had a dictionary.
	dictionaryEntries, dictionaryBytes float64

	// bytes and rawBytes are what the current chunk's values took in those files. unknown means that they say nothing.
	bytes, rawBytes float64
	unknown         bool
	// bytesPerRow takes the place of bytes once the rows have been reordered.
	bytesPerRow float64
}

// NoteInput says that a leaf's next values are the given share of a chunk in another file.
// It may be called concurrently for different leaves.
func (e *Encoder) NoteInput(leaf int, chunk parquet.ChunkInfo, share float64) {
	h := &e.columns[leaf].inputs
	hasDeltas := chunk.Encodings.Has(format.DeltaBinaryPacked) || chunk.Encodings.Has(format.DeltaByteArray)
	if chunk.Encodings.HasDictionary() && !hasDeltas {
		h.dictionaryEntries += share * float64(chunk.Entries)
		h.dictionaryBytes += share * float64(chunk.RawBytes)
	}
	h.bytes += share * float64(chunk.Bytes)
	h.rawBytes += share * float64(chunk.RawBytes)
	h.unknown = h.unknown || chunk.Codec != e.options.Codec
}

// NoteEncoding lets a leaf use the encoding that a vector was read in. Append does so by itself, so
// this is for values that reach it in other vectors. It may be called concurrently for different leaves.
func (e *Encoder) NoteEncoding(leaf int, v *column.Vector) { e.columns[leaf].inputs.noteEncoding(v) }

func (h *inputHistory) noteEncoding(v *column.Vector) {
	h.encodings = h.encodings.With(format.Encoding(v.Encoding))
}

// NoteNewValues says that a leaf's next values were in no other file, so their size there is no yardstick.
// It may be called concurrently for different leaves.
func (e *Encoder) NoteNewValues(leaf int) { e.columns[leaf].inputs.unknown = true }

// NoteReordered says that the values noted so far belong to so many rows, which will come in another order.
// They may then rightly take more room, so only a row group that has doubled is encoded again.
func (e *Encoder) NoteReordered(rows int64) {
	const allowedGrowth = 2
	e.pieces = nil
	for _, c := range e.columns {
		c.inputs.bytesPerRow = allowedGrowth * float64(c.inputs.takeBytes(0)) / float64(max(1, rows))
	}
}

// takeBytes returns what the rows of the finished chunk took in the inputs, or 0 if that is unknown.
func (h *inputHistory) takeBytes(rows int64) int64 {
	bytes := int64(math.Ceil(h.bytes + h.bytesPerRow*float64(rows)))
	if h.unknown {
		bytes = 0
	}
	h.bytes = 0
	h.rawBytes = 0
	h.unknown = false
	return bytes
}

// dictionariesPaid reports whether the inputs' dictionaries saved much, given what an entry takes in PLAIN.
// It can tell before the values themselves have had time to repeat.
func (h *inputHistory) dictionariesPaid(plainBytesPerEntry float64) bool {
	return h.dictionaryBytes < largeDictionaryShare*plainBytesPerEntry*h.dictionaryEntries
}
