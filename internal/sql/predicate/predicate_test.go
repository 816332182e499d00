package predicate

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

var (
	now       = time.Date(2024, 3, 31, 15, 0, 0, 0, time.UTC)
	dateType  = schema.Type{Kind: schema.Date}
	intType   = schema.Type{Kind: schema.Int, Bits: 64}
	textType  = schema.Type{Kind: schema.String}
	stampType = schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, UTC: true}
)

func identity(name string, t schema.Type) table.PartitionColumn {
	return table.PartitionColumn{
		Field: schema.Field{Name: name, Type: t}, Source: []string{name}, Transform: "identity",
	}
}

func transformed(source, transform string, t schema.Type, apply func(int64) int64) table.PartitionColumn {
	return table.PartitionColumn{
		Field: schema.Field{Name: source + "_" + transform, Type: t}, Source: []string{source}, Transform: transform,
		Apply: func(v schema.Value) schema.Value { return apply(v.(int64)) },
	}
}

type lake struct {
	info       table.Info
	partitions []*table.Partition
}

// newLake makes one partition of each row of values, where "-" is null and an empty row has no columns.
func newLake(columns []table.PartitionColumn, rows ...string) *lake {
	l := &lake{info: table.Info{
		Location: "/t", PartitionColumns: columns,
		Schema: []schema.Field{{Name: "ts", Type: stampType}, {Name: "id", Type: intType}},
	}}
	for _, row := range rows {
		p := &table.Partition{}
		for i, spelled := range strings.Fields(row) {
			var value schema.Value
			if spelled != "-" {
				value, _ = columns[i].Parse(spelled)
			}
			p.Columns = columns
			p.Values = append(p.Values, value)
		}
		l.partitions = append(l.partitions, p)
	}
	return l
}

func (l *lake) selected(where string) (string, error) {
	keep, err := Compile(where, &l.info, now)
	positions := ""
	for i, p := range l.partitions {
		if err == nil && (keep == nil || keep(p)) {
			positions += fmt.Sprint(i)
		}
	}
	return positions, err
}

func (l *lake) expect(t *testing.T, cases map[string]string) {
	for where, want := range cases {
		if got, err := l.selected(where); got != want || err != nil {
			t.Errorf("%s selects %q (%v), want %q", where, got, err, want)
		}
	}
}

var plain = newLake(
	[]table.PartitionColumn{
		identity("date", dateType),
		identity("n", intType),
		identity("the region", textType),
		identity("flag", schema.Type{Kind: schema.Boolean}),
	},
	"2024-02-29 9 o'hare true", "2024-03-30 10 09 false", "2024-03-31 9007199254740993 2024-03-31 true", "- - - -",
)

var hidden = newLake(
	[]table.PartitionColumn{
		transformed("ts", "day", dateType, func(micros int64) int64 { return micros / 86400e6 }),
		transformed("id", "bucket", intType, func(id int64) int64 { return id % 2 }),
	},
	"2024-03-29 0", "2024-03-30 1", "2024-03-31 0", "- -", "",
)

