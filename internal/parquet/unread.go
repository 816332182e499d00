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

// OfferPage shows take a chunk unread, if it is one page of at most maxRows rows that may be copied so.
// If take reports that it has copied the page, the cursor moves on and returns the page's rows. Otherwise they are 0.
// After an error, the copy may be corrupt.
func (c *Cursor) OfferPage(
	ctx context.Context, maxRows int, take func(*column.UnreadPage) (bool, error),
) (rows int, err error) {
	d := &c.decoder
	if d.entries == 0 || !d.firstPage || d.entries != c.rows || c.rows > int64(maxRows) {
		return 0, nil
	}
	page := d.unreadPage()
	if page == nil {
		return 0, nil
	}
	if taken, err := take(page); !taken || err != nil {
		return 0, err
	}
	// This compares the checksum.
	if _, err := d.pages.read(ctx, new(pageHeader)); err != nil {
		return 0, c.wrap(err)
	}
	d.entries = 0
	c.rows = 0
	return page.Rows, nil
}

// unreadPage returns the chunk's one page, or nil if it must be decoded.
func (d *chunkDecoder) unreadPage() *column.UnreadPage {
	f := d.pages.file
	stored := &d.source.stored
	if d.chunk.encodings.HasDictionary() || !d.source.hasPlainOrder() || !f.hasExactWriter() {
		return nil
	}
	page := checkedPlainPage(f.inMemory(d.chunk), d.chunk, stored.maxDef)
	if page == nil {
		return nil
	}
	s, proven := f.provenStatistics(d.chunk)
	wrongWidth := stored.width > 0 && (len(s.min) != stored.width || len(s.max) != stored.width)
	if !proven || wrongWidth || s.nulls >= int64(page.Rows) {
		return nil
	}
	page.Nulls = int(s.nulls)
	page.Min = s.min
	page.Max = s.max
	return page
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

// checkedPlainPage returns a chunk's data if it is one PLAIN V1 page with a checksum, and otherwise nil.
// That covers neither the page's header nor the footer, so they must agree with each other, and with the page's codec.
func checkedPlainPage(data []byte, c *chunk, maxDef uint8) *column.UnreadPage {
	var h pageHeader
	r := thriftReader{data: data}
	h.parse(&r)
	body := data[r.at:]
	plain := h.kind == format.DataPage && h.encoding == format.Plain && (maxDef == 0 || h.defEncoding == format.RLE)
	isWholeChunk := h.size == len(body) && int64(h.entries) == c.entries && int64(r.at+h.rawSize) == c.rawSize
	if r.bad || !plain || !h.hasCRC || !isWholeChunk || !codec.ShowsCodec(c.codec, body, h.rawSize) {
		return nil
	}
	block := column.Block{Codec: int32(c.codec), Data: body}
	return &column.UnreadPage{Block: block, RawSize: h.rawSize, Rows: h.entries, MaxDef: maxDef}
}
