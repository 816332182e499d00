package statement

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

var (
	now   = time.Date(2024, 3, 31, 15, 0, 0, 0, time.UTC)
	curve = table.Order{Curve: table.ZOrder, Keys: []table.SortKey{{Path: []string{"a"}}, {Path: []string{"b", "c d"}}}}
)

var statements = map[string]Statement{
	"OPTIMIZE delta.`s3://lake/a b`;": {Table: "s3://lake/a b", Action: Optimize{}},
	"\ufeff-- nightly\r\n" +
		"optimize '/t' where day >= date_sub(current_date(), 1) and s = 'zorder;' zorder by (a, b.`c d`)": {
		Table: "/t",
		Action: Optimize{
			Where:  "day >= date_sub(current_date(), 1) and s = 'zorder;'",
			Policy: plan.Policy{Order: curve},
		},
	},
	"OPTIMIZE db.t FULL WHERE n = 1": {
		Table:  "db.t",
		Action: Optimize{Where: "n = 1", Policy: plan.Policy{Full: true}},
	},
	"OPTIMIZE t ZORDER BY a, b.`c d`": {Table: "t", Action: Optimize{Policy: plan.Policy{Order: curve}}},
	"VACUUM t":                        {Table: "t", Action: Vacuum{}},
	"VACUUM t RETAIN 0.5 HOURS DRY RUN": {
		Table: "t", DryRun: true, Action: Vacuum{Retain: new(30 * time.Minute)},
	},
	"DESC DETAIL t":                            {Table: "t", Action: Detail{}},
	"DESCRIBE HISTORY t":                       {Table: "t", Action: History{Limit: math.MaxInt32}},
	"DESCRIBE HISTORY t LIMIT 3":               {Table: "t", Action: History{Limit: 3}},
	"ANALYZE TABLE t COMPUTE DELTA STATISTICS": {Table: "t", Action: Analyze{}},
	"ALTER TABLE t SET TBLPROPERTIES (delta.targetFileSize = '1gb', 'delta.autoOptimize.autoCompact' = true)": {
		Table: "t", Action: SetProperties{"delta.targetFileSize": "1gb", "delta.autoOptimize.autoCompact": "true"},
	},
	"CALL cat.system.rewrite_data_files('db.t')": {Table: "cat.db.t", Action: Optimize{Unordered: true}},
	`CALL cat.system.rewrite_data_files(table => 'cat.db.t', strategy => 'sort', where => 'name = "x"',
		sort_order => 'zorder(a, b.` + "`c d`" + `)',
		options => map('min-input-files', '5', 'rewrite-all', 'true', 'partial-progress.enabled', 'true'))`: {
		Table:  "cat.db.t",
		Action: Optimize{Where: `name = "x"`, Policy: plan.Policy{Order: curve, MinFiles: 5, Full: true}},
	},
	"CALL cat.system.rewrite_data_files('`db`.`a.b`')": {Table: "cat.db.`a.b`", Action: Optimize{Unordered: true}},
	"CALL cat.system.rewrite_manifests('db.t', false, 1)": {
		Table:  "cat.db.t",
		Action: table.ManifestRequest{SpecID: new(1)},
	},
	"CALL cat.system.expire_snapshots('db.t', TIMESTAMP '2024-03-31 14:00:00.000', 2, " +
		"snapshot_ids => ARRAY(9007199254740993L))": {
		Table: "cat.db.t",
		Action: table.ExpiryRequest{
			Now:         now,
			OlderThan:   now.Add(-time.Hour),
			RetainLast:  2,
			SnapshotIDs: []int64{9007199254740993},
		},
	},
	"CALL cat.system.remove_orphan_files(table => 'db.t', older_than => date_sub(now(), 1) + INTERVAL 15 HOURS, " +
		"dry_run => true)": {
		Table:  "cat.db.t",
		DryRun: true,
		Action: table.OrphanRequest{Now: now, OlderThan: now.AddDate(0, 0, -1)},
	},
}

func TestStatementsBecomeRequests(t *testing.T) {
	for text, want := range statements {
		got, err := Parse(text, now)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	const rewrite = "CALL c.system.rewrite_data_files('t', options => "
	for text, want := range map[string]string{
		"DROP TABLE t":                                                   "the statements are OPTIMIZE",
		"OPTIMIZE t; VACUUM t":                                           `syntax error at "VACUUM t"`,
		"OPTIMIZE t WHERE":                                               "syntax error",
		"VACUUM t RETAIN 7":                                              "syntax error",
		"VACUUM t RETAIN 7 DRY RUN":                                      "syntax error",
		"VACUUM t DRY":                                                   "syntax error",
		"CALL c.system.migrate('t')":                                     "there are expire_snapshots",
		"CALL c.system.expire_snapshots()":                               "table is required",
		"CALL c.system.expire_snapshots('t', 5)":                         "older_than",
		"CALL c.system.remove_orphan_files('t', dryrun => true)":         "dryrun is not supported",
		"CALL c.system.remove_orphan_files('t', dry_run => yes)":         "dry_run must be",
		rewrite + "map('output-spec-id', '1'))":                          "output-spec-id is not supported",
		rewrite + "map('rewrite-all'))":                                  "a value for each key",
		"CALL c.system.rewrite_data_files(" + strings.Repeat("map(", 60): "syntax error",
	} {
		if _, err := Parse(text, now); !errors.Is(err, failure.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNullsFollowTheDirectionUnlessStated(t *testing.T) {
	order, err := ParseOrder("a, b desc, c DESC NULLS FIRST, d.e asc nulls last, zorder")
	if want := "sort(a, b DESC NULLS LAST, c DESC, d.e NULLS LAST, zorder)"; order.String() != want || err != nil {
		t.Errorf("got %s, %v", order, err)
	}
}

func FuzzStatementOrError(f *testing.F) {
	for text := range statements {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text, now); (err == nil) == (s.Action == nil) {
			t.Errorf("%q gives %v and %v", text, s, err)
		}
	})
}
