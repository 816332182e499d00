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

// oldDictionary is the deprecated PLAIN_DICTIONARY, which Spark still writes.
const oldDictionary format.Encoding = 2

var errLevels = errors.New("a page is corrupt: its levels are impossible")

// chunkDecoder decodes the pages of one column chunk, with the levels as stored and the values as wanted.
type chunkDecoder struct {
	pages  pageReader
	source *source
	width  int
	codec  codec.Codec
	// entries is how many are left in the chunk.
	entries   int64
	firstPage bool

	dictionary         *column.Values
	dictionaryBlock    column.Block
	rawPage, rawDict   []byte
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
	d.firstPage = true
	d.dictionary = nil
}

func (d *chunkDecoder) release() {
	for _, buffer := range []*[]byte{&d.rawPage, &d.rawDict, &d.pages.buffer} {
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

// inflate returns the raw bytes, and the compressed ones if there are any.
func (d *chunkDecoder) inflate(buffer *[]byte, body []byte, size int) (raw []byte, block column.Block, err error) {
	if d.codec == format.Uncompressed || size == 0 {
		return body[:min(size, len(body))], block, nil
	}
	*buffer, err = codec.Decompress(d.codec, *buffer, body, size)
	return *buffer, column.Block{Codec: int32(d.codec), Data: body}, err
}

func (d *chunkDecoder) decodeDictionary(h *pageHeader, body []byte) error {
	if d.dictionary != nil || h.encoding != format.Plain && h.encoding != oldDictionary {
		return errPageHeader
	}
	raw, block, err := d.inflate(&d.rawDict, body, h.rawSize)
	if err != nil {
		return err
	}
	if d.pages.ranged() {
		block = (column.Block{})
		if d.codec == format.Uncompressed {
			d.rawDict = append(pool.Resize(d.rawDict, len(raw))[:0], raw...)
			raw = d.rawDict
		}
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
	if err == nil && d.source.convert != nil {
		decoder.converted.Reset(d.width)
		err = d.source.convert(&decoder.converted, values)
		values = &decoder.converted
	}
	if err == nil && (values != &decoder.view || len(values.Data) != len(raw)) {
		*block = column.Block{}
	}
	return values, err
}

func (d *chunkDecoder) decodeData(h *pageHeader, body []byte, v *column.Vector) error {
	stored := &d.source.stored
	var rep, def, raw []byte
	var block column.Block
	var err error
	if h.kind == format.DataPageV2 {
		rep = body[:h.repSize]
		def = body[h.repSize:][:h.defSize]
		raw = body[h.repSize+h.defSize:]
		h.repEncoding = format.RLE
		h.defEncoding = format.RLE
		if !h.uncompressed && !d.source.missing {
			raw, block, err = d.inflate(&d.rawPage, raw, h.rawSize-h.repSize-h.defSize)
		}
	} else {
		raw, block, err = d.inflate(&d.rawPage, body, h.rawSize)
		if err == nil && stored.maxDef > 0 {
			block = column.Block{}
			rep, raw, err = cutLevels(raw, h.entries, stored.maxRep, h.repEncoding)
			if err == nil {
				def, raw, err = cutLevels(raw, h.entries, stored.maxDef, h.defEncoding)
			}
		}
	}
	if err != nil {
		return err
	}
	*v = column.Vector{Entries: h.entries, Whole: d.firstPage && d.entries == 0}
	d.firstPage = false
	if err := d.decodeLevels(h, rep, def, v); err != nil || d.source.missing {
		return err
	}
	present := h.entries
	if v.Def != nil {
		present = column.Count(v.Def, stored.maxDef)
	}
	if present == 0 || h.encoding != format.RLEDictionary && h.encoding != oldDictionary {
		v.Block = block
		v.Values, err = d.decodeValues(&d.values, raw, present, h.encoding, &v.Block)
		return err
	}
	if d.dictionary == nil {
		return errors.New("a page is corrupt: its dictionary is missing")
	}
	d.index, err = decodeIndices(d.index, raw, present, d.dictionary.Len())
	v.Values = d.dictionary
	v.Index = d.index
	v.Block = d.dictionaryBlock
	return err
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
	// An entry can only continue a list that it and the entry before it are in.
	previous := stored.maxDef
	for i, level := range v.Rep {
		if min(previous, v.Def[i]) < stored.leastDef[level] {
			return errLevels
		}
		previous = v.Def[i]
	}
	return nil
}

func expandLevels(dst []uint8, src []byte, n int, maxLevel uint8, encoding format.Encoding) (_ []uint8, err error) {
	width := uint(bits.Len8(maxLevel))
	if encoding == format.BitPacked {
		dst = decodeOldLevels(dst, src, n, width)
	} else if dst, err = decodeLevels(dst, src, n, width); err != nil {
		return dst, err
	}
	for level := int(maxLevel) + 1; level < 1<<width; level++ {
		if bytes.IndexByte(dst, uint8(level)) >= 0 {
			return dst, errLevels
		}
	}
	return dst, nil
}
