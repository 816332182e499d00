package parquet

import (
	"encoding/hex"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

func TestAConversionIsExactOrRefused(t *testing.T) {
	const refused = "refused"
	integer := func(bits int, unsigned bool) schema.Type {
		return schema.Type{Kind: schema.Int, Bits: bits, Unsigned: unsigned}
	}
	decimal := func(p, s int) schema.Type { return schema.Type{Kind: schema.Decimal, Precision: p, Scale: s} }
	instant := func(unit schema.Unit) schema.Type { return schema.Type{Kind: schema.Timestamp, Unit: unit} }
	float := schema.Type{Kind: schema.Float, Bits: 32}
	double := schema.Type{Kind: schema.Float, Bits: 64}
	for _, c := range []struct {
		physical format.Type
		from     schema.Type
		stored   string
		to       schema.Type
		want     string
	}{
		{format.Int32, integer(32, false), "ffffffff", integer(64, false), "-1"},
		{format.Int32, integer(32, true), "ffffffff", integer(64, false), "4294967295"},
		{format.Int32, integer(32, true), "ffffffff", integer(32, false), refused},
		{format.Int32, integer(32, false), "80000000", integer(8, false), refused},
		{format.Int64, integer(64, true), "ffffffffffffffff", integer(64, false), refused},
		{format.Int64, integer(64, true), "ffffffffffffffff", decimal(20, 0), "18446744073709551615"},
		{format.Int64, integer(64, false), "0100000000002000", double, refused},
		{format.Int32, integer(32, false), "ffffff7f", double, "2.147483647e+09"},
		{format.Int32, integer(32, false), "feffffff", decimal(12, 2), "-2.00"},
		{format.Float, float, "cdcccc3d", double, "0.10000000149011612"},
		{format.Double, double, "0000000000000000", float, refused},
		{format.FixedLenByteArray, decimal(4, 2), "ff85", decimal(4, 2), "-1.23"},
		{format.FixedLenByteArray, decimal(4, 2), "ff85", decimal(30, 2), "-1.23"},
		{format.FixedLenByteArray, decimal(4, 2), "ff85", decimal(30, 4), "-1.2300"},
		{format.FixedLenByteArray, decimal(4, 2), "ff85", decimal(4, 1), refused},
		{format.ByteArray, decimal(12, 2), "85", decimal(12, 2), "-1.23"},
		{format.FixedLenByteArray, decimal(9, 0), "ffffffffffffffffffffffffffffff85", decimal(9, 0), "-123"},
		{format.FixedLenByteArray, decimal(9, 0), "00000000000000000000000080000000", decimal(9, 0), refused},
		{format.Int32, schema.Type{Kind: schema.Date}, "ffffffff", instant(schema.Micros), "1969-12-31 00:00:00"},
		{format.Int32, schema.Type{Kind: schema.Date}, "ffffff00", instant(schema.Nanos), refused},
		{format.Int64, instant(schema.Millis), "ffffffffffffffff", instant(schema.Micros), "1969-12-31 23:59:59.999"},
		{format.Int64, instant(schema.Nanos), "e803000000000000", instant(schema.Micros), "1970-01-01 00:00:00.000001"},
		{format.Int64, instant(schema.Nanos), "e903000000000000", instant(schema.Micros), refused},
		{format.ByteArray, schema.Type{Kind: schema.String}, "31", integer(32, false), refused},
	} {
		stored, _ := hex.DecodeString(c.stored)
		src := column.Values{Width: len(stored) * column.Is(c.physical != format.ByteArray)}
		dst := column.Values{Width: c.to.Width()}
		src.Append(stored)
		got := refused
		convert, err := newConverter(&storedColumn{logical: c.from, physical: c.physical, width: src.Width}, &c.to)
		if err == nil && convert(&dst, &src) == nil {
			value, _ := c.to.Decode(dst.At(0))
			got = c.to.Format(value)
		}
		if got != c.want {
			t.Errorf("%s %s as %s is %s, want %s", c.from.Describe(), c.stored, c.to.Describe(), got, c.want)
		}
	}
}
