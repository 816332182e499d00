package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

// plainDictionary is the deprecated PLAIN_DICTIONARY, which Spark still writes.
const plainDictionary format.Encoding = 2

var errLevels = errors.New("a page is corrupt: its levels are impossible")

// chunkDecoder decodes the pages of one column chunk, with the levels as stored and the values as wanted.
type chunkDecoder struct {
	pages  pageReader
	chunk  *chunk
	source *source
	width  int
	codec  codec.Codec
	// entries is how many are left in the chunk.
	entries   int64
	firstPage bool

	page               column.Page
	dictionary         *column.Values
	dictionaryBlock    column.Block
	rawPage, rawDict   []byte
	storedDict         []byte
	values, dictValues valueDecoder
	rep, def           []uint8
	index              []int32
}

func (d *chunkDecoder) reset(f *File, group *RowGroup, s *source, width int) {
	c := &group.chunks[s.column]
	d.pages.reset(f, group, c)
	d.source = s
	d.width = width
	d.codec = c.codec
	d.entries = c.entries
	d.chunk = c
	d.firstPage = true
	d.dictionary = nil
}

func (d *chunkDecoder) release() {
	for _, buffer := range []*[]byte{&d.rawPage, &d.rawDict, &d.storedDict, &d.pages.buffer} {
		pool.Put(*buffer)
		*buffer = nil
	}
}

// decodePage fills v with the next data page that has any entries. It may end within a row.
func (d *chunkDecoder) decodePage(ctx context.Context, v *column.Vector) error {
	var h pageHeader
	for {
		body, err := d.pages.read(ctx, &h)
		switch {
		case err != nil:
			return err
		case h.kind == format.DictionaryPage && !d.source.missing:
			if err := d.decodeDictionary(&h, body); err != nil {
				return err
			}
		case (h.kind == format.DataPage || h.kind == format.DataPageV2) && h.entries > 0:
			d.entries -= int64(h.entries)
			if d.entries < 0 {
				return errValues
			}
			return d.decodeData(&h, body, v)
		}
	}
}

// decompress returns the raw bytes, and the compressed ones if there are any.
func (d *chunkDecoder) decompress(buffer *[]byte, body []byte, size int) (raw []byte, block column.Block, err error) {
	if d.codec == format.Uncompressed || size == 0 {
		return body[:min(size, len(body))], block, nil
	}
	block = column.Block{Codec: int32(d.codec), Data: body}
	if raw := d.pages.file.decompressedAhead(d.codec, body, size); raw != nil {
		return raw, block, nil
	}
	*buffer, err = codec.Decompress(d.codec, *buffer, body, size)
	return *buffer, block, err
}

func (d *chunkDecoder) decodeDictionary(h *pageHeader, body []byte) error {
	if d.dictionary != nil || h.encoding != format.Plain && h.encoding != plainDictionary {
		return errPageHeader
	}
	if d.pages.ranged() {
		// The dictionary must outlive the buffer that it was read into.
		d.storedDict = append(pool.Resize(d.storedDict, len(body))[:0], body...)
		body = d.storedDict
	}
	raw, block, err := d.decompress(&d.rawDict, body, h.rawSize)
	if err != nil {
		return err
	}
	d.dictionary, err = d.decodeValues(&d.dictValues, raw, h.entries, format.Plain, &block)
	if err != nil {
		return err
	}
	d.dictionary.Restamp()
	d.dictionaryBlock = block
	return nil
}

// decodeValues clears block unless raw is exactly the values that it returns.
func (d *chunkDecoder) decodeValues(
	decoder *valueDecoder, raw []byte, n int, encoding format.Encoding, block *column.Block,
) (*column.Values, error) {
	values, err := decoder.decode(raw, n, encoding, &d.source.stored)
	if err != nil {
		return nil, err
	}
	if d.source.convert != nil {
		*block = column.Block{}
		decoder.converted.Reset(d.width)
		return &decoder.converted, d.source.convert(&decoder.converted, values)
	}
	if values != &decoder.view || len(values.Data) != len(raw) {
		*block = column.Block{}
	}
	return values, nil
}

