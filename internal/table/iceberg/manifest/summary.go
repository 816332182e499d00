package manifest

import (
	"math"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// SummaryClass is equal for partitions that may share a manifest.
//
// Java orders UUIDs as two signed numbers and other readers as bytes, so no bounds enclose UUIDs of
// different signs for all of them. Nor can a summary lack its bounds, which would mean "all null".
func SummaryClass(spec *metadata.Spec, partition *metadata.Partition) string {
	var signs []byte
	for i, value := range partition.Values {
		if spec.Columns[i].Annotation != schema.UUID {
			continue
		}
		var high, low byte
		if id, present := value.(string); present {
			high = id[0] >> 7
			low = id[8] >> 7
		}
		signs = append(signs, high, low)
	}
	return string(signs)
}

// valueRange summarises one partition field over a manifest.
type valueRange struct {
	null, nan    bool
	lower, upper schema.Value
}

func (r *valueRange) add(value schema.Value) {
	if value == nil {
		r.null = true
		return
	}
	if number, float := value.(float64); float && math.IsNaN(number) {
		r.nan = true
		// To Spark NaN > 1, but a bound may not be NaN.
		value = math.Inf(1)
	}
	if r.lower == nil || schema.Compare(value, r.lower) < 0 {
		r.lower = value
	}
	if schema.Compare(value, r.upper) > 0 {
		r.upper = value
	}
}

func (r *valueRange) summary(t *schema.Type) Summary {
	summary := Summary{Null: r.null, NaN: r.nan}
	if r.lower != nil {
		summary.Lower = metadata.EncodeBound(t, metadata.SignedZero(r.lower, -1))
		summary.Upper = metadata.EncodeBound(t, metadata.SignedZero(r.upper, 1))
	}
	return summary
}
