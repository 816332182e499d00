package statement

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
)

func isProd(name string) bool { return name == "prod" }

func TestAScriptIsCutOnlyAtSemicolonsOutsideQuotesAndComments(t *testing.T) {
	text := "\uFEFF-- it's nightly; really\r\nOPTIMIZE a WHERE s = ';' /* ; */;;\r\n\r\n" +
		"SET spark.key = s3://x;\nVACUUM `b;c` -- the end;"
	steps, err := ParseScript(text, now, isProd)
	var got []string
	for _, step := range steps {
		got = append(got, fmt.Sprintf("%d: %s", step.Line, step.Text))
	}
	want := []string{"2: OPTIMIZE a WHERE s = ';'", "4: SET spark.key", "5: VACUUM `b;c`"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUseCompletesNamesAndNeverPaths(t *testing.T) {
	for text, want := range map[string]string{
		"USE silver; VACUUM t":                                "silver.t",
		"USE silver; VACUUM gold.t":                           "gold.t",
		"USE prod; VACUUM gold.t":                             "prod.gold.t",
		"USE prod; USE silver; ANALYZE TABLE t":               "prod.silver.t",
		"USE CATALOG main; USE SCHEMA prod; OPTIMIZE t":       "main.prod.t",
		"USE main.silver; DESCRIBE DETAIL a.b.c":              "a.b.c",
		"USE main.silver; USE prod; DESCRIBE HISTORY t":       "prod.default.t",
		"SET CATALOG dev; VACUUM gold.t":                      "dev.gold.t",
		"SET catalog = dev; VACUUM gold.t":                    "gold.t",
		"USE silver; VACUUM 't'":                              "t",
		"USE silver; VACUUM delta.`t`":                        "t",
		"USE prod; CALL system.rewrite_manifests('db.t')":     "prod.db.t",
		"USE prod; CALL dev.system.rewrite_manifests('db.t')": "dev.db.t",
		"VACUUM prod.`a.b`.t":                                 "prod.`a.b`.t",
	} {
		steps, err := ParseScript(text, now, isProd)
		if err != nil || steps[len(steps)-1].Table != want {
			t.Errorf("%s: got %+v, %v", text, steps, err)
		}
	}
}

func TestAMistakeInAScriptNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"VACUUM t;\n\nDROP TABLE t":                    "line 3: cannot read",
		"VACUUM t;\nVACUUM 't; VACUUM t":               "line 2: cannot read",
		"SET a=s3://b/*/c;\nVACUUM t":                  "never closed",
		"VACUUM t;\nSET a=it's; VACUUM u":              "line 2: a quote",
		"SET spark.sql.defaultCatalog=dev; VACUUM a.t": "line 1: spark.sql.defaultCatalog",
		"-- nothing;": "there is no statement",
	} {
		_, err := ParseScript(text, now, isProd)
		if !errors.Is(err, failure.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAScriptMaySetNoTimeZoneButUTC(t *testing.T) {
	for setting, allowed := range map[string]bool{
		"TIME ZONE 'UTC'":                           true,
		"time zone \"Etc/UTC\"":                     true,
		"TIME ZONE '+00:00'":                        true,
		"TIME ZONE INTERVAL 0 HOURS":                true,
		"spark.sql.session.timeZone = GMT":          true,
		"spark.sql.session.timeZone":                true,
		"TIME ZONE 'Europe/Berlin'":                 false,
		"TIME\nZONE LOCAL":                          false,
		"TIME ZONE 'GMT+1'":                         false,
		"TIME ZONE '+00:30'":                        false,
		"TIME ZONE INTERVAL 0 HOURS 30 MINUTES":     false,
		"timezone = -08:00":                         false,
		"`spark.sql.session.timeZone`=`Asia/Tokyo`": false,
	} {
		_, err := ParseScript("SET "+setting+"; VACUUM t", now, isProd)
		refused := errors.Is(err, failure.ErrUsage) && strings.Contains(err.Error(), "can only be UTC")
		if allowed && err != nil || !allowed && !refused {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
