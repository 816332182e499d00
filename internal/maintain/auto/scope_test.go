package auto

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/units"
)

func TestAPatternMatchesWholeNamesFoldersAndNamespaces(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		matches       bool
	}{
		{"tmp_*", "s3://lake/db/tmp_1", true},
		{"tmp", "/tmp/lake/sales", false},
		{"sales", "/lake/sales_2", false},
		{"db/*", "/lake/db/sales", true},
		{"raw/", "/lake/raw/a/b", true},
		{"s3://lake/raw", "s3://lake/raw", true},
		{"s3a://lake/raw/", "s3://lake/raw/a/b", true},
		{"s3://lake/raw", "s3a://lake/raw/a", true},
		{"s3://lake/raw", "s3://lake/raw_2", false},
		{"s3://lake/*/audit", "s3://lake/eu/audit", true},
		{"file:///lake/a[1]", "/lake/a[1]", true},
		{"prod.staging", "prod.staging.t", true},
		{"prod.staging.*", "prod.staging.t", true},
		{"prod.staging", "prod.staging_2.t", false},
		{"tmp_*", "prod.db.tmp_1", true},
		{"db.sales", "prod.db.sales", true},
	} {
		s, err := newScope(&Settings{Exclude: []string{c.pattern}})
		if err != nil {
			t.Fatal(err)
		}
		if _, skipReason := s.admit(c.name); (skipReason != "") != c.matches {
			t.Errorf("%s against %s: %q", c.pattern, c.name, skipReason)
		}
	}
}

func TestATableIsExcludedUnderAnyOfItsNames(t *testing.T) {
	dir := t.TempDir()
	actual := filepath.Join(dir, "actual")
	link := filepath.Join(dir, "link")
	if err := errors.Join(os.Mkdir(actual, 0o700), os.Symlink(actual, link)); err != nil {
		t.Fatal(err)
	}
	for _, names := range [][2]string{{actual, link}, {link, actual}} {
		s, _ := newScope(&Settings{Exclude: names[:1]})
		if _, skipReason := s.admit(names[1] + "/t"); skipReason == "" {
			t.Errorf("%s does not exclude %s/t", names[0], names[1])
		}
	}
}

func TestLaterRulesWinAndSkipsAddUp(t *testing.T) {
	s, err := newScope(&Settings{
		Rule: Rule{MaxSmallFiles: new(10), Skip: []Action{Vacuum}},
		Rules: []TableRule{
			{"*", Rule{MaxSmallFiles: new(20)}},
			{"b", Rule{MaxSmallFiles: new(30), Skip: []Action{Analyze}}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	b, _ := s.admit("/lake/b")
	a, _ := s.admit("/lake/a")
	if a.maxSmall != 20 || a.skips(Analyze) || b.maxSmall != 30 || !b.skips(Analyze) || !b.skips(Vacuum) {
		t.Errorf("%+v and %+v", a, b)
	}
}

func TestABudgetIsASizeATimeOrBoth(t *testing.T) {
	for text, want := range map[string]Budget{
		"20GB": {Bytes: 20 * units.GB}, "10m": {Time: 10 * time.Minute}, "1 hour, 1.5 GiB": {1536 * units.MB, time.Hour},
		"": {}, "500": {}, "500M": {}, "0s": {}, "1GB,2GB": {}, "1m,2m": {}, "lots": {},
	} {
		var got Budget
		if err := got.Set(text); (err != nil) != (want == Budget{}) || err == nil && got != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}
