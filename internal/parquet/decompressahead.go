package parquet

import (
	"context"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
)

// minAheadBytes is the raw size from which a column chunk is worth decompressing on another core.
const minAheadBytes = 4 << 10

// DecompressAhead decompresses the larger column chunks of a file that is in memory, up to limit raw bytes.
// It takes those that hold at least leastShare of their row group's raw bytes.
// One column is otherwise decoded by one core, file after file, which is slow where that column is most of a table.
// It must return before any cursor reads the file. Damage is left for the cursors to report.
func (f *File) DecompressAhead(ctx context.Context, leastShare float64, limit int64) {
	for g := range f.RowGroups {
		group := &f.RowGroups[g]
		leastSize := max(minAheadBytes, int64(leastShare*float64(group.RawBytes)))
		for i := range group.chunks {
			c := &group.chunks[i]
			if c.rawSize >= leastSize && c.codec != format.Uncompressed && f.inMemory(c) != nil {
				limit -= f.decompressChunk(ctx, group, c, limit)
			}
		}
	}
}

// decompressChunk returns the memory that it took.
func (f *File) decompressChunk(ctx context.Context, group *RowGroup, c *chunk, limit int64) (taken int64) {
	var pages pageReader
	pages.reset(f, group, c)
	for len(pages.unread) > 0 {
		var h pageHeader
		body, err := pages.read(ctx, &h)
		levelBytes := h.repSize + h.defSize
		rawSize := h.rawSize - levelBytes
		if err != nil || taken+int64(rawSize) > limit {
			break
		}
		if h.uncompressed || rawSize < minAheadBytes || levelBytes == len(body) {
			continue
		}
		body = body[levelBytes:]
		raw, err := codec.Decompress(c.codec, nil, body, rawSize)
		if err != nil {
			pool.Put(raw)
			break
		}
		if f.decompressed == nil {
			f.decompressed = map[compressedPage][]byte{}
		}
		f.decompressed[newCompressedPage(c.codec, body, rawSize)] = raw
		taken += int64(rawSize)
	}
	return taken
}

// compressedPage identifies some bytes in a file's memory, and how to decompress them.
type compressedPage struct {
	start         *byte
	size, rawSize int
	codec         codec.Codec
}

func newCompressedPage(c codec.Codec, body []byte, rawSize int) compressedPage {
	return compressedPage{start: &body[0], size: len(body), rawSize: rawSize, codec: c}
}

// decompressedAhead returns the raw bytes of a page, which must not be changed, or nil.
func (f *File) decompressedAhead(c codec.Codec, body []byte, rawSize int) []byte {
	if f.decompressed == nil || len(body) == 0 {
		return nil
	}
	return f.decompressed[newCompressedPage(c, body, rawSize)]
}
