package iceberg

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// metricsMode is how much a manifest tells of a column: nothing, counts, or also bounds of up to that length.
type metricsMode int

const (
	noMetrics      metricsMode = -1
	countsOnly     metricsMode = 0
	defaultMetrics metricsMode = 16
	fullMetrics    metricsMode = math.MaxInt32
	metricsPrefix              = "write.metadata.metrics."
)

func parseMetricsMode(text string, fallback metricsMode) metricsMode {
	text = strings.ToLower(strings.TrimSpace(text))
	var length metricsMode
	if _, err := fmt.Sscanf(text, "truncate(%d)", &length); err == nil && length > 0 {
		return length
	}
	switch text {
	case "none":
		return noMetrics
	case "counts":
		return countsOnly
	case "full":
		return fullMetrics
	}
	return fallback
}

// measured is a primitive column outside any list or map.
type measured struct {
	*schema.Field
	mode metricsMode
}

// measuredColumns applies the table's write.metadata.metrics properties.
func (s *snapshot) measuredColumns() map[int32]measured {
	return s.measuredColumnsUnder(s.SortFields())
}

// KeyBounds implements table.BoundsKeeper.
func (s *snapshot) KeyBounds(path []string) table.KeyBounds {
	name := strings.Join(path, ".")
	id := schema.Find(s.Schema.Columns, path).ID
	mode := s.measuredColumnsUnder([]metadata.SortField{{SourceID: id}})[id].mode
	bounds := table.KeyBounds{Prefix: int(mode), PrefixProperty: metricsPrefix + "column." + name}
	if mode <= countsOnly {
		bounds.Lack = fmt.Sprintf("the table keeps no bounds for %s; unset %s first", name, bounds.PrefixProperty)
	}
	return bounds
}

// measuredColumnsUnder takes a sort order, whose columns have bounds unless their own property says otherwise.
func (s *snapshot) measuredColumnsUnder(order []metadata.SortField) map[int32]measured {
	columns := map[int32]measured{}
	inferred, _ := s.Number(metricsPrefix+"max-inferred-column-defaults", 100) // Any number is safe.
	var walk func(fields []schema.Field, prefix string)
	walk = func(fields []schema.Field, prefix string) {
		for i := range fields {
			if fields[i].Nested() || fields[i].Kind == schema.Null {
				continue
			}
			mode := defaultMetrics
			if int64(len(columns)) >= inferred {
				mode = noMetrics
			}
			mode = parseMetricsMode(s.Properties[metricsPrefix+"default"], mode)
			sortsBy := func(key metadata.SortField) bool { return key.SourceID == fields[i].ID }
			if mode <= countsOnly && slices.ContainsFunc(order, sortsBy) {
				mode = defaultMetrics
			}
			mode = parseMetricsMode(s.Properties[metricsPrefix+"column."+prefix+fields[i].Name], mode)
			columns[fields[i].ID] = measured{Field: &fields[i], mode: mode}
		}
		for i := range fields {
			if fields[i].Kind == schema.Struct {
				walk(fields[i].Fields, prefix+fields[i].Name+".")
			}
		}
	}
	walk(s.Schema.Columns, "")
	return columns
}

// newEntry describes a file that we wrote.
func (s *snapshot) newEntry(
	file *table.NewFile, partition *metadata.Partition, columns map[int32]measured,
) manifest.Entry {
	e := manifest.NewEntry()
	e.Path = s.spelled(file.Path)
	e.Format = manifest.Parquet
	e.Partition = partition
	e.Rows = file.Rows
	e.Size = file.Size
	e.Metrics = metricsOf(file, columns)
	return e
}

func metricsOf(file *table.NewFile, columns map[int32]measured) manifest.Metrics {
	var b manifest.MetricsBuilder
	for _, stats := range file.Columns {
		column, known := columns[stats.ID]
		if !known || column.mode == noMetrics {
			continue
		}
		b.Count(manifest.ColumnSizes, stats.ID, stats.Bytes)
		b.Count(manifest.ValueCounts, stats.ID, stats.Values)
		b.Count(manifest.NullCounts, stats.ID, stats.Nulls)
		// Readers skip a file that is known to hold only NaN for any comparison, but to Spark NaN > 1.
		if column.Kind == schema.Float && (stats.NaNs == 0 || stats.NaNs < stats.Values) {
			b.Count(manifest.NaNCounts, stats.ID, stats.NaNs)
		}
		if column.mode == countsOnly || stats.Min == nil || stats.Max == nil {
			continue
		}
		if lower, err := stats.Type.Decode(stats.Min); err == nil {
			b.Bound(manifest.LowerBounds, stats.ID,
				metadata.EncodeBound(&stats.Type, lowerBound(&stats.Type, lower, int(column.mode))))
		}
		if upper, err := stats.Type.Decode(stats.Max); err == nil && stats.NaNs == 0 {
			upper = upperBound(&stats.Type, upper, int(column.mode))
			if upper != nil {
				b.Bound(manifest.UpperBounds, stats.ID, metadata.EncodeBound(&stats.Type, upper))
			}
		}
	}
	for _, offset := range file.RowGroupOffsets {
		b.Split(offset)
	}
	return b.Metrics()
}

func truncates(t *schema.Type) bool { return t.Kind == schema.String || t.Kind == schema.Binary }

// lowerBound shortens text and bytes. Other bounds are actual values, because Spark answers min and max from them.
func lowerBound(t *schema.Type, value schema.Value, length int) schema.Value {
	if !truncates(t) {
		return value
	}
	prefix := metadata.Prefix(t, value.(string), length)
	// Readers decode a string's bounds, so they must be valid text.
	for t.Kind == schema.String && !utf8.ValidString(prefix) {
		prefix = prefix[:len(prefix)-1]
	}
	return prefix
}

// upperBound raises the last character of a shortened value. It returns nil if no bound is safe.
func upperBound(t *schema.Type, value schema.Value, length int) schema.Value {
	// With -0, Java would skip the file for x >= 0. With 0, Spark would give a maximum that is in no row.
	if number, float := value.(float64); float && number == 0 && math.Signbit(number) {
		return nil
	}
	if !truncates(t) {
		return value
	}
	prefix := lowerBound(t, value, length).(string)
	if prefix == value {
		return value
	}
	for prefix != "" {
		last := rune(prefix[len(prefix)-1])
		size := 1
		if t.Kind == schema.String {
			last, size = utf8.DecodeLastRuneInString(prefix)
		}
		prefix = prefix[:len(prefix)-size]
		if t.Kind == schema.Binary && last < math.MaxUint8 {
			return prefix + string([]byte{byte(last + 1)})
		}
		if t.Kind == schema.String && utf8.ValidRune(last+1) {
			return prefix + string(last+1)
		}
	}
	return nil
}