var plainCases = map[string]string{
	"":                                    "0123",
	"1 = 1":                               "0123",
	"n > 9":                               "12",
	"n > '9'":                             "12",
	"9.5 > N":                             "0",
	"n = 9007199254740992":                "",
	"n >= -1":                             "012",
	"n = 11 - 1":                          "1",
	"n != 9":                              "12",
	"NOT n = 9":                           "12",
	"not not (n = 9)":                     "0",
	"n IS NULL":                           "3",
	"n is not null":                       "012",
	"n IN (9, 10)":                        "01",
	"n NOT IN (9)":                        "12",
	"n NOT IN (9, NULL)":                  "",
	"n = NULL":                            "",
	"NOT n <=> 9":                         "123",
	"n BETWEEN 9 AND 10 AND flag":         "0",
	"n NOT BETWEEN 9 AND 10":              "2",
	"n = 10 OR n = 9 AND NOT flag":        "1",
	"(n = 10 OR n = 9) AND flag = true":   "0",
	"NOT (n = 9 AND false)":               "0123",
	"n = 9 OR true":                       "0123",
	"flag IS NOT TRUE":                    "13",
	"date = '2024-3-30'":                  "1",
	"date = DATE '2024-03-30'":            "1",
	"date IN ('2024-03-30')":              "1",
	"date = current_date":                 "2",
	"date >= date_sub(current_date(), 1)": "12",
	"date = date_add('2024-02-28', 1)":    "0",
	"date = current_date() - 1":           "1",
	"date = current_date() - INTERVAL 1 MONTH":       "0",
	"date >= current_timestamp() - INTERVAL '1' DAY": "2",
	"date > now() - interval '2 days' and flag":      "2",
	"date = CAST('2024-03-30 10:00' AS date)":        "1",
	"date = '2024-03-30'::date":                      "1",
	"month(date) = 2 -- February":                    "0",
	"`the region` = 'o''hare'":                       "0",
	"`the region` = \"o'hare\"":                      "0",
	"`the region` = 'o\\'hare'":                      "0",
	"`the region` = 9":                               "1",
	"`the region` = date":                            "2",
	"`the region` >= current_date()":                 "2",
	"`the region` < '1'":                             "1",
	"`the region` LIKE '2024-0_-%'":                  "2",
	"`the region` NOT LIKE '%.%'":                    "012",
	"`the region` IS NULL":                           "3",
}

func TestTypedThreeValuedLogic(t *testing.T) { plain.expect(t, plainCases) }

func TestHiddenPartitionsThatMayMatch(t *testing.T) {
	hidden.expect(t, map[string]string{
		"ts >= '2024-03-30'": "124", "ts < '2024-03-30'": "04", "ts <= '2024-03-30'": "014",
		"NOT ts >= '2024-03-30'":            "04",
		"ts > '2024-03-29 23:59:59.999999'": "124", "'2024-03-30 12:00' > ts": "014", "ts != '2024-03-30'": "0124",
		"ts >= current_date()": "24", "ts IS NULL": "34", "ts IS NOT NULL": "0124", "ts_day = '2024-03-30'": "14",
		"id = 7": "14", "id IN (2, 4)": "024", "id > 7": "0124", "id = 2 AND ts < '2024-03-31'": "04",
	})
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	for where, want := range map[string]string{
		"id = 1":                  "the partition columns are date, n, the region, flag",
		"date = '31/03/2024'":     "'31/03/2024' is not a date",
		"date = 2024-03-31":       "is not a date or time like '2024-01-31'",
		"n = 'nine'":              "'nine' is not a number",
		"\"date\" = '2024-03-31'": "backticks",
		"n":                       "not a condition",
		"n = 1 AND":               "syntax error",
		"n = 1; DROP":             `syntax error at "; DROP"`,
		"n = 'open":               `syntax error at "'open"`,
		"upper(n) = 1":            "no function upper",
		strings.Repeat("(", 9999): "limit of 64",
		strings.Repeat("n", 2e6):  "limit of 1 MB",
	} {
		if _, err := plain.selected(where); !errors.Is(err, failure.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", where, err, want)
		}
	}
}

func TestDeepFaultsFailQuickly(t *testing.T) {
	for _, open := range []string{"(", "date(", "cast(", "n in (", "not (n = 1 and "} {
		if _, err := plain.selected(strings.Repeat(open, 60) + "="); err == nil {
			t.Errorf("%s was accepted", open)
		}
	}
}

func FuzzConditionAndItsNegationAreDisjoint(f *testing.F) {
	for where := range plainCases {
		f.Add(where)
	}
	f.Add("ts > now() - interval 1 hour or id in (1, null)")
	f.Fuzz(func(t *testing.T, where string) {
		_, _ = hidden.selected(where)
		kept, err := plain.selected(where)
		others, negationErr := plain.selected("NOT (" + where + "\n)")
		if err == nil && negationErr == nil && strings.ContainsAny(kept, others) {
			t.Errorf("%s selects %s, and its negation %s", where, kept, others)
		}
	})
}
