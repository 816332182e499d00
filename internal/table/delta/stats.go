package delta

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	defaultIndexedColumns = 32
	defaultPrefixLength   = 32
	prefixLengthProperty  = "delta.dataSkippingStringPrefixLength"
)

// statsColumn is a column as statistics name it. The field is nil if the table has no such column.
type statsColumn struct {
	stored []string
	field  *schema.Field
}

// statsColumns returns the columns that the table wants statistics for, and
// those that it or the given order arranges rows by.
func (s *snapshot) statsColumns(order table.Order) []statsColumn {
	limit, err := strconv.Atoi(s.property("delta.dataSkippingNumIndexedCols"))
	if err != nil {
		limit = defaultIndexedColumns
	}
	var named [][]string
	if list, set := s.metadata.Configuration["delta.dataSkippingStatsColumns"]; set {
		named = splitColumnList(list)
		limit = 0
	}
	for _, key := range slices.Concat(s.info.Order.Keys, order.Keys) {
		named = append(named, key.Path)
	}
	var columns []statsColumn
	for i, column := range leafColumns(s.dataFields(), nil) {
		wanted := limit < 0 || i < limit || slices.ContainsFunc(named, func(path []string) bool {
			stored, _ := storedPath(s.fields, path)
			return len(stored) > 0 && slices.Equal(stored, column.stored[:min(len(stored), len(column.stored))])
		})
		if wanted && column.field.Kind != schema.Null {
			columns = append(columns, column)
		}
	}
	return columns
}

// bounded reports whether every engine keeps a minimum and a maximum for a type.
func bounded(typ *schema.Type) bool {
	return !typ.Nested() && typ.Kind != schema.Binary && typ.Kind != schema.Boolean
}

// leafColumns flattens structs. A list or a map is one column.
func leafColumns(fields []schema.Field, parent []string) (columns []statsColumn) {
	for i := range fields {
		if stored := extend(parent, fields[i].StoredName()); fields[i].Kind == schema.Struct {
			columns = append(columns, leafColumns(fields[i].Fields, stored)...)
		} else {
			columns = append(columns, statsColumn{stored, &fields[i]})
		}
	}
	return columns
}

// statsWriter spells the statistics of new files.
type statsWriter struct {
	columns      []statsColumn
	prefixLength int
}

func (s *snapshot) newStatsWriter(order table.Order) statsWriter {
	length, err := strconv.Atoi(s.property(prefixLengthProperty))
	if err != nil || length < 1 {
		length = defaultPrefixLength
	}
	return statsWriter{s.statsColumns(order), length}
}

// spell marks the bounds as wide if some of the rows that they cover are deleted.
func (w statsWriter) spell(file *table.NewFile, wide bool) string {
	byPath := make(map[string]*table.ColumnStats, len(file.Columns))
	for i := range file.Columns {
		byPath[strings.Join(file.Columns[i].Path, "\x00")] = &file.Columns[i]
	}
	stats := struct {
		NumRecords  int64      `json:"numRecords"`
		MinValues   jsonObject `json:"minValues"`
		MaxValues   jsonObject `json:"maxValues"`
		NullCount   jsonObject `json:"nullCount"`
		TightBounds *bool      `json:"tightBounds,omitempty"`
	}{file.Rows, jsonObject{}, jsonObject{}, jsonObject{}, nil}
	if wide {
		stats.TightBounds = new(false)
	}
	for _, column := range w.columns {
		measured := byPath[strings.Join(column.stored, "\x00")]
		if measured == nil {
			continue
		}
		put(stats.NullCount, column.stored, strconv.AppendInt(nil, measured.Nulls, 10))
		low, high := safeBounds(measured, w.prefixLength)
		put(stats.MinValues, column.stored, spellBound(&measured.Type, low))
		put(stats.MaxValues, column.stored, spellBound(&measured.Type, high))
	}
	return string(marshal(stats))
}

func put(object jsonObject, path []string, value json.RawMessage) {
	if value == nil {
		return
	}
	for _, name := range path[:len(path)-1] {
		child, found := object[name].(jsonObject)
		if !found {
			child = jsonObject{}
			object[name] = child
		}
		object = child
	}
	object[path[len(path)-1]] = value
}

// ranges answers Scan.Bounds.
func (b *fileBuilder) ranges(a *fileAction) []table.Range {
	stats := []byte(a.stats)
	lows := lookup(stats, "minValues")
	highs := lookup(stats, "maxValues")
	nulls := lookup(stats, "nullCount")
	ranges := make([]table.Range, len(b.bounded))
	for i, column := range b.bounded {
		r := &ranges[i]
		r.Nulls = -1
		if column.field == nil {
			continue
		}
		if k := b.partitionIndex(column.field); k >= 0 && len(column.stored) == 1 {
			r.Min = b.last.Values[k]
			r.Max = b.last.Values[k]
			r.Nulls = 0
			if r.Min == nil {
				r.Nulls = a.rows
			}
			continue
		}
		r.Min = parseBound(&column.field.Type, lookup(lows, column.stored...))
		r.Max = parseBound(&column.field.Type, lookup(highs, column.stored...))
		r.Nulls = lookupCount(nulls, column.stored...)
		if ticks, known := r.Max.(int64); known && column.field.Kind == schema.Timestamp {
			// Writers may have cut the maximum down to a millisecond.
			r.Max = ticks + microsPerMilli - 1
		}
	}
	return ranges
}
