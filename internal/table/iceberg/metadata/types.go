package metadata

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

const secondsPerDay = 86400

var plainTypes = map[string]schema.Type{
	"boolean":        {Kind: schema.Boolean},
	"int":            {Kind: schema.Int, Bits: 32},
	"long":           {Kind: schema.Int, Bits: 64},
	"float":          {Kind: schema.Float, Bits: 32},
	"double":         {Kind: schema.Float, Bits: 64},
	"date":           {Kind: schema.Date},
	"time":           {Kind: schema.Time, Unit: schema.Micros},
	"timestamp":      {Kind: schema.Timestamp, Unit: schema.Micros},
	"timestamptz":    {Kind: schema.Timestamp, Unit: schema.Micros, UTC: true},
	"timestamp_ns":   {Kind: schema.Timestamp, Unit: schema.Nanos},
	"timestamptz_ns": {Kind: schema.Timestamp, Unit: schema.Nanos, UTC: true},
	"string":         {Kind: schema.String},
	"binary":         {Kind: schema.Binary},
	"uuid":           {Kind: schema.Fixed, Length: 16, Annotation: schema.UUID},
	"unknown":        {Kind: schema.Null},
	"variant":        {Kind: schema.Variant},
}

// parseType leaves out the parts of a nested type. It gives binary for a type that it does not know.
func parseType(t Type) (parsed schema.Type, known bool) {
	if plain, known := plainTypes[t.Name]; known {
		return plain, true
	}
	if len(t.Fields) > 0 || t.Name == "struct" {
		return schema.Type{Kind: schema.Kind(t.Name)}, true
	}
	if spatial, ok := schema.ParseSpatial(t.Name); ok {
		return spatial, true
	}
	name := strings.ReplaceAll(t.Name, " ", "")
	var precision, scale int
	_, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale)
	if err == nil && precision > 0 && precision <= 38 && scale >= 0 && scale <= precision {
		return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}, true
	}
	var length int
	_, err = fmt.Sscanf(name, "fixed[%d]", &length)
	if err == nil && length > 0 {
		return schema.Type{Kind: schema.Fixed, Length: length}, true
	}
	return schema.Type{Kind: schema.Binary}, false
}

// TypeName returns the Iceberg type that holds every value of t, or "".
func TypeName(t *schema.Type) string {
	switch {
	case t.Nested():
		return string(t.Kind)
	case t.Kind == schema.Decimal && t.Precision <= 38:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case t.Kind == schema.Fixed && t.Annotation != schema.UUID:
		return fmt.Sprintf("fixed[%d]", t.Length)
	case t.Kind == schema.Int && t.Bits < 32:
		return "int"
	case t.Kind == schema.Int && t.Bits == 32 && t.Unsigned:
		return "long"
	}
	for name, plain := range plainTypes {
		if plain.Describe() == t.Describe() {
			return name
		}
	}
	return ""
}

// ParseDefault reads the default of a primitive column. Nothing, or null, gives nil.
func ParseDefault(t *schema.Type, raw json.RawMessage) (schema.Value, error) {
	text := string(raw)
	if text == "" || text == "null" {
		return nil, nil
	}
	if raw[0] == '"' {
		if err := json.Unmarshal(raw, &text); err != nil {
			return nil, err
		}
	}
	if t.Spatial() {
		return nil, fmt.Errorf("%s is not a value of type %s", raw, t.Describe())
	}
	if t.Kind != schema.Binary && t.Kind != schema.Fixed {
		return t.Parse(text)
	}
	value, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err == nil && t.Kind == schema.Fixed && len(value) != t.Length {
		err = fmt.Errorf("%s is not a value of type %s", raw, t.Describe())
	}
	return string(value), err
}

// EncodeBound encodes a non-null value as a bound in a manifest.
func EncodeBound(t *schema.Type, value schema.Value) []byte {
	unscaled, decimal := value.(*big.Int)
	if !decimal {
		return t.Encode([]byte{}, value)
	}
	magnitude := unscaled
	if unscaled.Sign() < 0 {
		magnitude = new(big.Int).Not(unscaled)
	}
	return TwosComplement(unscaled, magnitude.BitLen()/8+1)
}

// TwosComplement encodes n in size bytes, big-endian.
func TwosComplement(n *big.Int, size int) []byte {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	return new(big.Int).Mod(n, modulus).FillBytes(make([]byte, size))
}

// DecodeBound reads a bound, which may date from before the column's type was promoted. Nil is unknown.
func DecodeBound(t *schema.Type, bound []byte) schema.Value {
	narrow := len(bound) == 4
	switch {
	case bound == nil || t.Nested() || t.Kind == schema.Null:
		return nil
	case t.Kind == schema.Decimal:
		return schema.BigEndianDecimal(bound)
	case narrow && t.Kind == schema.Int:
		return int64(int32(binary.LittleEndian.Uint32(bound)))
	case narrow && t.Kind == schema.Float:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(bound)))
	case narrow && t.Kind == schema.Timestamp:
		return int64(int32(binary.LittleEndian.Uint32(bound))) * secondsPerDay * int64(t.Unit)
	}
	value, _ := t.Decode(bound) // A bound of the wrong length is unknown.
	return value
}

// SignedZero makes a lower bound of zero negative and an upper one positive, as Iceberg orders the two zeros.
func SignedZero(value schema.Value, sign float64) schema.Value {
	if number, ok := value.(float64); ok && number == 0 {
		return math.Copysign(0, sign)
	}
	return value
}
