package shred

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/schema"
)

func testTarget(random *rand.Rand) *Target {
	integer := schema.Type{Kind: schema.Int, Bits: 64}
	text := schema.Type{Kind: schema.String}
	point := schema.Type{Kind: schema.Struct}
	point.Fields = []schema.Field{{Name: "x", Type: integer}, {Name: "y", Type: text}}
	points := schema.Type{Kind: schema.List, Fields: []schema.Field{{Name: "element", Type: point}}}
	return &Target{
		Drop: []string{"junk"},
		Fields: []schema.Field{
			{Name: "id", Type: integer, Required: random.IntN(2) == 0},
			{Name: "name", Type: text},
			{Name: "price", Type: schema.Type{Kind: schema.Float, Bits: 64}},
			{Name: "ok", Type: schema.Type{Kind: schema.Boolean}},
			{Name: "day", Type: schema.Type{Kind: schema.Date}},
			{Name: "points", Type: points},
			{Name: "region", Type: text},
		},
	}
}

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// damage changes, drops or adds a character in some lines.
func damage(random *rand.Rand, line string) string {
	if random.IntN(12) > 0 {
		return line
	}
	at := random.IntN(len(line))
	stray := oneOf(random, "", " ", ",", `"`, "0", "e", "}", "]", "{", "\t", "\n", "\xff")
	return line[:at] + stray + line[at+random.IntN(2):]
}

func randomCSV(random *rand.Rand) string {
	separator := oneOf(random, ",", ",", ";", "\t")
	newline := oneOf(random, "\n", "\r\n", "\r")
	quote := oneOf(random, `""`, `\"`)
	header := strings.Join([]string{"id", "Name", "price", "junk", "ok", "day", "points"}, separator)
	lines := []string{header}
	for range 200 {
		line := strings.Join([]string{
			oneOf(random, "1", "-20", "123456789012", `"7"`, "0", "1", "2", "3", "4", "5", "", "N/A"),
			oneOf(random, "", `""`, "a", "é", ` "x"`, `5" nail`, strings.Repeat("long ", 20), `"a`+separator+`b"`,
				`"say `+quote+`hi`+quote+` now"`, `"`+strings.Repeat("two"+newline, 20)+`"`),
			oneOf(random, "", "1.5", "-0.25", "1e3", "0.1234567890123456", "NaN"),
			oneOf(random, "", "x"),
			oneOf(random, "", "true", "False", "y"),
			oneOf(random, "", "2024-02-29", "2024/3/1"),
			oneOf(random, "", "[]", "[{}]"),
		}, separator)
		if random.IntN(30) == 0 {
			line = oneOf(random, header, " ", strings.Repeat(separator, 6), "Total"+strings.Repeat(separator, 6))
		}
		lines = append(lines, damage(random, line))
	}
	total := newline + "Total" + strings.Repeat(separator, 6) + newline
	return strings.Join(lines, newline) + oneOf(random, "", newline, total)
}

func randomJSON(random *rand.Rand) string {
	between := oneOf(random, "\n", "\n", "\r\n", ",\n")
	comma := oneOf(random, ",", ", ")
	var records []string
	for range 200 {
		var members []string
		for _, member := range []string{
			`"id":` + oneOf(random, "1", "-20", " 3", "123456789012", `"7"`, "0", "1e2", "null"),
			oneOf(random, `"name":`, `"name":`, `"N\u0061me" : `) +
				oneOf(random, `""`, `"é"`, `"a\nb"`, "1", "[1]", "null"),
			`"price":` + oneOf(random, "1.5", "-0.25", "1.5E+3", "0.1234567890123456", "NaN", "2"),
			`"junk":` + oneOf(random, "1", `{"a":[]}`),
			`"ok":` + oneOf(random, "true", "false", "null", "1", `"true"`),
			`"day":` + oneOf(random, `"2024-02-29"`, `"2024/3/1"`, "null"),
			`"points":` + oneOf(random, "[]", "[ ]", "null", `[{"x":1,"y":"a"}, null ,{}]`, `[{"y":"b","x":2}]`),
		} {
			if random.IntN(8) > 0 {
				members = append(members, member)
			}
		}
		if random.IntN(30) == 0 {
			members = append(members,
				oneOf(random, `"id":1`, `"other":1`, `"junk":2`, `"region":"own"`, `"ok":True`, ""))
		}
		line := "{" + strings.Join(members, comma) + "}"
		if between != ",\n" {
			line = damage(random, line)
		}
		records = append(records, line)
	}
	if between == ",\n" {
		return "[" + strings.Join(records, between) + oneOf(random, "]", ",]", "")
	}
	return strings.Join(records, between)
}

// shredAll spells the faults and the columns that a seed's file gives, and counts the records that offers brought.
func shredAll(seed uint64, offers bool) (spelt string, offered int) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := New(testTarget(random), scalar.Options{})
	s.Survey = func() (*Survey, error) { return new(Survey), nil }
	if random.IntN(2) == 0 {
		s.StartFile([]record.Token{{Kind: record.Label, End: 1, Key: []byte("region"), Text: []byte("eu")}})
	}
	var reader interface {
		record.Reader
		record.Offerer
		Reset(record.Text)
	}
	if seed%2 == 0 {
		csv := &record.CSV{CSVOptions: record.CSVOptions{HeaderLine: 1, Totals: oneOf(random, "", "skip", "load")}}
		csv.Nulls = [][]string{nil, nil, {"a", "N/A"}}[random.IntN(3)]
		csv.Known = func(name []byte) bool { return Match(s.target.Fields, string(name), true) >= 0 }
		reader = csv
		reader.Reset(record.Text{Head: []byte(randomCSV(random))})
	} else {
		reader = new(record.JSON)
		reader.Reset(record.Text{Head: []byte(randomJSON(random))})
	}
	var b strings.Builder
	for {
		tokens, err := reader.Next()
		if err == nil {
			err = s.Add(tokens)
		}
		if err != nil {
			line, text := reader.Origin()
			fmt.Fprintf(&b, "line %d %q: %v\n", line, text, err)
			if fault, ok := errors.AsType[*record.Fault](err); !ok || tokens == nil && fault.Scope != record.OneRecord {
				break
			}
			continue
		}
		before := s.Count
		for offers && reader.Offer(math.MaxInt64, s) {
		}
		offered += s.Count - before
	}
	for _, v := range s.Vectors {
		fmt.Fprintf(&b, "%d %d %v %v %d %q\n", s.Count, v.Entries, v.Rep, v.Def, v.Values.Len(), v.Values.Plain())
	}
	return b.String(), offered
}

func TestOffersGiveTheColumnsAndFaultsOfTokens(t *testing.T) {
	var offered [2]int
	for seed := range uint64(400) {
		want, _ := shredAll(seed, false)
		got, count := shredAll(seed, true)
		if got != want {
			t.Fatalf("seed %d gives\n%s\ninstead of\n%s", seed, got, want)
		}
		offered[seed%2] += count
	}
	if min(offered[0], offered[1]) < 5000 {
		t.Errorf("offers brought only %d CSV and %d JSON records", offered[0], offered[1])
	}
}
