package scalar

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// convert spells the value that a cell becomes, or gives the error.
func convert(p Parser, t schema.Type, text string) (string, error) {
	encoded, err := ConverterFor(&t)(&p, []byte{}, &t, &record.Token{Kind: record.Cell, Text: []byte(text)})
	if err != nil || encoded == nil {
		return "null", err
	}
	value, err := t.Decode(encoded)
	return t.Format(value), err
}

func TestConversions(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	parsers := map[string]Parser{
		"":       {Separator: ',', Evidence: Surveyed},
		";":      {Separator: ';', Evidence: Surveyed},
		"commas": {Separator: ';', Evidence: Surveyed | decimalComma},
		"days":   {Evidence: Surveyed | dayFirst},
		"mixed":  {Evidence: Surveyed | dayFirst | monthFirst},
		"mdy":    {Options: Options{DateOrder: "mdy"}},
		"berlin": {
			Options: Options{Zone: berlin},
		},
		"coerce": {Options: Options{Coerce: true}},
		"s":      {Options: Options{Epoch: 1}},
	}
	for _, c := range [][4]string{
		{"", "long", "9007199254740993", "9007199254740993"},
		{"", "long", "-9223372036854775808", "-9223372036854775808"},
		{"", "long", "9223372036854775808", "!range"},
		{"", "long", "18446744073709551617", "!range"},
		{"", "int", "2147483648", "!range"},
		{"", "long", " 1.20e1 ", "12"},
		{"", "long", "1.5", "!--coerce"},
		{"", "long", "00420", "!leading zeros"},
		{"", "long", "1e999999999", "!not a value"},
		{"", "long", "N/A", "null"},
		{"coerce", "long", "-002.5", "-3"},
		{"", "double", "9007199254740993", "!--coerce"},
		{"", "double", "200000000000036420", "!--coerce"},
		{"", "double", "1234567890123456800", "!--coerce"},
		{"", "double", "1234567890123456800.00", "!--coerce"},
		{"", "double", "1234567890123456768", "1.2345678901234568e+18"},
		{"", "double", "1.2345678901234568e18", "1.2345678901234568e+18"},
		{"", "double", "10000000000000000000000", "1e+22"},
		{"", "double", "0.10000000000000001", "0.1"},
		{"", "double", "1e-400", "!--coerce"},
		{"", "double", "−1,234.5", "-1234.5"},
		{"", "double", "(1,234.50)", "-1234.5"},
		{"", "double", "17.75-", "-17.75"},
		{"", "double", "-inf", "-Infinity"},
		{"", "float", "16777217", "!--coerce"},
		{"", "float", "123456790", "!--coerce"},
		{"", "double", "1.234", "1.234"},
		{"", "double", "1,234", "!--decimal"},
		{"", "double", "12,5", "!--decimal"},
		{";", "double", "1\u00a0234,5", "1234.5"},
		{";", "double", "1.234", "!--decimal"},
		{";", "double", "0.234", "0.234"},
		{"commas", "double", "1.234", "1234"},
		{"commas", "double", "1,234", "1.234"},
		{"", "decimal(38,0)", "-123456789012345678901234567890", "-123456789012345678901234567890"},
		{"", "decimal(20,2)", "-1.5", "-1.50"},
		{"", "decimal(4,2)", "100", "!range"},
		{"", "decimal(4,2)", "1.005", "!--coerce"},
		{"", "boolean", "TRUE", "true"},
		{"", "binary", "aGk=", "hi"},
		{"", "date", "31.01.2024", "2024-01-31"},
		{"", "date", "1/31/2024", "2024-01-31"},
		{"", "date", "Wed, 31st January 2024", "2024-01-31"},
		{"", "date", "Jan 31, 2024", "2024-01-31"},
		{"", "date", "20240131", "2024-01-31"},
		{"", "date", "2023-02-29", "!not a value"},
		{"", "date", "2024-01-31 10:00", "!--coerce"},
		{"", "date", "01/02/2024", "!--date-order"},
		{"mixed", "date", "01/02/2024", "!--date-order"},
		{"days", "date", "01/02/2024", "2024-02-01"},
		{"mdy", "date", "01/02/03", "2003-01-02"},
		{"", "date", "45322", "!spreadsheet"},
		{"", "timestamp", "2024-01-31T10:00:00.5+05:30", "2024-01-31T04:30:00.5Z"},
		{"", "timestamp", "31 Jan 2024 12:05 AM GMT", "2024-01-31T00:05:00Z"},
		{"", "timestamp", "1969-12-31 23:59:59.999999-0100", "1970-01-01T00:59:59.999999Z"},
		{"", "timestamp", "2024-01-31T10:00:00.1234567Z", "!--coerce"},
		{"", "timestamp", "2024-01-31 10:00", "!--timezone"},
		{"", "timestamp_ntz", "2024-01-31T10:00Z", "!--timezone"},
		{"berlin", "timestamp", "2024-03-31 03:00", "2024-03-31T01:00:00Z"},
		{"berlin", "timestamp", "2024-03-31 02:30", "!change of the clocks"},
		{"berlin", "timestamp", "2024-10-27 02:30", "!change of the clocks"},
		{"berlin", "timestamp_ntz", "2024-07-01T10:00Z", "2024-07-01 12:00:00"},
		{"s", "timestamp", "-0.25", "1969-12-31T23:59:59.75Z"},
		{"s", "timestamp", "1706695200000", "!range"},
	} {
		kind, _ := ParseType(c[1])
		got, err := convert(parsers[c[0]], kind, c[2])
		if cause, fails := strings.CutPrefix(c[3],
			"!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), cause) ||
			!fails && got != c[3] {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func guess(cells ...string) schema.Type {
	var all Guess
	for _, cell := range cells {
		var one Guess
		one.Observe(new(Parser), &record.Token{Kind: record.Cell, Text: []byte(cell)})
		all.Merge(&one)
	}
	return all.Type(new(Options))
}

func TestInference(t *testing.T) {
	for cells, want := range map[string]string{
		"1|N/A|-2": "long", "1|2.5|NaN": "double", "420|00420": "string", "+4915112345": "string", "12e45": "string",
		"0.5|9007199254740993": "decimal(38,1)", "123456789012345678901234567890": "decimal(38,0)", strings.Repeat("9", 39): "string",
		"0.0|200000000000036420": "decimal(38,1)", "0.5|1234567890123456800": "decimal(38,1)", "0.5|1.2345678901234568e18": "double",
		"192.168.100.200": "string", "1,234|1,234,567": "long", "1,234|2,5": "double", "True|false": "boolean", "true|1": "string",
		"2024-01-31|31 Jan 2024": "date", "1.2.24": "string", "(555)": "string", "1|(2.50)": "double", "2024-01-31|2024-01-31 10:00": "timestamp_ntz",
		"2024-01-31T10:00+02:00": "timestamp", "2024-01-31T10:00Z|2024-01-31T10:00": "string", "2024-01-31T10:00:00.123456789Z": "string",
	} {
		got := guess(strings.Split(cells, "|")...)
		if wanted, _ := ParseType(want); got.Describe() != wanted.Describe() {
			t.Errorf("%s: got %s, want %s", cells, got.Describe(), want)
		}
	}
}

func TestAnInferredTypeKeepsEveryDigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`-?([0-9]{1,24}|[1-9][0-9]{14,16}0{1,4})(\.[0-9]{1,20})?`), 1, 3).
			Draw(t, "cells")
		kind := guess(cells...)
		for _, cell := range cells {
			got, err := convert(Parser{}, kind, cell)
			want, _ := new(big.Rat).SetString(cell)
			if _, fraction, _ := strings.Cut(strings.TrimRight(cell, "0"), "."); kind.Kind == schema.Float {
				// A double keeps a numeral if it prints as that to as many places, or a fraction at its shortest.
				value, _ := strconv.ParseFloat(got, 64)
				if short, _ := new(big.Rat).SetString(got); want.IsInt() || short.Cmp(want) != 0 {
					got = strconv.FormatFloat(value, 'f', len(fraction), 64)
				}
			}
			if kept, ok := new(big.Rat).SetString(got); err != nil || !ok || kept.Cmp(want) != 0 ||
				kind.Kind == schema.String && got != cell {
				t.Fatalf("%s as %s is %s, %v", cell, kind.Describe(), got, err)
			}
		}
	})
}

func TestEveryPrintedDoubleAndInstantReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "number")
		text := strconv.FormatFloat(number, 'g', rapid.SampledFrom([]int{-1, 17}).Draw(t, "digits"), 64)
		if got, err := convert(Parser{}, schema.SparkTypes["double"], text); err != nil ||
			got != strconv.FormatFloat(number, 'g', -1, 64) {
			t.Fatalf("%s is %s, %v", text, got, err)
		}
		instant := time.UnixMicro(rapid.Int64Range(-6e16, 25e16).Draw(t, "instant"))
		text = instant.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone"))).Format(time.RFC3339Nano)
		if got, err := convert(Parser{}, schema.SparkTypes["timestamp"], text); err != nil ||
			got != instant.UTC().Format(time.RFC3339Nano) {
			t.Fatalf("%s is %s, %v", text, got, err)
		}
	})
}

// Whatever a cell holds, the type inferred for it takes it or asks for an option, and no type panics.
func FuzzACellFitsItsOwnType(f *testing.F) {
	for _, seed := range []string{"1.234,5", "-1e-7", "31-Jan-2024 1:02:03,5 pm +01", "01/02/03", "1'000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		p := Parser{Separator: ';', Evidence: Surveyed}
		if _, err := convert(p, guess(cell), cell); err != nil &&
			err.(*record.Fault).Scope != record.Undecided { //nolint:errorlint // Its errors are faults.
			t.Fatal(err)
		}
		p.Epoch = 1
		p.Coerce = true
		for _, kind := range schema.SparkTypes {
			_, _ = convert(p, kind, cell)
		}
	})
}
