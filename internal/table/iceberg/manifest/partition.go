package manifest

import (
	"fmt"
	"math/big"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// partitionReader decodes each distinct partition of a manifest once.
type partitionReader struct {
	spec  *metadata.Spec
	known map[string]*metadata.Partition
}

func (r *partitionReader) read(d *avro.Decoder, record *avro.Type) *metadata.Partition {
	raw := d.Skip(record)
	if partition := r.known[string(raw)]; partition != nil {
		return partition
	}
	if !d.Expect(record, avro.Record) {
		return nil
	}
	values, err := r.decode(avro.NewDecoder(raw), record)
	if err != nil {
		d.Fail(err)
		return nil
	}
	if r.known == nil {
		r.known = map[string]*metadata.Partition{}
	}
	r.known[string(raw)] = r.spec.Partition(values)
	return r.known[string(raw)]
}

func (r *partitionReader) decode(d *avro.Decoder, record *avro.Type) ([]schema.Value, error) {
	stored := map[int]any{}
	for i, field := range record.Fields {
		// Version 1 did not track the ids of partition fields.
		if field.ID < 0 && i < len(r.spec.Fields) {
			field.ID = int(r.spec.Fields[i].ID)
		}
		stored[field.ID] = d.Value(field.Type)
	}
	values := make([]schema.Value, len(r.spec.Columns))
	for i := range values {
		column := &r.spec.Columns[i]
		value, present := stored[int(column.ID)]
		var fits bool
		values[i], fits = partitionValue(column, value)
		if !fits || !present && column.Transform != "void" {
			return nil, fmt.Errorf("its partition field %s is missing or not of type %s", column.Name, column.Describe())
		}
	}
	return values, d.Err()
}

// partitionValue converts what Avro stored. It returns false if that does not fit the column.
func partitionValue(column *table.PartitionColumn, value any) (schema.Value, bool) {
	if value == nil || column.Transform == "void" {
		return nil, true
	}
	switch x := value.(type) {
	case string:
		if column.Kind == schema.Decimal {
			return schema.BigEndianDecimal([]byte(x)), true
		}
		if id, err := uuid.Parse(x); err == nil && column.Annotation == schema.UUID {
			return string(id[:]), true
		}
		return x, column.Kind == schema.String || column.Kind == schema.Binary ||
			column.Kind == schema.Fixed && len(x) == column.Length
	case bool:
		if column.Kind == schema.Boolean {
			return x, true
		}
	case float64:
		if column.Kind == schema.Float {
			return x, true
		}
	case int64:
		if column.Kind == schema.Int || column.Kind == schema.Date || column.Unit != 0 {
			return x, true
		}
	}
	// Only an unknown transform has no source and is read as text.
	return fmt.Sprint(value), column.Source == nil && column.Kind == schema.String
}

func encodePartition(e *avro.Encoder, spec *metadata.Spec, values []schema.Value) {
	for i, value := range values {
		t := &spec.Columns[i].Type
		if !e.Present(value != nil) {
			continue
		}
		switch x := value.(type) {
		case int64:
			e.Long(x)
		case *big.Int:
			e.Raw(metadata.TwosComplement(x, decimalSize(t)))
		default:
			if t.Kind == schema.String || t.Kind == schema.Binary {
				e.String(x.(string))
			} else {
				*e = t.Encode(*e, x)
			}
		}
	}
}

func decimalSize(t *schema.Type) int { return schema.PowerOfTen(t.Precision).BitLen()/8 + 1 }

func partitionType(spec *metadata.Spec) object {
	fields := []object{}
	for _, column := range spec.Columns {
		fields = append(fields, optional(int(column.ID), avroName(column.Name), avroType(&column.Field)))
	}
	return record("r102", fields...)
}

func avroType(field *schema.Field) any {
	fixed := object{"type": "fixed", "name": fmt.Sprint("fixed_", field.ID), "size": field.Length}
	switch field.Kind {
	case schema.Binary:
		return "bytes"
	case schema.Null:
		return "int"
	case schema.Date:
		return object{"type": "int", "logicalType": "date"}
	case schema.Time:
		return object{"type": "long", "logicalType": "time-micros"}
	case schema.Timestamp:
		unit := map[schema.Unit]string{schema.Micros: "timestamp-micros", schema.Nanos: "timestamp-nanos"}[field.Unit]
		return object{"type": "long", "logicalType": unit, "adjust-to-utc": field.UTC}
	case schema.Decimal:
		fixed["size"] = decimalSize(&field.Type)
		fixed["logicalType"] = "decimal"
		fixed["precision"] = field.Precision
		fixed["scale"] = field.Scale
		return fixed
	case schema.Fixed:
		if field.Annotation == schema.UUID {
			fixed["logicalType"] = "uuid"
		}
		return fixed
	}
	return metadata.TypeName(&field.Type)
}

// avroName escapes what Avro does not allow in a name. Readers go by field id.
func avroName(name string) (escaped string) {
	for i, c := range name {
		digit := c >= '0' && c <= '9'
		letter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		switch {
		case digit && i == 0:
			escaped += "_" + string(c)
		case digit || letter || c == '_':
			escaped += string(c)
		default:
			escaped += fmt.Sprintf("_x%X", c)
		}
	}
	return escaped
}
