package scalar

import (
	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
)

// ParseType reads the name that Spark SQL has for a type that is not a struct, an array or a map.
func ParseType(name string) (schema.Type, error) {
	t, known := schema.ParseSparkSQL(name)
	// Iceberg has no narrow integers, and a column of nulls can hold nothing.
	if !known || t.Kind == schema.Int && t.Bits < 32 || t.Kind == schema.Null {
		return t, failure.Usagef(
			"%q is not a type; use string, boolean, int, long, float, double, decimal(P,S) with P up to 38, "+
				"binary, date, timestamp, timestamp_ntz or variant",
			name,
		)
	}
	return t, nil
}