// pageParts are the decompressed parts of a data page.
type pageParts struct {
	rep, def, values []byte
	// stored is what the page has compressed, or the values that a V2 page left as they are. whole is that decompressed.
	stored column.Block
	whole  []byte
	// block is the values as they were compressed, if nothing else was compressed with them.
	block column.Block
}

// splitV1 takes apart a page whose levels are compressed together with its values.
func (d *chunkDecoder) splitV1(h *pageHeader, body []byte, parts *pageParts) (err error) {
	stored := &d.source.stored
	parts.whole, parts.block, err = d.decompress(&d.rawPage, body, h.rawSize)
	parts.values = parts.whole
	parts.stored = parts.block
	if err != nil || stored.maxDef == 0 {
		return err
	}
	parts.block = column.Block{}
	parts.rep, parts.values, err = cutLevels(parts.values, h.entries, stored.maxRep, h.repEncoding)
	if err != nil {
		return err
	}
	parts.def, parts.values, err = cutLevels(parts.values, h.entries, stored.maxDef, h.defEncoding)
	return err
}

// splitV2 takes apart a page whose levels are not compressed.
func (d *chunkDecoder) splitV2(h *pageHeader, body []byte, parts *pageParts) (err error) {
	levelBytes := h.repSize + h.defSize
	parts.rep = body[:h.repSize]
	parts.def = body[h.repSize:levelBytes]
	parts.values = body[levelBytes:]
	if d.source.missing {
		return nil
	}
	if h.uncompressed {
		parts.whole = parts.values
		parts.stored = column.Block{Codec: int32(format.Uncompressed), Data: parts.values}
		return nil
	}
	parts.values, parts.block, err = d.decompress(&d.rawPage, parts.values, h.rawSize-levelBytes)
	parts.whole = parts.values
	parts.stored = parts.block
	return err
}

func (d *chunkDecoder) decodeData(h *pageHeader, body []byte, v *column.Vector) (err error) {
	var parts pageParts
	if h.kind == format.DataPageV2 {
		err = d.splitV2(h, body, &parts)
	} else {
		err = d.splitV1(h, body, &parts)
	}
	if err != nil {
		return err
	}
	*v = column.Vector{Entries: h.entries, Whole: d.firstPage && d.entries == 0}
	d.firstPage = false
	if err := d.decodeLevels(h, parts.rep, parts.def, v); err != nil {
		return err
	}
	if d.source.missing {
		return nil // Only the levels are wanted.
	}
	present := h.entries
	if v.Def != nil {
		present = column.Count(v.Def, d.source.stored.maxDef)
	}
	if present > 0 && !d.becomesFixedLength() {
		v.Encoding = int32(h.encoding)
	}
	usesDictionary := h.encoding == format.RLEDictionary || h.encoding == plainDictionary
	if present == 0 || !usesDictionary {
		v.Block = parts.block
		v.Values, err = d.decodeValues(&d.values, parts.values, present, h.encoding, &v.Block)
		if err == nil && present > 0 && d.mayBeCopied(h, &parts, len(parts.values)-len(v.Values.Plain())) {
			d.page = column.Page{
				Block:      parts.stored,
				Raw:        parts.whole,
				ValuesOnly: h.kind == format.DataPageV2,
				Encoding:   v.Encoding,
				Entries:    h.entries,
				MaxDef:     d.source.stored.maxDef,
				MaxRep:     d.source.stored.maxRep,
			}
			d.page.Restamp()
			v.Page = &d.page
		}
		return err
	}
	if d.dictionary == nil {
		return errors.New("a page is corrupt: its dictionary is missing")
	}
	d.index, err = decodeIndices(d.index, parts.values, present, d.dictionary.Len())
	v.Values = d.dictionary
	v.Index = d.index
	v.Block = d.dictionaryBlock
	return err
}

