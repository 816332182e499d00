package delta

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

func measured(typ schema.Type, low, high schema.Value, path ...string) table.ColumnStats {
	return table.ColumnStats{Path: path, Type: typ, Min: typ.Encode([]byte{}, low), Max: typ.Encode([]byte{}, high)}
}

func TestBoundsEncloseTheirValuesOrAreLeftOut(t *testing.T) {
	decimal, _ := parsePrimitive("decimal(38,5)")
	number := func(n int64) schema.Value { return n }
	generators := map[string]*rapid.Generator[schema.Value]{
		"long":          rapid.Map(rapid.Int64(), number),
		"date":          rapid.Map(rapid.Int64Range(-1e6, 4e6), number),
		"timestamp":     rapid.Map(rapid.Int64Range(-1e17, 3e17), number),
		"timestamp_ntz": rapid.Map(rapid.Int64Range(-1e15, 1e15), number),
		"float":         rapid.Map(rapid.Float32(), func(x float32) schema.Value { return float64(x) }),
		"double":        rapid.OneOf(rapid.Float64(), rapid.Just(math.Inf(1))).AsAny(),
		"string":        rapid.StringOf(rapid.SampledFrom([]rune{'a', '"', 'é', utf8.MaxRune})).AsAny(),
		"decimal(38,5)": rapid.Map(rapid.StringMatching(`-?\d{1,33}\.\d{5}`),
			func(s string) schema.Value { return must(decimal.Parse(s)) }),
	}
	for name, values := range generators {
		typ, _ := parsePrimitive(name)
		kept := 0
		rapid.Check(t, func(t *rapid.T) {
			value := values.Draw(t, name)
			low, high := safeBounds(new(measured(typ, value, value)), 3)
			low = parseBound(&typ, spellBound(&typ, low))
			high = parseBound(&typ, spellBound(&typ, high))
			if low != nil && schema.Compare(low, value) > 0 || high != nil && schema.Compare(high, value) < 0 {
				t.Fatalf("%v is not within %v and %v", value, low, high)
			}
			if low != nil && high != nil {
				kept++
			}
		})
		if kept == 0 {
			t.Errorf("no %s had bounds", name)
		}
	}
}

func TestStatisticsAsWritten(t *testing.T) {
	l := newLab(
		t,
		oldProtocol,
		metaLine(
			[]string{
				"nan double",
				"zero double",
				"minus double",
				"t timestamp",
				"old date",
				"s string",
				"raw string",
				"b binary",
			},
			nil,
		),
	)
	types := schema.SparkTypes
	file := table.NewFile{Rows: 3, Columns: []table.ColumnStats{
		measured(types["double"], 1.0, 1.0, "nan"),
		measured(types["double"], 0.0, 0.0, "zero"),
		measured(types["double"], math.Copysign(0, -1), math.Copysign(0, -1), "minus"),
		measured(types["timestamp"], int64(-700), int64(700), "t"),
		measured(types["date"], int64(-719162), int64(1), "old"),
		measured(types["string"], strings.Repeat("é", 40), strings.Repeat("é", 40), "s"),
		measured(types["string"], "a", "\xff", "raw"),
		measured(types["binary"], "a", "b", "b"),
	}}
	file.Columns[0].NaNs, file.Columns[0].Nulls = 1, 1
	prefix := strings.Repeat("é", 32)
	want := `{"numRecords":3,"minValues":{"minus":-0.0,"raw":"a","s":"` + prefix + `",` +
		`"t":"1969-12-31T23:59:59.999300Z","zero":0.0},` +
		`"maxValues":{"minus":-0.0,"old":"1970-01-02","s":"` + prefix + "\U0010FFFF" + `",` +
		`"t":"1970-01-01T00:00:00.000700Z","zero":0.0},` +
		`"nullCount":{"b":0,"minus":0,"nan":1,"old":0,"raw":0,"s":0,"t":0,"zero":0}}`
	if got := must(l.open().refresh(t.Context())).newStatsWriter(table.Order{}).spell(&file, false); got != want {
		t.Fatal(got)
	}
}

func TestWhichColumnsGetStatistics(t *testing.T) {
	columns := []string{
		"p long",
		"a long",
		`{"name":"s","type":{"type":"struct","fields":[{"name":"x","type":"long"},{"name":"y","type":"long"}]}}`,
		"b,c long",
	}
	for property, want := range map[string]string{
		"delta.dataSkippingNumIndexedCols=2":       "[a][s x]",
		"delta.dataSkippingNumIndexedCols=0":       "",
		"delta.dataSkippingNumIndexedCols=-1":      "[a][s x][s y][b,c]",
		"delta.dataSkippingStatsColumns=`b,c`, S":  "[s x][s y][b,c]",
		"delta.dataSkippingStatsColumns=s.y,other": "[s y]",
	} {
		got := ""
		s := must(newLab(t, oldProtocol, metaLine(columns, []string{"p"}, property)).open().refresh(t.Context()))
		for _, c := range s.statsColumns(table.Order{}) {
			got += fmt.Sprint(c.stored)
		}
		if got != want {
			t.Errorf("%s: %s", property, got)
		}
	}
}

func TestBoundsAsRead(t *testing.T) {
	stats := `{"numRecords":2,"minValues":{"id":9007199254740993},` +
		`"maxValues":{"t":"1970-01-01T01:00:00.001+01:00"},"nullCount":{"id":1}}`
	l := newLab(t, oldProtocol, metaLine([]string{"id long", "t timestamp", "p long"}, []string{"p"}),
		addLine("a", fmt.Sprintf(`"partitionValues":{"p":"4"},"stats":%q`, stats)))
	want := []table.Range{
		{Min: int64(9007199254740993), Nulls: 1},
		{Max: int64(1999), Nulls: -1},
		{Min: int64(4), Max: int64(4)},
		{Nulls: -1},
	}
	got := filesOf(t, l.open(), table.Scan{Bounds: [][]string{{"ID"}, {"t"}, {"p"}, {"none"}}})[0].Bounds
	if !reflect.DeepEqual(
		got, want,
	) {
		t.Fatal(got)
	}
}

func TestAnalyzeKeepsAllButTheStatistics(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(), addLine("a", vectorMember(1), `"tags":{"k":"v"}`),
		addLine("b"))
	tbl := l.open()
	files, base, err := tbl.MissingStats(t.Context())
	if err != nil || len(files) != 2 {
		t.Fatal(files, err)
	}
	l.commit(removeLine("b"))
	stats := table.NewFile{
		Rows:    5,
		Columns: []table.ColumnStats{measured(schema.SparkTypes["long"], int64(1), int64(2), "id")},
	}
	if outcome := must(tbl.SetStats(t.Context(), base, files, []table.NewFile{stats, stats})); len(outcome.Lost) != 1 {
		t.Fatal(outcome)
	}
	l.expect("a")
	for _, part := range []string{
		vectorMember(1), `"tags":{"k":"v"}`, `"modificationTime":1,"dataChange":false`, `tightBounds\":false`,
	} {
		if !strings.Contains(l.read(2), part) {
			t.Fatalf("%s lacks %s", l.read(2), part)
		}
	}
	if files, _, err := tbl.MissingStats(t.Context()); err != nil || len(files) > 0 {
		t.Fatal(files, err)
	}
}
