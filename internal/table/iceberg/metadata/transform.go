package metadata

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/desilt/desilt/internal/base/arith"
	"github.com/desilt/desilt/internal/schema"
)

// transform turns values of a column into partition values.
type transform struct {
	name     string
	argument int
	result   schema.Type
	// apply takes non-null values. It is nil for identity.
	apply func(schema.Value) schema.Value
}

// parseTransform returns false for a transform that is unknown, or that does not suit the source.
func parseTransform(text string, source *schema.Type) (transform, bool) {
	name, argument, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(text), "]"), "[")
	t := transform{name: name, result: plainTypes["int"]}
	t.argument, _ = strconv.Atoi(argument)
	switch {
	case source.Nested():
		return t, false
	case name == "identity":
		t.result = *source
		return t, true
	case name == "void":
		t.result = *source
		t.apply = func(schema.Value) schema.Value { return nil }
	case name == "bucket" && t.argument > 0:
		t.apply = bucket(source, t.argument)
	case name == "truncate" && t.argument > 0:
		t.result = *source
		t.apply = truncate(source, t.argument)
	case source.Kind == schema.Timestamp || source.Kind == schema.Date && name != "hour":
		t.apply = period(source, name)
		if name == "day" {
			t.result = plainTypes["date"]
		}
	}
	return t, t.apply != nil
}

func period(source *schema.Type, name string) func(schema.Value) schema.Value {
	if name != "year" && name != "month" && name != "day" && name != "hour" {
		return nil
	}
	return func(value schema.Value) schema.Value {
		moment := source.Instant(value.(int64))
		years := int64(moment.Year() - 1970)
		switch name {
		case "year":
			return years
		case "month":
			return 12*years + int64(moment.Month()-1)
		case "day":
			return arith.FloorDiv(moment.Unix(), secondsPerDay)
		}
		return arith.FloorDiv(moment.Unix(), 3600)
	}
}

func bucket(source *schema.Type, count int) func(schema.Value) schema.Value {
	if source.Kind == schema.Boolean || source.Kind == schema.Float || source.Kind == schema.Null {
		return nil
	}
	return func(value schema.Value) schema.Value {
		var hashed []byte
		if number, ok := value.(int64); !ok {
			hashed = EncodeBound(source, value)
		} else if source.Unit == schema.Nanos {
			hashed = binary.LittleEndian.AppendUint64(nil, uint64(arith.FloorDiv(number, 1000)))
		} else {
			hashed = binary.LittleEndian.AppendUint64(nil, uint64(number))
		}
		return int64(murmur3.Sum32(hashed)&math.MaxInt32) % int64(count)
	}
}

func truncate(source *schema.Type, width int) func(schema.Value) schema.Value {
	switch source.Kind {
	case schema.Int:
		return func(value schema.Value) schema.Value {
			floor := arith.FloorDiv(value.(int64), int64(width)) * int64(width)
			if source.Bits == 32 {
				return int64(int32(floor)) // The lowest ints wrap around in every implementation.
			}
			return floor
		}
	case schema.Decimal:
		return func(value schema.Value) schema.Value {
			remainder := new(big.Int).Mod(value.(*big.Int), big.NewInt(int64(width)))
			return remainder.Sub(value.(*big.Int), remainder)
		}
	case schema.String, schema.Binary:
		return func(value schema.Value) schema.Value { return Prefix(source, value.(string), width) }
	}
	return nil
}

// Prefix returns the first characters of a string, or the first bytes of anything else.
func Prefix(t *schema.Type, value string, length int) string {
	if t.Kind != schema.String {
		return value[:min(length, len(value))]
	}
	for at := range value {
		length--
		if length < 0 {
			return value[:at]
		}
	}
	return value
}
