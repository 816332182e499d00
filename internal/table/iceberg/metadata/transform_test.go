package metadata

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/schema"
)

// The hashes are the test values of the Iceberg specification.
func TestTransforms(t *testing.T) {
	const hash = "bucket[2147483647]"
	for _, c := range []struct {
		transform, kind, value string
		want                   schema.Value
	}{
		{hash, "int", `34`, int64(2017239379)},
		{hash, "decimal(4, 2)", `"14.20"`, int64(-500754589 & math.MaxInt32)},
		{hash, "date", `"2017-11-16"`, int64(-653330422 & math.MaxInt32)},
		{hash, "time", `"22:31:08"`, int64(-662762989 & math.MaxInt32)},
		{hash, "timestamptz", `"2017-11-16T14:31:08.000001-08:00"`, int64(-1207196810 & math.MaxInt32)},
		{hash, "timestamp_ns", `"2017-11-16T22:31:08.000001001"`, int64(-1207196810 & math.MaxInt32)},
		{hash, "string", `"iceberg"`, int64(1210000089)},
		{hash, "uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, int64(1488055340)},
		{hash, "fixed[4]", `"00010203"`, int64(-188683207 & math.MaxInt32)},
		{"truncate[10]", "long", `-1`, int64(-10)},
		{"truncate[50]", "decimal(4,2)", `"-10.65"`, big.NewInt(-1100)},
		{"truncate[2]", "string", `"äöü"`, "äö"},
		{"truncate[1]", "binary", `"c3a4"`, "\xc3"},
		{"year", "date", `"1969-12-31"`, int64(-1)},
		{"month", "timestamp", `"1971-02-01T00:00:00"`, int64(13)},
		{"day", "timestamp", `"1969-12-31T23:59:59.999999"`, int64(-1)},
		{"hour", "timestamptz_ns", `"1969-12-31T22:59:59.5+00:00"`, int64(-2)},
	} {
		source, _ := parseType(Type{Name: c.kind})
		value, err := ParseDefault(&source, []byte(c.value))
		parsed, known := parseTransform(c.transform, &source)
		if err != nil || !known {
			t.Fatal(c, err, known)
		}
		if got := parsed.apply(value); schema.Compare(got, c.want) != 0 {
			t.Errorf("%s of %s %s = %v, want %v", c.transform, c.kind, c.value, got, c.want)
		}
	}
}

func TestDecimalBoundsAreShortestAndRoundTrip(t *testing.T) {
	decimal := schema.Type{Kind: schema.Decimal, Precision: 38}
	rapid.Check(t, func(t *rapid.T) {
		n := new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "n")), rapid.UintRange(0, 60).Draw(t, "shift"))
		bound := EncodeBound(&decimal, n)
		if schema.Compare(DecodeBound(&decimal, bound), n) != 0 ||
			len(bound) > 1 && schema.BigEndianDecimal(bound[1:]).Cmp(n) == 0 {
			t.Fatalf("%v became %x", n, bound)
		}
	})
}

func TestBoundsFromBeforeAPromotionKeepTheirValue(t *testing.T) {
	for kind, want := range map[string]schema.Value{"long": int64(-2), "timestamp": int64(-2 * secondsPerDay * 1e6)} {
		if got := DecodeBound(new(plainTypes[kind]), []byte{0xfe, 0xff, 0xff, 0xff}); got != want {
			t.Errorf("%s: %v", kind, got)
		}
	}
}
