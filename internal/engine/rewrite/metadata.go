package rewrite

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// maxChunkBoundBytes is the longest bound in a footer.
const maxChunkBoundBytes = 4 << 10

// fileSchema is the Parquet spelling of a schema.
type fileSchema struct {
	elements []format.SchemaElement
	// leaves has the place of each leaf in elements.
	leaves []int
	paths  [][]string
	// annotateVariants follows the inputs, because older readers reject the annotation.
	annotateVariants bool
}

func newFileSchema(fields []schema.Field, annotateVariants bool) (*fileSchema, error) {
	s := &fileSchema{annotateVariants: annotateVariants}
	return s, s.addGroup(format.SchemaElement{Name: "schema"}, fields, nil)
}

func (s *fileSchema) addGroup(group format.SchemaElement, fields []schema.Field, path []string) error {
	if len(fields) == 0 {
		return failure.Refusef("%s has no columns, which Parquet cannot store", group.Name)
	}
	group.NumChildren.Set(int32(len(fields)))
	s.elements = append(s.elements, group)
	for i := range fields {
		if err := s.addField(&fields[i], append(slices.Clip(path), fields[i].StoredName())); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSchema) addField(field *schema.Field, path []string) (err error) {
	var e format.SchemaElement
	if !field.Nested() {
		if e, err = parquet.Spell(&field.Type); err != nil {
			return err
		}
	}
	e.Name = field.StoredName()
	e.FieldID = field.ID
	e.RepetitionType.Set(format.Optional)
	if field.Required {
		e.RepetitionType.Set(format.Required)
	}
	repeated := format.SchemaElement{RepetitionType: thrift.New(format.Repeated)}
	kind := field.Kind
	if field.Annotation == schema.KeySet {
		kind = schema.Map
	}
	switch kind {
	case schema.List:
		e.LogicalType.Value = &format.ListType{}
		e.ConvertedType = thrift.New(deprecated.List)
		repeated.Name = "list"
	case schema.Map:
		e.LogicalType.Value = &format.MapType{}
		e.ConvertedType = thrift.New(deprecated.Map)
		repeated.Name = "key_value"
	case schema.Variant, schema.Struct:
		if field.Kind == schema.Variant && s.annotateVariants {
			e.LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
		}
		return s.addGroup(e, parquet.Children(field), path)
	default:
		s.leaves = append(s.leaves, len(s.elements))
		s.paths = append(s.paths, path)
		s.elements = append(s.elements, e)
		return nil
	}
	e.NumChildren.Set(1)
	s.elements = append(s.elements, e)
	return s.addGroup(repeated, parquet.Children(field), append(slices.Clip(path), repeated.Name))
}

func (s *fileSchema) leaf(i int) *format.SchemaElement { return &s.elements[s.leaves[i]] }

// chunkSummary is all that the footer and the page indexes say of a chunk.
type chunkSummary struct {
	format.ColumnMetaData
	rows    int64
	offsets format.OffsetIndex
	ranges  *format.ColumnIndex
}

// summarize describes sealed pages that will be written from offset on.
func summarize(kind *schema.Type, chunk *encodedChunk, offset int64) (*chunkSummary, error) {
	s := &chunkSummary{ranges: &format.ColumnIndex{}}
	s.Encoding = []format.Encoding{format.RLE}
	for _, p := range chunk.pages {
		if p.err != nil {
			return nil, p.err
		}
		s.countEncoding(p)
		if at := offset + s.TotalCompressedSize; p.dictionary {
			s.DictionaryPageOffset = at
		} else {
			s.addDataPage(p, at, chunk.decimal)
		}
		s.TotalCompressedSize += int64(p.size())
		s.TotalUncompressedSize += int64(p.rawSize)
	}
	s.DataPageOffset = s.offsets.PageLocations[0].Offset
	// Readers disagree on whether bounds cover NaN, so a chunk with any has none.
	if b := &chunk.bounds; b.nans > 0 || !ordered(kind) {
		s.ranges = nil
	} else if max(len(b.min), len(b.max)) <= maxChunkBoundBytes {
		s.Statistics.MinValue, s.Statistics.MaxValue = b.footerEnds(kind)
		s.Statistics.MinValue = chunk.decimal.converted(s.Statistics.MinValue)
		s.Statistics.MaxValue = chunk.decimal.converted(s.Statistics.MaxValue)
	}
	return s, nil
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
	if last := len(
		s.EncodingStats,
	) - 1; last >= 0 && s.EncodingStats[last].PageType == stats.PageType &&
		s.EncodingStats[last].Encoding == p.encoding {
		s.EncodingStats[last].Count++
	} else {
		s.EncodingStats = append(s.EncodingStats, stats)
	}
}
