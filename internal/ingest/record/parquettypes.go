package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
)

// Duration annotates a decimal that counts seconds. No table format has a type for a span of time.
const Duration = "duration"

// DurationType holds any span that a file can, to the nanosecond.
var DurationType = schema.Type{Kind: schema.Decimal, Precision: 28, Scale: 9, Annotation: Duration}

// ParquetOptions settle what a file does not show.
type ParquetOptions struct {
	Budget Budget
	// Typed and Dropped are dotted paths. A column whose type has no conversion is read as stored if it is in one.
	Typed, Dropped []string
	// Assumed is how ancient dates and times were written, where a file does not say.
	Assumed rewrite.Assumptions
}

// conversion appends to dst the value that stored bytes stand for.
type conversion func(dst, stored []byte) ([]byte, error)

// conventions are what decides, beside its columns, how a file's values are read.
type conventions struct {
	hints   hints.TypeHints
	rebaser rewrite.Rebaser
}

// interpreter gives each column the type that its values mean. A type that is not listed here is an error.
type interpreter struct {
	ParquetOptions
	meanings hints.Meanings
	rebaser  rewrite.Rebaser
	// conversions has an entry for each leaf, which is nil if its values are read as stored.
	conversions []conversion
}

// interpret replaces the types within a field, without changing the slices that it shares.
func (n *interpreter) interpret(field *schema.Field, path []string) error {
	if field.Kind == schema.Variant {
		n.conversions = append(n.conversions, nil, nil)
		return nil
	}
	if !field.Nested() {
		return n.interpretLeaf(field, path)
	}
	children := parquet.Children(field)
	field.Fields = slices.Clone(field.Fields)
	for i := range field.Fields {
		name := children[i].StoredName()
		if field.Kind == schema.List {
			name = "element"
		}
		if err := n.interpret(&field.Fields[i], append(slices.Clip(path), name)); err != nil {
			return err
		}
	}
	return nil
}

func (n *interpreter) interpretLeaf(field *schema.Field, path []string) error {
	name := strings.Join(path, ".")
	stored := field.Type
	meaning := n.meanings.Of(path)
	var convert conversion
	switch {
	case covers(n.Dropped, name):
	case meaning.Sense != hints.Unknown && meaning.Sense != hints.AsStored:
		field.Type, convert = hintedType(&stored, meaning)
	case meaning.Sense == hints.AsStored && stored.Annotation == schema.Float16:
		field.Type = schema.Type{Kind: schema.Float, Bits: 32}
		convert = fromFloat16
	case meaning.Sense == hints.AsStored && stored.Annotation == schema.Interval:
		field.Type = schema.Type{Kind: schema.String}
		convert = fromInterval
	case meaning.Sense == hints.AsStored && slices.Contains(plainAnnotations, stored.Annotation):
		convert = fromLegacyCalendar(n.rebaser.For(&stored), name)
	case !covers(n.Typed, name):
		return noConversion(name, &stored, meaning)
	case stored.Kind == schema.Binary:
		field.Type = schema.Type{Kind: schema.Binary}
	}
	n.conversions = append(n.conversions, convert)
	return nil
}

// plainAnnotations are those of the Parquet types that a table can hold, as they are or as text.
var plainAnnotations = []string{"", schema.UUID, schema.JSON, schema.Enum, schema.Int96}

// covers reports whether one of the dotted paths is that of the column, or of a field that holds it.
func covers(paths []string, column string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(strings.ToLower(column)+".", strings.ToLower(path)+".")
	})
}

func noConversion(column string, stored *schema.Type, meaning hints.Meaning) error {
	name := meaning.Name
	if name == "" {
		name = stored.Describe()
	}
	form := "binary"
	switch stored.Kind {
	case schema.Int:
		form = "long"
	case schema.Float:
		form = "double"
	}
	return Faultf(Undecided, "column %s holds %s, which no table type matches; "+
		"load it as it is stored with --type %s=%s, or leave it out with --drop", column, name, column, form)
}

