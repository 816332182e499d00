package writer

import (
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// Stats are the statistics of one column of a file.
type Stats struct {
	// Values counts nulls too.
	Values, Nulls, NaNs, Bytes int64
	// Min and Max leave NaN out. They are nil if no bounds hold for every reader.
	// Those of very long byte arrays are shorter values that enclose them.
	Min, Max []byte
}

// StatsBuilder computes the statistics that a file with the given values would have.
type StatsBuilder struct {
	bounds               bounds
	values, nulls, bytes int64
}

// Add counts more entries of a column.
func (b *StatsBuilder) Add(t *schema.Type, v *column.Vector) {
	b.bounds.include(t, v.Values, v.Index)
	b.values += int64(v.Entries)
	b.nulls += int64(v.Entries - v.Present())
}

// Stats returns the statistics so far.
func (b *StatsBuilder) Stats() Stats {
	least, most := b.bounds.ends()
	return Stats{Values: b.values, Nulls: b.nulls, NaNs: b.bounds.nans, Bytes: b.bytes, Min: least, Max: most}
}
