package health

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// probes is how many values a lookup is averaged over.
const probes = 1000

// Lookup is how much of a table a search for one value of a column must read, from 0 to 1.
type Lookup struct {
	Column    string  `json:"column"`
	FileShare float64 `json:"file_share"`
	// RowGroupShare is nil if no footer could be read.
	RowGroupShare *float64 `json:"row_group_share"`
	// FilesWithoutStats must be opened by every lookup.
	FilesWithoutStats int64 `json:"files_without_stats"`
}

// Column is a column to look values up in.
type Column struct {
	// Path holds user-facing names, and Stored those in data files.
	Path, Stored []string
	Field        *schema.Field
}

// FindColumn resolves a name, which may go through structs as in "address.city".
func FindColumn(fields []schema.Field, name string) (Column, error) {
	path := []string{name}
	if schema.Find(fields, path) == nil {
		path = strings.Split(name, ".")
	}
	column := Column{Field: schema.Find(fields, path)}
	if column.Field == nil {
		names := make([]string, len(fields))
		for i := range fields {
			names[i] = fields[i].Name
		}
		return column, fmt.Errorf("there is no column %q; the columns are %s", name, strings.Join(names, ", "))
	}
	if column.Field.Nested() {
		return column, fmt.Errorf("column %q is a %s, which has no range; name a plain column", name, column.Field.Kind)
	}
	for i := range path {
		field := schema.Find(fields, path[:i+1])
		column.Stored = append(column.Stored, field.StoredName())
		column.Path = append(column.Path, field.Name)
	}
	return column, nil
}

// span is the range of one file or row group. A lookup always reads an unknown
// one, and never one that holds only nulls.
type span struct {
	min, max schema.Value
	weight   int64
	allNull  bool
}

func (s span) known() bool { return s.min != nil && s.max != nil }

func (c Column) span(partition *table.Partition, bounds table.Range, rows, weight int64) span {
	for i := range partition.Columns {
		if column := &partition.Columns[i]; column.Apply == nil && slices.Equal(column.Source, c.Path) {
			value := partition.Values[i]
			return span{value, value, weight, value == nil}
		}
	}
	return span{bounds.Min, bounds.Max, weight, rows >= 0 && bounds.Nulls == rows}
}

func (c *Census) lookups(footers []Footer) []Lookup {
	lookups := make([]Lookup, len(c.ranges))
	for i, column := range c.request.Lookups {
		lookups[i].Column = strings.Join(column.Path, ".")
		fileShare, withoutStats := readShare(c.ranges[i], 1)
		lookups[i].FileShare = fileShare
		lookups[i].FilesWithoutStats = withoutStats
		var groups []span
		for _, footer := range footers {
			for _, group := range footer.Groups {
				groups = append(groups, column.span(footer.Partition, group.Ranges[i], group.Rows, group.Rows))
			}
		}
		if len(groups) > 0 {
			share, _ := readShare(groups, ratio(c.Files, int64(len(footers))))
			lookups[i].RowGroupShare = &share
		}
	}
	return lookups
}

// readShare averages the share of spans that enclose a value, over values that
// are spread like the data. The spans are a sample of scale times as many.
func readShare(spans []span, scale float64) (share float64, unknown int64) {
	var known []span
	for _, s := range spans {
		if s.known() {
			known = append(known, s)
		} else if !s.allNull {
			unknown++
		}
	}
	hits := float64(unknown) * scale
	if n := float64(len(known)); n > 1 {
		// A value always falls in the span that it was drawn from; only the other hits scale up.
		hits += 1 + (averageHits(known)-1)*(n*scale-1)/(n-1)
	} else {
		hits += n * scale
	}
	return min(1, hits/max(1, float64(len(spans))*scale)), unknown
}

func averageHits(spans []span) float64 {
	slices.SortFunc(spans, func(a, b span) int { return schema.Compare(a.min, b.min) })
	ends := make([]schema.Value, len(spans))
	weights := make([]float64, len(spans))
	var total float64
	for i, s := range spans {
		total += float64(max(1, s.weight))
		ends[i] = s.max
		weights[i] = total
	}
	slices.SortFunc(ends, schema.Compare)
	var hits int
	for i := range probes {
		source := spans[sort.SearchFloat64s(weights, total*(float64(i)+0.5)/probes)]
		_, position := math.Modf((float64(i) + 0.5) * math.Phi)
		value := between(source.min, source.max, position)
		started := sort.Search(len(spans), func(j int) bool { return schema.Compare(spans[j].min, value) > 0 })
		ended := sort.Search(len(ends), func(j int) bool { return schema.Compare(ends[j], value) >= 0 })
		hits += max(1, started-ended)
	}
	return float64(hits) / probes
}

// between returns the value that lies a given part of the way from low to high.
func between(low, high schema.Value, position float64) schema.Value {
	switch a := low.(type) {
	case int64:
		return betweenIntegers(big.NewInt(a), big.NewInt(high.(int64)), position).Int64()
	case uint64:
		return betweenIntegers(new(big.Int).SetUint64(a), new(big.Int).SetUint64(high.(uint64)), position).Uint64()
	case *big.Int:
		return betweenIntegers(a, high.(*big.Int), position)
	case float64:
		if value := a*(1-position) + high.(float64)*position; value >= a && value <= high.(float64) {
			return value
		}
	case string:
		return betweenStrings(a, high.(string), position)
	}
	if position < 0.5 {
		return low
	}
	return high
}

func betweenIntegers(low, high *big.Int, position float64) *big.Int {
	offset := new(big.Int).Sub(high, low)
	offset.Add(offset, big.NewInt(1))
	offset.Mul(offset, big.NewInt(int64(position*(1<<32))))
	offset.Rsh(offset, 32)
	return offset.Add(offset, low)
}

func betweenStrings(low, high string, position float64) string {
	width := max(len(low), len(high))
	number := func(text string) *big.Int {
		return new(big.Int).SetBytes([]byte(text + strings.Repeat("\x00", width-len(text))))
	}
	value := betweenIntegers(number(low), number(high), position).FillBytes(make([]byte, width))
	return min(high, max(low, strings.TrimRight(string(value), "\x00")))
}
