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

// typeEncoding is how Parquet stores one type: physically, and with its current and its older annotation.
type typeEncoding struct {
	schema.Type
	physical  format.Type
	logical   format.LogicalTypeValue
	converted deprecated.ConvertedType
}

const noConvertedType deprecated.ConvertedType = -1

// typeEncodings leaves out decimals, spatial types and plain fixed-length bytes, which have parameters.
// Where several fit a column, the first is the one meant.
var typeEncodings = slices.Concat(simpleEncodings(), integerEncodings(), timeEncodings())

func simpleEncodings() []typeEncoding {
	text := func(annotation string) schema.Type { return schema.Type{Kind: schema.String, Annotation: annotation} }
	fixed := func(length int, annotation string) schema.Type {
		return schema.Type{Kind: schema.Fixed, Length: length, Annotation: annotation}
	}
	int96 := schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos, UTC: true, Annotation: schema.Int96}
	bson := schema.Type{Kind: schema.Binary, Annotation: schema.BSON}
	return []typeEncoding{
		{schema.Type{Kind: schema.Boolean}, format.Boolean, nil, noConvertedType},
		{schema.Type{Kind: schema.Int, Bits: 32}, format.Int32, nil, noConvertedType},
		{schema.Type{Kind: schema.Int, Bits: 64}, format.Int64, nil, noConvertedType},
		{schema.Type{Kind: schema.Float, Bits: 32}, format.Float, nil, noConvertedType},
		{schema.Type{Kind: schema.Float, Bits: 64}, format.Double, nil, noConvertedType},
		{schema.Type{Kind: schema.Binary}, format.ByteArray, nil, noConvertedType},
		{int96, format.Int96, nil, noConvertedType},
		{text(""), format.ByteArray, &format.StringType{}, deprecated.UTF8},
		{text(schema.Enum), format.ByteArray, &format.EnumType{}, deprecated.Enum},
		{text(schema.JSON), format.ByteArray, &format.JsonType{}, deprecated.Json},
		{bson, format.ByteArray, &format.BsonType{}, deprecated.Bson},
		{schema.Type{Kind: schema.Date}, format.Int32, &format.DateType{}, deprecated.Date},
		{schema.Type{Kind: schema.Null}, format.Int32, &format.NullType{}, noConvertedType},
		{fixed(16, schema.UUID), format.FixedLenByteArray, &format.UUIDType{}, noConvertedType},
		{fixed(2, schema.Float16), format.FixedLenByteArray, &format.Float16Type{}, noConvertedType},
		{fixed(12, schema.Interval), format.FixedLenByteArray, nil, deprecated.Interval},
	}
}

func integerEncodings() (all []typeEncoding) {
	for _, size := range []struct {
		bits             int
		signed, unsigned deprecated.ConvertedType
	}{
		{8, deprecated.Int8, deprecated.Uint8},
		{16, deprecated.Int16, deprecated.Uint16},
		{32, deprecated.Int32, deprecated.Uint32},
		{64, deprecated.Int64, deprecated.Uint64},
	} {
		signed := schema.Type{Kind: schema.Int, Bits: size.bits}
		unsigned := schema.Type{Kind: schema.Int, Bits: size.bits, Unsigned: true}
		physical := physicalOfWidth(signed.Width())
		all = append(all,
			typeEncoding{signed, physical, &format.IntType{BitWidth: int8(size.bits), IsSigned: true}, size.signed},
			typeEncoding{unsigned, physical, &format.IntType{BitWidth: int8(size.bits)}, size.unsigned})
	}
	return all
}

func timeEncodings() (all []typeEncoding) {
	for _, u := range []struct {
		schema.Unit
		name            format.TimeUnitValue
		time, timestamp deprecated.ConvertedType
	}{
		{schema.Millis, &format.MilliSeconds{}, deprecated.TimeMillis, deprecated.TimestampMillis},
		{schema.Micros, &format.MicroSeconds{}, deprecated.TimeMicros, deprecated.TimestampMicros},
		{schema.Nanos, &format.NanoSeconds{}, noConvertedType, noConvertedType},
	} {
		unit := format.TimeUnit{Value: u.name}
		for _, utc := range []bool{true, false} {
			time := schema.Type{Kind: schema.Time, Unit: u.Unit, UTC: utc}
			timeType := &format.TimeType{IsAdjustedToUTC: utc, Unit: unit}
			timestamp := schema.Type{Kind: schema.Timestamp, Unit: u.Unit, UTC: utc}
			timestampType := &format.TimestampType{IsAdjustedToUTC: utc, Unit: unit}
			all = append(all,
				typeEncoding{time, physicalOfWidth(time.Width()), timeType, u.time},
				typeEncoding{timestamp, format.Int64, timestampType, u.timestamp})
		}
	}
	return all
}

