package delta

import (
	"errors"
	"fmt"

	"github.com/desilt/desilt/internal/schema"
)

func (d *definition) checkTypes() error {
	for _, column := range d.columns {
		if column.unknownType != "" {
			return fmt.Errorf("the column %s has the type %s, which Desilt does not support",
				column.name(), column.unknownType)
		}
		changes, _ := column.metadata["delta.typeChanges"].([]any)
		for _, item := range changes {
			change, _ := item.(jsonObject)
			from := fmt.Sprint(change["fromType"])
			to := fmt.Sprint(change["toType"])
			if !widens(from, to) {
				return fmt.Errorf("the column %s changed from %s to %s, which is not a known typeWidening",
					column.name(), from, to)
			}
		}
	}
	if !storable(d.dataFields(), false) {
		return errors.New("it has a list or map with void in it, or a row or struct with no column that files can hold")
	}
	return nil
}

func widens(fromName, toName string) bool {
	from, fromKnown := parsePrimitive(fromName)
	to, toKnown := parsePrimitive(toName)
	switch {
	case !fromKnown || !toKnown:
		return false
	case from.Kind == schema.Int && to.Kind == schema.Decimal:
		return to.Precision-to.Scale >= max(from.Bits, 32)/32*10
	case from.Kind == schema.Int && to.Kind == schema.Float:
		return from.Bits <= 32 && to.Bits == 64
	case from.Kind == schema.String:
		// Files store char, varchar and string alike.
		return to.Kind == schema.String
	case from.Kind == schema.Date:
		return to.Kind == schema.Timestamp && !to.UTC
	case from.Kind == schema.Decimal && to.Kind == schema.Decimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	}
	return from.Kind == schema.Null || from.Kind == to.Kind && from.Bits < to.Bits
}

// storable reports whether fields can be written once their void columns are left out.
func storable(fields []schema.Field, repeated bool) bool {
	stored := false
	for _, f := range fields {
		if f.Kind == schema.Null && repeated {
			return false
		}
		hasParts := f.Nested() && f.Kind != schema.Variant
		if hasParts && !storable(f.Fields, repeated || f.Kind != schema.Struct) {
			return false
		}
		stored = stored || f.Kind != schema.Null
	}
	return stored
}