// hintedType returns the type that a hint gives to stored integers or bytes.
func hintedType(stored *schema.Type, meaning hints.Meaning) (schema.Type, conversion) {
	nanosPerTick := int64(schema.Nanos / max(meaning.Unit, 1))
	switch meaning.Sense {
	case hints.Duration:
		return DurationType, func(dst, ticks []byte) ([]byte, error) {
			nanos := new(big.Int).Mul(big.NewInt(Integer(ticks)), big.NewInt(nanosPerTick))
			return DurationType.Encode(dst, nanos), nil
		}
	case hints.TimeOfDay:
		t := schema.Type{Kind: schema.Time, Unit: meaning.Unit}
		return t, func(dst, ticks []byte) ([]byte, error) { return t.Encode(dst, Integer(ticks)), nil }
	case hints.Instant, hints.WallTime:
		t := schema.Type{Kind: schema.Timestamp, Unit: meaning.Unit, UTC: meaning.Sense == hints.Instant}
		return t, func(dst, ticks []byte) ([]byte, error) { return t.Encode(dst, Integer(ticks)), nil }
	case hints.Day:
		return schema.Type{Kind: schema.Date}, fromDate64
	case hints.Months:
		return schema.Type{Kind: schema.String}, func(dst, months []byte) ([]byte, error) {
			return fmt.Appendf(dst, "P%dM", Integer(months)), nil
		}
	case hints.Int128, hints.Uint128:
		// A decimal of 39 digits is the same bytes in reverse, after one more for the sign.
		return schema.Type{Kind: schema.Decimal, Precision: 39}, func(dst, bytes []byte) ([]byte, error) {
			sign := byte(0)
			if meaning.Sense == hints.Int128 && bytes[len(bytes)-1] >= 0x80 {
				sign = 0xff
			}
			all := append(append(dst, bytes...), sign)
			slices.Reverse(all[len(dst):])
			return all, nil
		}
	case hints.Truth:
		t := schema.Type{Kind: schema.Boolean}
		return t, func(dst, number []byte) ([]byte, error) { return t.Encode(dst, Integer(number) != 0), nil }
	}
	return schema.Type{Kind: schema.Fixed, Length: stored.Length, Annotation: schema.UUID}, nil
}

// Integer reads a signed number of 4 or 8 bytes.
func Integer(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

func fromDate64(dst, stored []byte) ([]byte, error) {
	const millisPerDay = 86_400_000
	millis := Integer(stored)
	days := millis / millisPerDay
	if int64(int32(days))*millisPerDay != millis {
		return nil, Faultf(WholeFile, "a date of %d milliseconds is not a whole day", millis)
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), nil
}

func fromFloat16(dst, stored []byte) ([]byte, error) {
	half := binary.LittleEndian.Uint16(stored)
	exponent := int(half >> 10 & 0x1f)
	fraction := float64(half & 0x3ff)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		value = math.Inf(1)
	case exponent == 0x1f:
		value = math.NaN()
	}
	if half&0x8000 != 0 {
		value = -value
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value))), nil
}

// fromInterval spells months, days and milliseconds as ISO 8601 does. A month has no length in seconds.
func fromInterval(dst, stored []byte) ([]byte, error) {
	months := binary.LittleEndian.Uint32(stored)
	days := binary.LittleEndian.Uint32(stored[4:])
	millis := binary.LittleEndian.Uint32(stored[8:])
	return fmt.Appendf(dst, "P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000), nil
}

func fromLegacyCalendar(rebase func([]byte) error, column string) conversion {
	if rebase == nil {
		return nil
	}
	return func(dst, stored []byte) ([]byte, error) {
		all := append(dst, stored...)
		err := rebase(all[len(dst):])
		if errors.Is(err, rewrite.ErrNoCalendar) {
			return nil, Faultf(Undecided, "column %s has a date before 1582 from Hive's writer, but %v; pass "+
				"--calendar legacy for Hive up to 3.0, or --calendar proleptic for Hive 3.1, Presto or Athena", column, err)
		}
		if errors.Is(err, rewrite.ErrNoWriterZone) {
			err = fmt.Errorf("%w; name it, as in --timezone UTC", err)
		}
		if err != nil {
			return nil, Faultf(Undecided, "column %s has a time before 1900 in the legacy calendar, but %v",
				column, err)
		}
		return all, nil
	}
}
