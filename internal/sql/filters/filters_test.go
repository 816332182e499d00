package filters

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2024, 3, 10, 12, 0, 0, 0, time.UTC)

func spell(reads []Read) string {
	end := func(value *string) string {
		if value == nil {
			return ""
		}
		return *value
	}
	var lines []string
	for _, read := range reads {
		line := read.Table + ":"
		for _, condition := range read.Conditions {
			line += " " + strings.Join(condition.Column, ".")
			for _, r := range condition.Ranges {
				if r.Parameter {
					line += "[?]"
				} else {
					line += fmt.Sprintf("[%s..%s]", end(r.Low), end(r.High))
				}
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " | ")
}

func TestConditionsThatSkipAreFound(t *testing.T) {
	for query, want := range map[string]string{
		"select * from db.t where a = 5 and b between 1 and 2 limit 3":      "db.t: a[5..5] b[1..2]",
		"SELECT 1 FROM t WHERE 3 < a AND (b IN ('x', 'it''s') AND c = -1)":  "t: a[3..] b[x..x][it's..it's] c[-1..-1]",
		"select 1 from t where a = 1 or a = 2":                              "t: a[1..1][2..2]",
		"select 1 from t where a = 1 or b = 2":                              "t:",
		"select 1 from t where not a = 1 and b <> 2 and f(c) = 3 and d = e": "t:",
		"select 1 from t where a = ? and b = :id and c > ?":                 "t: a[?] b[?]",
		"select 1 from t where d >= date_sub(current_date(), 7)":            "t: d[2024-03-03 00:00:00..]",
		"select 1 from t where case when a = 1 and b = 2 then true end":     "t:",
		"select * from s x join t on x.k = t.k where x.a = 1 and t.b <= 2":  "s: a[1..1] t.b[..2] | t: x.a[1..1] b[..2]",
		"with w as (select * from t where a = 1) select extract(y from d)":  "t: a[1..1]",
		"select * from delta.`/l/t` where a = 1; delete from u where b = 2": "/l/t: a[1..1] | u: b[2..2]",
		"select * from delta_scan('/l/t') s where s.a = 1 -- b = 2":         "/l/t: a[1..1]",
		`select * from "t" where "a" = 1 union all select * from t`:         "t: a[1..1] | t:",
		"select (1 from; update t set a = 1, c = 3 where b = 2":             "t: b[2..2]",
		"select 1 from t where a like 'ab%' and b like '%x'":                "t: a[ab..ab\U0010FFFF]",
	} {
		reads, err := Find(query, now)
		if got := spell(reads); err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", query, got, err, want)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := Find(strings.Repeat("(", 1000), now)
	if err == nil || !strings.Contains(err.Error(), "nests deeper") {
		t.Errorf("got %v", err)
	}
}

func FuzzEveryConditionHasAColumnAndARange(f *testing.F) {
	f.Add("select * from a.b c join d where c.e in (1, ?) and 2 < f or g between 'a' and now() - interval 1 day;")
	f.Fuzz(func(t *testing.T, text string) {
		reads, _ := Find(text, now)
		for _, read := range reads {
			for _, condition := range read.Conditions {
				if len(condition.Column) == 0 || len(condition.Ranges) == 0 {
					t.Errorf("%q gives %v", text, condition)
				}
			}
		}
	})
}
