package scalar

import (
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
)

var typesByName = map[string]schema.Type{
	"string":        {Kind: schema.String},
	"boolean":       {Kind: schema.Boolean},
	"int":           {Kind: schema.Int, Bits: 32},
	"long":          {Kind: schema.Int, Bits: 64},
	"bigint":        {Kind: schema.Int, Bits: 64},
	"float":         {Kind: schema.Float, Bits: 32},
	"double":        {Kind: schema.Float, Bits: 64},
	"binary":        {Kind: schema.Binary},
	"date":          {Kind: schema.Date},
	"timestamp":     {Kind: schema.Timestamp, Unit: schema.Micros, UTC: true},
	"timestamp_ntz": {Kind: schema.Timestamp, Unit: schema.Micros},
	"variant":       {Kind: schema.Variant},
}

// ParseType reads the name that Spark SQL has for a type that is not a struct, an array or a map.
func ParseType(name string) (schema.Type, error) {
	plain := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if t, ok := typesByName[plain]; ok {
		return t, nil
	}
	t := schema.Type{Kind: schema.Decimal}
	_, err := fmt.Sscanf(plain, "decimal(%d,%d)", &t.Precision, &t.Scale)
	if err != nil || plain != t.Describe() || t.Scale < 0 || t.Precision < max(1, t.Scale) || t.Precision > MaxPrecision {
		return t, failure.Usagef(
			"%q is not a type; use string, boolean, int, long, float, double, decimal(P,S) with P up to 38, "+
				"binary, date, timestamp, timestamp_ntz or variant",
			name,
		)
	}
	return t, nil
}
