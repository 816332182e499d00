package iceberg

import (
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	levelProperty         = "write.parquet.compression-level"
	rowGroupProperty      = "write.parquet.row-group-size-bytes"
	bloomEnabledPrefix    = "write.parquet.bloom-filter-enabled.column."
	bloomRatePrefix       = "write.parquet.bloom-filter-fpp.column."
	bloomMaxBytesProperty = "write.parquet.bloom-filter-max-bytes"
	defaultBloomMaxBytes  = 1 << 20
)

// leveledCodecs are those that levelProperty applies to.
var leveledCodecs = []string{"zstd", "gzip", "brotli"}

// parquetSettings reads the table's properties for new Parquet files, and refuses a value that makes no sense.
func (s *snapshot) parquetSettings() (settings table.ParquetSettings, err error) {
	settings.CompressionLevels, err = s.compressionLevels()
	if err != nil {
		return settings, err
	}
	settings.RowGroupBytes, err = s.Number(rowGroupProperty, 0)
	if err != nil {
		return settings, err
	}
	settings.BloomFilters, err = s.bloomFilters()
	return settings, err
}

func (s *snapshot) compressionLevels() (map[string]int, error) {
	text := strings.TrimSpace(s.Properties[levelProperty])
	if text == "" {
		return nil, nil
	}
	level, err := strconv.Atoi(text)
	if err != nil {
		return nil, failure.Refusef("the table property %s is %q; set it to a whole number", levelProperty, text)
	}
	levels := map[string]int{}
	for _, name := range leveledCodecs {
		if own := s.Properties[codecProperty]; own == "" || strings.EqualFold(own, name) {
			levels[name] = level
		}
	}
	return levels, nil
}

func (s *snapshot) bloomFilters() (map[int32]table.BloomFilter, error) {
	maxBytes, err := s.Number(bloomMaxBytesProperty, defaultBloomMaxBytes)
	if err != nil {
		return nil, err
	}
	var filters map[int32]table.BloomFilter
	for _, leaf := range parquet.Leaves(s.Schema.Columns) {
		for _, name := range propertyNames(&leaf) {
			enabled, set := s.Properties[bloomEnabledPrefix+name]
			if !set {
				continue
			}
			filter := table.BloomFilter{Enabled: strings.EqualFold(enabled, "true"), MaxBytes: maxBytes}
			filter.FalsePositiveRate, err = s.bloomRate(name)
			if err != nil {
				return nil, err
			}
			if filters == nil {
				filters = map[int32]table.BloomFilter{}
			}
			filters[leaf.Field.ID] = filter
		}
	}
	return filters, nil
}

func (s *snapshot) bloomRate(column string) (float64, error) {
	property := bloomRatePrefix + column
	text, set := s.Properties[property]
	if !set {
		return 0, nil
	}
	rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(rate > 0 && rate < 1) {
		return 0, failure.Refusef("the table property %s is %q; set it to a number between 0 and 1", property, text)
	}
	return rate, nil
}

// propertyNames returns the names that a property may give a leaf.
// The short one leaves out "element" and "value" where they are structs.
func propertyNames(leaf *parquet.Leaf) []string {
	var short []string
	for i, step := range leaf.Steps {
		isItem := i > 0 && leaf.Steps[i-1].Kind != schema.Struct && leaf.Path[i] != "key"
		if !isItem || step.Kind != schema.Struct {
			short = append(short, leaf.Path[i])
		}
	}
	return slices.Compact([]string{strings.Join(short, "."), strings.Join(leaf.Path, ".")})
}