// becomesFixedLength reports whether values of another physical type are converted to fixed-length byte arrays.
// Their encoding is then not passed on, since DuckDB and Polars take fewer encodings for those than for other types.
func (d *chunkDecoder) becomesFixedLength() bool {
	return d.source.convert != nil && d.width > 8 && d.source.stored.physical != format.FixedLenByteArray
}

// mayBeCopied reports whether a page that was decoded would be a right page of the wanted leaf, for any reader.
// padding is what follows the values, if they are PLAIN.
func (d *chunkDecoder) mayBeCopied(h *pageHeader, parts *pageParts, padding int) bool {
	s := d.source
	if parts.stored.Data == nil || s.convert != nil || !s.sameDefs {
		return false
	}
	if !h.uncompressed && !codec.IsOrdinary(d.codec, parts.stored.Data, len(parts.whole)) {
		return false
	}
	if s.stored.maxDef > 0 && h.defEncoding != format.RLE || s.stored.maxRep > 0 && h.repEncoding != format.RLE {
		return false
	}
	switch h.encoding {
	case format.Plain:
		return padding == 0 && !h.uncompressed && s.stored.physical != format.Boolean
	case format.DeltaBinaryPacked:
		// DuckDB has written 32-bit numbers with 33-bit differences, which other readers reject.
		return s.stored.physical == format.Int64
	case format.DeltaLengthByteArray, format.DeltaByteArray, format.ByteStreamSplit:
		return true
	}
	return false
}

// cutLevels splits the levels off the front of a V1 page.
func cutLevels(raw []byte, entries int, maxLevel uint8, encoding format.Encoding) (levels, rest []byte, err error) {
	size := 0
	switch {
	case maxLevel == 0:
	case encoding == format.BitPacked:
		size = bitpack.ByteCount(uint(entries * bits.Len8(maxLevel)))
	case encoding == format.RLE && len(raw) >= 4:
		size = int(binary.LittleEndian.Uint32(raw))
		raw = raw[4:]
	default:
		return nil, nil, errLevels
	}
	if size > len(raw) {
		return nil, nil, errLevels
	}
	return raw[:size], raw[size:], nil
}

func (d *chunkDecoder) decodeLevels(h *pageHeader, rep, def []byte, v *column.Vector) (err error) {
	stored := &d.source.stored
	if stored.maxDef == 0 {
		return nil
	}
	// A flat page without nulls is one run of the highest level, and needs no levels in the vector.
	if stored.maxRep == 0 && h.defEncoding == format.RLE {
		r, _, err := nextRun(def, uint(bits.Len8(stored.maxDef)), h.entries)
		if err == nil && r.packed == nil && r.count == h.entries && r.value == uint32(stored.maxDef) {
			return nil
		}
	}
	d.def, err = expandLevels(d.def, def, h.entries, stored.maxDef, h.defEncoding)
	if err != nil {
		return err
	}
	v.Def = d.def
	if stored.maxRep == 0 {
		return nil
	}
	d.rep, err = expandLevels(d.rep, rep, h.entries, stored.maxRep, h.repEncoding)
	if err != nil {
		return err
	}
	v.Rep = d.rep
	if !listsAreSound(v.Rep, v.Def, stored) {
		return errLevels
	}
	return nil
}

// expandLevels decodes n levels into a byte each, and checks that none is above maxLevel.
func expandLevels(dst []uint8, src []byte, n int, maxLevel uint8, encoding format.Encoding) (_ []uint8, err error) {
	width := uint(bits.Len8(maxLevel))
	if encoding == format.BitPacked {
		dst = decodeBitPackedLevels(dst, src, n, width)
	} else {
		dst, err = decodeLevels(dst, src, n, width)
	}
	if err != nil {
		return dst, err
	}
	for level := int(maxLevel) + 1; level < 1<<width; level++ {
		if bytes.IndexByte(dst, uint8(level)) >= 0 {
			return dst, errLevels
		}
	}
	return dst, nil
}
