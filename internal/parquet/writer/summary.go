package writer

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// maxChunkBoundBytes is the longest bound in a footer.
const maxChunkBoundBytes = 4 << 10

// chunkSummary is all that the footer and the page indexes say of a chunk.
type chunkSummary struct {
	format.ColumnMetaData
	rows    int64
	offsets format.OffsetIndex
	ranges  *format.ColumnIndex
}

// summarize describes a chunk that will be written from offset on.
func (e *Encoder) summarize(leaf int, chunk *encodedChunk, offset int64) *chunkSummary {
	kind := &e.leaves[leaf].Field.Type
	s := &chunkSummary{ranges: &format.ColumnIndex{}}
	s.Type = e.schema.leaf(leaf).Type.V
	s.PathInSchema = e.schema.paths[leaf]
	s.Codec = e.options.Codec
	s.Encoding = []format.Encoding{format.RLE}
	for _, p := range chunk.pages {
		s.countEncoding(p)
		at := offset + s.TotalCompressedSize
		if p.dictionary {
			s.DictionaryPageOffset = at
		} else {
			s.addDataPage(p, at, chunk.decimal)
		}
		s.TotalCompressedSize += int64(p.size())
		s.TotalUncompressedSize += int64(p.rawSize)
	}
	if len(s.offsets.PageLocations) > 0 {
		s.DataPageOffset = s.offsets.PageLocations[0].Offset
	}
	// Readers disagree on whether bounds cover NaN, so a chunk with any has none.
	b := &chunk.bounds
	if b.nans > 0 || !Ordered(kind) {
		s.ranges = nil
	} else if max(len(b.min), len(b.max)) <= maxChunkBoundBytes {
		least, most := b.footerEnds(kind)
		s.Statistics.MinValue = chunk.decimal.converted(least)
		s.Statistics.MaxValue = chunk.decimal.converted(most)
	}
	return s
}

func (s *chunkSummary) addDataPage(p *page, offset int64, decimal byteDecimal) {
	s.offsets.PageLocations = append(s.offsets.PageLocations,
		format.PageLocation{Offset: offset, CompressedPageSize: int32(p.size()), FirstRowIndex: s.rows})
	s.rows += int64(p.rows)
	s.NumValues += int64(p.entries)
	s.Statistics.NullCount += int64(p.nulls)
	s.ranges.NullPages = append(s.ranges.NullPages, p.nulls == p.entries)
	s.ranges.NullCounts = append(s.ranges.NullCounts, int64(p.nulls))
	s.ranges.MinValues = append(s.ranges.MinValues, decimal.converted(p.bounds.min))
	s.ranges.MaxValues = append(s.ranges.MaxValues, decimal.converted(p.bounds.max))
}

func (s *chunkSummary) countEncoding(p *page) {
	if !slices.Contains(s.Encoding, p.encoding) {
		s.Encoding = append(s.Encoding, p.encoding)
	}
	stats := format.PageEncodingStats{PageType: format.DataPage, Encoding: p.encoding, Count: 1}
	if p.dictionary {
		stats.PageType = format.DictionaryPage
	}
	if n := len(s.EncodingStats); n > 0 {
		last := &s.EncodingStats[n-1]
		if last.PageType == stats.PageType && last.Encoding == stats.Encoding {
			last.Count++
			return
		}
	}
	s.EncodingStats = append(s.EncodingStats, stats)
}
