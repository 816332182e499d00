package rewrite

import (
	"context"
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
)

// The calendars agree on dates from 1582-10-15 and on instants from 1900.
const (
	firstAgreedDate    = -141427
	firstAgreedInstant = -25567
)

// calendar is how Spark reads a file's ancient dates and timestamps.
// In an undeclared one, the reader's configuration decides.
type calendar struct {
	declared, legacyDates, legacyInt96 bool
	zone                               string
}

func calendarOf(keyValues map[string]string) calendar {
	version, declared := keyValues[hints.SparkVersion]
	if !declared {
		return calendar{}
	}
	_, dates := keyValues[hints.SparkLegacyDateTime]
	_, int96 := keyValues[hints.SparkLegacyInt96]
	// Spark compares versions as strings too.
	c := calendar{declared: true, legacyDates: dates || version < "3.0.0", legacyInt96: int96 || version < "3.1.0"}
	if c.legacy() {
		c.zone = keyValues[hints.SparkTimeZone]
	}
	return c
}

func (c calendar) legacy() bool { return c.legacyDates || c.legacyInt96 }

// split reports whether an ancient instant would change by moving between INT96 and INT64.
func (c calendar) split() bool { return c.legacyDates != c.legacyInt96 }

func temporal(t *schema.Type) bool { return t.Kind == schema.Date || t.Kind == schema.Timestamp }

// ancient reports whether the calendars disagree on a value.
func ancient(t *schema.Type, value []byte) bool {
	switch {
	case t.Kind == schema.Date:
		return int32(binary.LittleEndian.Uint32(value)) < firstAgreedDate
	case t.Annotation == schema.Int96:
		days, _ := parquet.SplitInt96(value)
		return days < firstAgreedInstant
	case t.Kind == schema.Timestamp:
		return int64(binary.LittleEndian.Uint64(value)) < firstAgreedInstant*86400*int64(t.Unit)
	}
	return false
}

// holdsAncientValues reads a file's dates and timestamps. A file with none that are ancient fits any calendar.
func holdsAncientValues(ctx context.Context, f *parquet.File, own *parquet.Projection) (bool, error) {
	found := false
	for leaf := range own.Leaves {
		kind := &own.Leaves[leaf].Field.Type
		if !temporal(kind) {
			continue
		}
		err := eachVector(ctx, f, own, leaf, func(v *column.Vector) {
			for k := 0; k < v.Present() && !found; k++ {
				found = ancient(kind, v.Value(k))
			}
		})
		if err != nil {
			return false, err
		}
		if found {
			return true, nil
		}
	}
	return false, nil
}
