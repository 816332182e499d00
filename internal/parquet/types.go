package parquet

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
)

const maxDecimalPrecision = 76

// spelling is how Parquet says one logical type, in its current and its older annotation.
type spelling struct {
	schema.Type
	physical  format.Type
	logical   format.LogicalTypeValue
	converted deprecated.ConvertedType
}

const unconverted deprecated.ConvertedType = -1

// spellings leaves out decimals and plain fixed-length bytes, which have parameters.
// Where several fit, the first is the one meant.
var spellings = func() []spelling {
	all := []spelling{
		{schema.Type{Kind: schema.Boolean}, format.Boolean, nil, unconverted},
		{schema.Type{Kind: schema.Int, Bits: 32}, format.Int32, nil, unconverted},
		{schema.Type{Kind: schema.Int, Bits: 64}, format.Int64, nil, unconverted},
		{schema.Type{Kind: schema.Float, Bits: 32}, format.Float, nil, unconverted},
		{schema.Type{Kind: schema.Float, Bits: 64}, format.Double, nil, unconverted},
		{schema.Type{Kind: schema.Binary}, format.ByteArray, nil, unconverted},
		{
			schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos, UTC: true, Annotation: schema.Int96},
			format.Int96,
			nil,
			unconverted,
		},
		{schema.Type{Kind: schema.String}, format.ByteArray, &format.StringType{}, deprecated.UTF8},
		{schema.Type{Kind: schema.String, Annotation: schema.Enum}, format.ByteArray, &format.EnumType{}, deprecated.Enum},
		{schema.Type{Kind: schema.String, Annotation: schema.JSON}, format.ByteArray, &format.JsonType{}, deprecated.Json},
		{schema.Type{Kind: schema.Binary, Annotation: schema.BSON}, format.ByteArray, &format.BsonType{}, deprecated.Bson},
		{schema.Type{Kind: schema.Date}, format.Int32, &format.DateType{}, deprecated.Date},
		{schema.Type{Kind: schema.Null}, format.Int32, &format.NullType{}, unconverted},
		{
			schema.Type{Kind: schema.Fixed, Length: 16, Annotation: schema.UUID},
			format.FixedLenByteArray,
			&format.UUIDType{},
			unconverted,
		},
		{
			schema.Type{Kind: schema.Fixed, Length: 2, Annotation: schema.Float16},
			format.FixedLenByteArray,
			&format.Float16Type{},
			unconverted,
		},
		{
			schema.Type{Kind: schema.Fixed, Length: 12, Annotation: schema.Interval},
			format.FixedLenByteArray,
			nil,
			deprecated.Interval,
		},
	}
	for i, bits := range []int{8, 16, 32, 64} {
		signed := schema.Type{Kind: schema.Int, Bits: bits}
		unsigned := schema.Type{Kind: schema.Int, Bits: bits, Unsigned: true}
		all = append(all,
			spelling{
				signed,
				integerOf(signed),
				&format.IntType{BitWidth: int8(bits), IsSigned: true},
				deprecated.Int8 + deprecated.ConvertedType(i),
			},
			spelling{
				unsigned,
				integerOf(signed),
				&format.IntType{BitWidth: int8(bits)},
				deprecated.Uint8 + deprecated.ConvertedType(i),
			})
	}
	for _, u := range []struct {
		schema.Unit
		name            format.TimeUnitValue
		time, timestamp deprecated.ConvertedType
	}{
		{schema.Millis, &format.MilliSeconds{}, deprecated.TimeMillis, deprecated.TimestampMillis},
		{schema.Micros, &format.MicroSeconds{}, deprecated.TimeMicros, deprecated.TimestampMicros},
		{schema.Nanos, &format.NanoSeconds{}, unconverted, unconverted},
	} {
		for _, utc := range []bool{true, false} {
			unit := format.TimeUnit{Value: u.name}
			clock := schema.Type{Kind: schema.Time, Unit: u.Unit, UTC: utc}
			all = append(all,
				spelling{clock, integerOf(clock), &format.TimeType{IsAdjustedToUTC: utc, Unit: unit}, u.time},
				spelling{
					schema.Type{Kind: schema.Timestamp, Unit: u.Unit, UTC: utc},
					format.Int64,
					&format.TimestampType{IsAdjustedToUTC: utc, Unit: unit},
					u.timestamp,
				})
		}
	}
	return all
}()

func integerOf(t schema.Type) format.Type {
	switch t.Width() {
	case 4:
		return format.Int32
	case 8:
		return format.Int64
	}
	return format.FixedLenByteArray
}

