package parquet

import (
	"context"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// A page need not be decompressed to be copied, if a checksum shows that it is
// as its writer left it, and that writer's statistics are known to be exact.

// exactWriters are how such writers begin created_by. The first is the Java library in Spark, Flink and Hive.
var exactWriters = []string{"parquet-mr version ", "desilt version "}

// OfferPage shows take the next page unread, if it has at most maxRows rows and may be copied so.
// If take reports that it has copied the page, the cursor moves on and returns the page's rows. Otherwise they are 0.
// After an error, the copy may be corrupt.
func (c *Cursor) OfferPage(
	ctx context.Context, maxRows int, take func(*column.UnreadPage) (bool, error),
) (rows int, err error) {
	d := &c.decoder
	if c.page.Entries > 0 || d.entries == 0 {
		return 0, nil
	}
	page := d.nextUnread()
	if page == nil || page.Rows > maxRows {
		return 0, nil
	}
	if taken, err := take(page); !taken || err != nil {
		return 0, err
	}
	if _, err := d.pages.read(ctx, new(pageHeader)); err != nil {
		return 0, c.wrap(err)
	}
	d.dataPages++
	d.entries -= int64(page.Rows)
	c.rows -= int64(page.Rows)
	if !c.agreesWithFooter() {
		return 0, c.wrap(errRowCount)
	}
	return page.Rows, nil
}

// nextUnread returns the next page of a chunk that has entries left, or nil if it must be decoded.
func (d *chunkDecoder) nextUnread() *column.UnreadPage {
	if !d.surveyed {
		d.unread = d.unreadPages()
		d.surveyed = true
	}
	if d.unread == nil {
		return nil
	}
	return &d.unread[d.dataPages]
}

// unreadPages describes all pages of the chunk, or none.
func (d *chunkDecoder) unreadPages() []column.UnreadPage {
	f := d.pages.file
	if d.chunk.encodings.HasDictionary() || !d.source.hasPlainOrder() || !f.hasExactWriter() {
		return nil
	}
	pages := checkedPlainPages(f.inMemory(d.chunk), d.chunk, d.source.stored.maxDef)
	if pages == nil {
		return nil
	}
	stated := f.pageStatistics(d.chunk, len(pages), d.source.stored.width)
	if stated == nil {
		return nil
	}
	for i, s := range stated {
		// A page of nulls has no bounds, whatever the index holds in their place.
		if s.nulls >= int64(pages[i].Rows) {
			return nil
		}
		pages[i].Nulls = int(s.nulls)
		pages[i].Min = s.min
		pages[i].Max = s.max
	}
	return pages
}

func (f *File) hasExactWriter() bool {
	// Java's rewriter passes on other writers' statistics, and lists those writers, one on each line.
	for writer := range strings.Lines(f.KeyValues["original.created.by"]) {
		if !isExactWriter(writer) {
			return false
		}
	}
	return isExactWriter(f.CreatedBy)
}

func isExactWriter(writer string) bool {
	return slices.ContainsFunc(exactWriters, func(name string) bool { return strings.HasPrefix(writer, name) })
}

// hasPlainOrder reports whether a leaf is stored as it is wanted, outside any list, and holds signed integers or bytes.
// The bounds of other types have had other meanings, and those of floats do not count NaNs.
func (s *source) hasPlainOrder() bool {
	stored := &s.stored
	if s.missing || s.unreadable || s.convert != nil || !s.sameDefs || stored.maxRep > 0 {
		return false
	}
	switch stored.physical {
	case format.Int32, format.Int64:
		return !stored.logical.Unsigned
	case format.ByteArray:
		return (stored.logical.Kind == schema.String || stored.logical.Kind == schema.Binary) && !stored.logical.Spatial()
	}
	return false
}

// checkedPlainPages returns the pages in a chunk's data if all are PLAIN V1 pages with a checksum.
// That does not cover their headers, so their sizes and counts must add up to the footer's.
func checkedPlainPages(data []byte, c *chunk, maxDef uint8) (pages []column.UnreadPage) {
	var entries, rawSize int64
	for len(data) > 0 {
		var h pageHeader
		r := thriftReader{data: data}
		h.parse(&r)
		data = data[r.at:]
		plain := h.kind == format.DataPage && h.encoding == format.Plain && (maxDef == 0 || h.defEncoding == format.RLE)
		if r.bad || !plain || !h.hasCRC || min(h.entries, h.size, h.rawSize) <= 0 || h.size > len(data) {
			return nil
		}
		block := column.Block{Codec: int32(c.codec), Data: data[:h.size]}
		if !codec.IsOrdinary(c.codec, block.Data, h.rawSize) {
			return nil
		}
		pages = append(pages, column.UnreadPage{Block: block, RawSize: h.rawSize, Rows: h.entries, MaxDef: maxDef})
		entries += int64(h.entries)
		rawSize += int64(r.at + h.rawSize)
		data = data[h.size:]
	}
	if entries != c.entries || rawSize != c.rawSize {
		return nil
	}
	return pages
}
