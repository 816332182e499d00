package table

import (
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// Layout says what a table's data files hold. It is plain data.
type Layout struct {
	// Fields are the columns that new files hold. A file is left alone if a field of it
	// matches none and may still be a column. With no Fields, the inputs' own schemas are merged,
	// and files that cannot be merged exactly stay apart.
	Fields []schema.Field `json:"fields,omitempty"`
	// ByID matches columns by field id in files that have ids. Otherwise they
	// match by stored name or alias, ignoring case.
	ByID bool `json:"by_id,omitempty"`
	// Mapped means that in files without ids, columns match only by their exact aliases.
	Mapped bool `json:"mapped,omitempty"`
	// LastID is the highest field id that the table has given out. A lower one that Fields lack was dropped.
	LastID int32 `json:"last_id,omitempty"`
	// Dropped gives, by the id of a struct or by 0 for the row, the names of
	// fields without ids that are known to be no columns. It matters only with ByID.
	Dropped map[int32][]string `json:"dropped,omitempty"`
	// Shredded means that new files may hold shredded variants.
	Shredded bool `json:"shredded,omitempty"`
	// IgnoresCalendars means that the table's readers take ancient dates as stored, even from Spark's legacy files.
	IgnoresCalendars bool `json:"-"`
	// RowID and RowVersion are the stored names of the Fields that keep each
	// row's lineage. Their nulls are filled from File.Lineage.
	RowID      string `json:"row_id,omitempty"`
	RowVersion string `json:"row_version,omitempty"`
	// Codec is the compression that the table asks for. Empty keeps the inputs'.
	Codec string `json:"codec,omitempty"`
	// Parquet has what else the table asks of new files.
	Parquet ParquetSettings `json:"parquet,omitzero"`
	// NamePrefix and NameSuffix surround the name of each new file.
	NamePrefix string `json:"name_prefix,omitempty"`
	NameSuffix string `json:"name_suffix,omitempty"`
	// InheritAccess means that only those may read a new file who may read all its inputs.
	InheritAccess bool `json:"inherit_access,omitempty"`
}

// ParquetSettings are a table's own settings for its Parquet files. Zero values leave the choice to Desilt.
type ParquetSettings struct {
	// CompressionLevels are by the name of the codec that they apply to.
	CompressionLevels map[string]int `json:"compression_levels,omitempty"`
	RowGroupBytes     int64          `json:"row_group_bytes,omitempty"`
	// BloomFilters are by field id. Other columns get a filter if their inputs have one.
	BloomFilters map[int32]BloomFilter `json:"bloom_filters,omitempty"`
}

// BloomFilter says whether a column has bloom filters, and how large they are.
type BloomFilter struct {
	Enabled           bool    `json:"enabled"`
	FalsePositiveRate float64 `json:"false_positive_rate,omitempty"`
	MaxBytes          int64   `json:"max_bytes,omitempty"`
}

// Curve is a way of ordering rows by several columns.
type Curve string

// The curves. The empty one keeps the order of arrival.
const (
	Linear  Curve = "sort"
	ZOrder  Curve = "zorder"
	Hilbert Curve = "hilbert"
	// Auto sorts by the columns that compress best, chosen from a sample.
	Auto Curve = "auto"
)

// Order is an arrangement of rows.
type Order struct {
	Curve Curve     `json:"curve,omitempty"`
	Keys  []SortKey `json:"keys,omitempty"`
}

// SortKey is one column of an Order.
type SortKey struct {
	// Path holds user-facing names, through structs.
	Path       []string `json:"path"`
	Descending bool     `json:"descending,omitempty"`
	NullsLast  bool     `json:"nulls_last,omitempty"`
}

// String spells the order as in "sort(a, b DESC NULLS LAST)". It is empty for arrival order.
func (o Order) String() string {
	if len(o.Keys) == 0 {
		return string(o.Curve)
	}
	keys := make([]string, len(o.Keys))
	for i, key := range o.Keys {
		keys[i] = strings.Join(key.Path, ".")
		if key.Descending {
			keys[i] += " DESC"
		}
		if key.NullsLast {
			keys[i] += " NULLS LAST"
		}
	}
	return string(o.Curve) + "(" + strings.Join(keys, ", ") + ")"
}