// SameType reports whether two primitive types are equal.
func SameType(a, b *schema.Type) bool {
	if a.Spatial() {
		return a.Describe() == b.Describe() // The default CRS may be spelled or left out.
	}
	return a.Kind == b.Kind && a.Annotation == b.Annotation && (a.Annotation == schema.Int96 ||
		a.Bits == b.Bits && a.Unsigned == b.Unsigned && a.Precision == b.Precision && a.Scale == b.Scale &&
			a.Length == b.Length && a.Unit == b.Unit && a.UTC == b.UTC)
}

// Spell describes a primitive type as we store it.
func Spell(t *schema.Type) (format.SchemaElement, error) {
	var e format.SchemaElement
	s := spelling{converted: unconverted, physical: -1}
	if t.Kind == schema.Decimal {
		s = spelling{
			*t,
			integerOf(*t),
			&format.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)},
			deprecated.Decimal,
		}
		e.Precision = thrift.New(int32(t.Precision))
		e.Scale = thrift.New(int32(t.Scale))
	} else if t.Kind == schema.Fixed && t.Annotation == "" && t.Length > 0 {
		s.physical = format.FixedLenByteArray
	} else if t.Spatial() {
		s = spelling{*t, format.ByteArray, spellSpatial(t), unconverted}
	}
	for i := 0; i < len(spellings) && s.physical < 0; i++ {
		if SameType(t, &spellings[i].Type) {
			s = spellings[i]
		}
	}
	if s.physical < 0 {
		return e, failure.Refusef("type %s cannot be stored in Parquet", t.Describe())
	}
	e.Type = thrift.New(s.physical)
	e.LogicalType.Value = s.logical
	e.ConvertedType = thrift.Null[deprecated.ConvertedType]{V: s.converted, Valid: s.converted != unconverted}
	e.TypeLength = thrift.Null[int32]{V: int32(t.Width()), Valid: s.physical == format.FixedLenByteArray}
	return e, nil
}

// primitiveType is the inverse of Spell, and also reads what only other writers produce.
func primitiveType(e *format.SchemaElement) (schema.Type, error) {
	physical := e.Type.V
	logical := e.LogicalType.Value
	converted := unconverted
	if e.ConvertedType.Valid {
		converted = e.ConvertedType.V
	}
	length := int(e.TypeLength.V)
	if physical != format.FixedLenByteArray {
		length = 0
	} else if length <= 0 {
		return schema.Type{}, fmt.Errorf("%w: column %s has no length", errFooter, e.Name)
	}
	decimal, ok := logical.(*format.DecimalType)
	if logical == nil && converted == deprecated.Decimal {
		decimal = &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
		ok = true
	}
	if ok && decimal.Precision > 0 && decimal.Precision <= maxDecimalPrecision && decimal.Scale >= 0 &&
		decimal.Scale <= decimal.Precision &&
		(physical == format.Int32 || physical == format.Int64 || physical == format.ByteArray || length > 0) {
		return schema.Type{Kind: schema.Decimal, Precision: int(decimal.Precision), Scale: int(decimal.Scale)}, nil
	}
	if _, null := logical.(*format.NullType); null && physical >= format.Boolean && physical <= format.FixedLenByteArray {
		return schema.Type{Kind: schema.Null}, nil
	}
	if spatial, ok := spatialType(logical); ok && physical == format.ByteArray {
		return spatial, nil
	}
	if length > 0 && logical == nil && converted == unconverted {
		return schema.Type{Kind: schema.Fixed, Length: length}, nil
	}
	for _, s := range spellings {
		byLogical := logical != nil && s.logical != nil && logical.String() == s.logical.String()
		byConverted := logical == nil && converted == s.converted && (converted != unconverted || s.logical == nil)
		if s.physical == physical && s.Length == length && (byLogical || byConverted) {
			return s.Type, nil
		}
	}
	return schema.Type{}, failure.Refusef("column %s has type %s %s, which is not supported",
		e.Name, physical, &e.LogicalType)
}

func spellSpatial(t *schema.Type) format.LogicalTypeValue {
	if t.Annotation == schema.Geometry {
		return &format.GeometryType{CRS: t.CRS}
	}
	algorithm := slices.Index(schema.EdgeAlgorithms, t.Edges)
	return &format.GeographyType{CRS: t.CRS, Algorithm: format.EdgeInterpolationAlgorithm(algorithm)}
}

func spatialType(logical format.LogicalTypeValue) (t schema.Type, ok bool) {
	switch logical := logical.(type) {
	case *format.GeometryType:
		return schema.SpatialType(schema.Geometry, logical.CRS, ""), true
	case *format.GeographyType:
		if i := int(logical.Algorithm); i >= 0 && i < len(schema.EdgeAlgorithms) {
			return schema.SpatialType(schema.Geography, logical.CRS, schema.EdgeAlgorithms[i]), true
		}
	}
	return t, false
}