// physicalOfWidth returns the physical type for whole numbers of so many bytes.
func physicalOfWidth(width int) format.Type {
	switch width {
	case 4:
		return format.Int32
	case 8:
		return format.Int64
	}
	return format.FixedLenByteArray
}

// SameType reports whether two primitive types are equal.
func SameType(a, b *schema.Type) bool {
	switch {
	case a.Kind != b.Kind || a.Annotation != b.Annotation:
		return false
	case a.Spatial():
		return a.Describe() == b.Describe() // The default CRS may be spelled or left out.
	case a.Annotation == schema.Int96:
		return true
	}
	return a.Bits == b.Bits && a.Unsigned == b.Unsigned && a.Precision == b.Precision && a.Scale == b.Scale &&
		a.Length == b.Length && a.Unit == b.Unit && a.UTC == b.UTC
}

// Spell returns the schema element with which we store a primitive type.
func Spell(t *schema.Type) (format.SchemaElement, error) {
	var e format.SchemaElement
	encoding, found := encodingOf(t)
	if !found {
		return e, failure.Refusef("type %s cannot be stored in Parquet", t.Describe())
	}
	e.Type = thrift.New(encoding.physical)
	e.LogicalType.Value = encoding.logical
	if encoding.converted != noConvertedType {
		e.ConvertedType = thrift.New(encoding.converted)
	}
	if encoding.physical == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(t.Width()))
	}
	if t.Kind == schema.Decimal {
		e.Precision = thrift.New(int32(t.Precision))
		e.Scale = thrift.New(int32(t.Scale))
	}
	return e, nil
}

func encodingOf(t *schema.Type) (_ typeEncoding, found bool) {
	switch {
	case t.Kind == schema.Decimal:
		logical := &format.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)}
		return typeEncoding{*t, physicalOfWidth(t.Width()), logical, deprecated.Decimal}, true
	case t.Kind == schema.Fixed && t.Annotation == "" && t.Length > 0:
		return typeEncoding{*t, format.FixedLenByteArray, nil, noConvertedType}, true
	case t.Spatial():
		return typeEncoding{*t, format.ByteArray, spatialAnnotation(t), noConvertedType}, true
	}
	for i := range typeEncodings {
		if SameType(t, &typeEncodings[i].Type) {
			return typeEncodings[i], true
		}
	}
	return typeEncoding{}, false
}

// primitiveType is the inverse of Spell, and also reads what only other writers produce.
func primitiveType(e *format.SchemaElement) (schema.Type, error) {
	physical := e.Type.V
	logical := e.LogicalType.Value
	converted := noConvertedType
	if e.ConvertedType.Valid {
		converted = e.ConvertedType.V
	}
	length := int(e.TypeLength.V)
	if physical != format.FixedLenByteArray {
		length = 0
	} else if length <= 0 {
		return schema.Type{}, fmt.Errorf("%w: column %s has no length", errFooter, e.Name)
	}
	if decimal, ok := decimalType(e); ok {
		return decimal, nil
	}
	knownPhysical := physical >= format.Boolean && physical <= format.FixedLenByteArray
	if _, null := logical.(*format.NullType); null && knownPhysical {
		return schema.Type{Kind: schema.Null}, nil
	}
	if spatial, ok := spatialType(logical); ok && physical == format.ByteArray {
		return spatial, nil
	}
	if length > 0 && logical == nil && converted == noConvertedType {
		return schema.Type{Kind: schema.Fixed, Length: length}, nil
	}
	for _, s := range typeEncodings {
		byLogical := logical != nil && s.logical != nil && logical.String() == s.logical.String()
		byConverted := logical == nil && converted == s.converted && (converted != noConvertedType || s.logical == nil)
		if s.physical == physical && s.Length == length && (byLogical || byConverted) {
			return s.Type, nil
		}
	}
	return schema.Type{}, failure.Refusef("column %s has type %s %s, which is not supported",
		e.Name, physical, &e.LogicalType)
}

// decimalType returns false unless the element is a valid decimal, by either annotation.
func decimalType(e *format.SchemaElement) (t schema.Type, ok bool) {
	decimal, _ := e.LogicalType.Value.(*format.DecimalType)
	if e.LogicalType.Value == nil && e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Decimal {
		decimal = &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	holders := []format.Type{format.Int32, format.Int64, format.ByteArray, format.FixedLenByteArray}
	if decimal == nil || !slices.Contains(holders, e.Type.V) {
		return t, false
	}
	t = schema.Type{Kind: schema.Decimal, Precision: int(decimal.Precision), Scale: int(decimal.Scale)}
	return t, t.Precision > 0 && t.Precision <= maxDecimalPrecision && t.Scale >= 0 && t.Scale <= t.Precision
}

func spatialAnnotation(t *schema.Type) format.LogicalTypeValue {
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
