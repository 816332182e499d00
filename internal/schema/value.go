package schema

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
)

// Value is one value of a primitive type. Nil is null. Otherwise it holds:
//
//	bool      Boolean
//	int64     signed Int, Date (days since 1970), Time and Timestamp (ticks of the Unit)
//	uint64    unsigned Int
//	float64   Float
//	*big.Int  Decimal (unscaled)
//	string    String, Binary and Fixed
type Value = any

// Compare orders two values of one type as Spark does: null lowest, NaN highest.
func Compare(a, b Value) int {
	if a == nil || b == nil {
		return cmp.Compare(boolToInt(a != nil), boolToInt(b != nil))
	}
	switch x := a.(type) {
	case bool:
		return cmp.Compare(boolToInt(x), boolToInt(b.(bool)))
	case int64:
		return cmp.Compare(x, b.(int64))
	case uint64:
		return cmp.Compare(x, b.(uint64))
	case float64:
		// cmp.Compare puts NaN lowest, so the order is mirrored twice.
		return -cmp.Compare(-x, -b.(float64))
	case *big.Int:
		return x.Cmp(b.(*big.Int))
	}
	return cmp.Compare(a.(string), b.(string))
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Width returns the length of what Encode gives, or 0 if it varies.
func (t *Type) Width() int {
	switch t.Kind {
	case Boolean:
		return 1
	case Int, Float:
		return max(4, t.Bits/8)
	case Date, Null:
		return 4
	case Time:
		if t.Unit == Millis {
			return 4
		}
		return 8
	case Timestamp:
		if t.Annotation == Int96 {
			return 12
		}
		return 8
	case Fixed:
		return t.Length
	case Decimal:
		if t.Precision <= 9 {
			return 4
		}
		if t.Precision <= 18 {
			return 8
		}
		return int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
	}
	return 0
}

// Encode appends a non-null value in the form that our Parquet files and their
// statistics hold: little-endian numbers, one byte for a boolean, bare bytes
// for a string, and big-endian for a decimal of over 18 digits. The value must
// fit the type, which must not be INT96.
func (t *Type) Encode(dst []byte, v Value) []byte {
	width := t.Width()
	var bits uint64
	switch x := v.(type) {
	case string:
		return append(dst, x...)
	case bool:
		bits = uint64(boolToInt(x))
	case int64:
		bits = uint64(x)
	case uint64:
		bits = x
	case float64:
		bits = math.Float64bits(x)
		if width == 4 {
			bits = uint64(math.Float32bits(float32(x)))
		}
	case *big.Int:
		if width > 8 {
			return append(dst, new(big.Int).Mod(x, modulus(width)).FillBytes(make([]byte, width))...)
		}
		bits = uint64(x.Int64())
	}
	return binary.LittleEndian.AppendUint64(dst, bits)[:len(dst)+width]
}

// Decode is the inverse of Encode.
func (t *Type) Decode(b []byte) (Value, error) {
	if width := t.Width(); width > 0 && len(b) != width || t.Annotation == Int96 {
		return nil, fmt.Errorf("%d bytes are not a value of type %s", len(b), t.Describe())
	}
	switch {
	case t.Kind == String || t.Kind == Binary || t.Kind == Fixed || t.Nested():
		return string(b), nil
	case t.Kind == Boolean:
		return b[0] != 0, nil
	case len(b) > 8:
		return BigEndianDecimal(b), nil
	}
	var padded [8]byte
	copy(padded[:], b)
	bits := binary.LittleEndian.Uint64(padded[:])
	spare := 64 - 8*len(b)
	signed := int64(bits<<spare) >> spare // The shifts extend the sign.
	switch {
	case t.Kind == Float && len(b) == 4:
		return float64(math.Float32frombits(uint32(bits))), nil
	case t.Kind == Float:
		return math.Float64frombits(bits), nil
	case t.Kind == Decimal:
		return big.NewInt(signed), nil
	case t.Unsigned:
		return bits, nil
	}
	return signed, nil
}

// BigEndianDecimal reads a two's complement integer of any length.
func BigEndianDecimal(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, modulus(len(b)))
	}
	return n
}

func modulus(width int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*width)) }
