package causes

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/health/healthtest"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

var (
	batchJob = table.Commit{Operation: "WRITE", Kind: table.Appended, Engine: "Apache-Spark/4.1.2"}
	stream   = table.Commit{Operation: "STREAMING UPDATE", Kind: table.Streamed, Writer: "query-1"}
	merge    = table.Commit{Operation: "MERGE", Kind: table.Merged, Engine: "Apache-Spark/4.1.2"}
)

func explain(t *testing.T, made *healthtest.Table) *Diagnosis {
	census, _ := health.Take(t.Context(), made, health.Request{Now: made.Now})
	report := census.Assess(
		health.Facts{
			Name:       "lake.db.t",
			Thresholds: health.DefaultThresholds(),
			Spark:      sparkmodel.Defaults(),
			Target:     plan.Target{Size: 256 * units.MB},
		},
	)
	made.Meta.Location = "/t"
	history, _ := made.History(t.Context(), 1000)
	d, err := Explain(t.Context(),
		Input{
			Snapshot: made, Health: report, History: history, Truncated: len(history) == 1000,
			Now: made.Now, Offer: Offer{Table: "lake.db.t"},
		})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func date(n int) string { return healthtest.Start.AddDate(0, 0, n).Format(time.DateOnly) }

func repeat(
	format string, like table.Commit, writes int, every time.Duration, tasks int, size int64,
) *healthtest.Table {
	made := healthtest.New(format)
	for range writes {
		made.Commit(like, every, made.Tasks(tasks, size))
	}
	return made
}

func backfill(format string, tasks, dates int, size int64) *healthtest.Table {
	made := healthtest.New(format, "day")
	var files []table.File
	for n := range dates {
		files = append(files, made.Tasks(tasks, size, date(n))...)
	}
	made.Commit(batchJob, day, files)
	return made
}

func withoutHistory(made *healthtest.Table) *healthtest.Table {
	made.Commits = nil
	return made
}

func skewed() *healthtest.Table {
	made := healthtest.New("delta", "country")
	for range 5 {
		files := made.Tasks(40, 64*units.MB, "US")
		for n := range 20 {
			files = append(files, made.Tasks(40, 500*units.KB, fmt.Sprint("c", n))...)
		}
		made.Commit(batchJob, day, files)
	}
	return made
}

func byCustomer() *healthtest.Table {
	made := healthtest.New("delta", "customer", "day")
	for n := range 10 {
		var files []table.File
		for customer := range 200 {
			files = append(files, made.Tasks(2, units.MB, fmt.Sprint("c", customer), date(n))...)
		}
		made.Commit(batchJob, day, files)
	}
	return made
}

func TestFirstCauseAndItsRemedy(t *testing.T) {
	flink := table.Commit{Operation: "append", Kind: table.Streamed, Engine: "flink 1.20"}
	for name, c := range map[string]struct {
		made             *healthtest.Table
		kind             Kind
		code             string
		perWrite, perDay float64
	}{
		"short trigger": {repeat("delta", stream, 900, 10*time.Second, 2, 95*units.KB),
			FrequentCommits, `processingTime="5 minutes"`, 1, 288},
		"young stream": {repeat("delta", stream, 5, time.Second, 8, 95*units.KB), FrequentCommits, "trigger", 1, 0},
		"batch job in a loop": {repeat("delta", batchJob, 50, 5*time.Minute, 1, units.MB),
			FrequentCommits, "15 minutes", 1, 96},
		"flink": {repeat("iceberg", flink, 90, time.Minute, 2, units.MB),
			FrequentCommits, "checkpointing.interval' = '300s'", 2, 576},
		"wide stream": {repeat("delta", stream, 20, 10*time.Minute, 200, 10*units.KB),
			ShuffleFanout, "repartition(1)", 1, 144},
		"backfill":         {backfill("delta", 200, 30, 434*units.KB), ShuffleFanout, `repartition("day")`, 30, 0},
		"tiny backfill":    {backfill("delta", 4, 30, 20*units.KB), ShuffleFanout, `repartition("day")`, 30, 0},
		"large backfill":   {backfill("delta", 200, 3, 5*units.MB), ShuffleFanout, "maxRecordsPerFile", 12, 0},
		"iceberg backfill": {backfill("iceberg", 200, 30, 434*units.KB), ShuffleFanout, "distribution-mode", 30, 0},
		"backfill to a folder": {withoutHistory(backfill("parquet", 20, 30, 434*units.KB)),
			ShuffleFanout, `repartition("day")`, 30, 0},
		"a year of daily jobs": {repeat("delta", batchJob, 365, day, 200, 4*units.MB), ShuffleFanout, "repartition(3)", 3, 3},
		"thin days":            {backfill("delta", 2, 700, units.MB), OverPartitioning, `overwriteSchema=True`, 24, 0},
		"thin iceberg days": {backfill("iceberg", 1, 700, 2*units.MB),
			OverPartitioning, "--partition-by 'truncate(7, day)'", 24, 0},
		"by customer": {byCustomer(), OverPartitioning, "--partition-by day", 1, 1},
		"merges": {repeat("delta", merge, 100, time.Minute, 4, 50*units.KB),
			SmallMerges, "own statement", 1, 96},
		"single rows": {repeat("delta", batchJob, 100, time.Minute, 2, 900),
			TrickleInserts, "repartition(1)", 1, 96},
		"a crumb a day": {repeat("delta", batchJob, 100, day, 1, units.MB), TrickleInserts, "168 hours", 1, 1.0 / 7},
		"landing zone": {withoutHistory(repeat("parquet", batchJob, 100, time.Minute, 1, 900)),
			LandingZone, "desilt ingest /t /t_table", 1, 96},
		"one hot country": {skewed(), Skew, `F.col("country") == "US"`, 30, 30},
	} {
		d := explain(t, c.made)
		if len(d.Causes) == 0 {
			t.Errorf("%s: no cause: %+v", name, d)
			continue
		}
		cause := d.Causes[0]
		remedy := d.Causes[0].Remedies[0]
		if cause.Kind != c.kind || !strings.Contains(cause.Remedy, c.code) || float64(remedy.FilesPerWrite) != c.perWrite ||
			math.Abs(remedy.FilesPerDay-c.perDay) > 1e-6 {
			t.Errorf("%s: got %s\n%s\n%s", name, cause.Kind, cause.Evidence, cause.Remedy)
		}
	}
}

func TestHealthyTablesHaveNoCause(t *testing.T) {
	tails := backfill("delta", 4, 100, 256*units.MB)
	for n := range 100 {
		tails.Commit(batchJob, day, tails.Tasks(1, units.MB, date(n)))
	}
	abandoned := compact(repeat("delta", stream, 100, time.Second, 1, units.MB), 100*units.MB)
	abandoned.Now = abandoned.Now.Add(30 * day)
	for name, made := range map[string]*healthtest.Table{
		"empty": healthtest.New("delta"), "one small file": repeat("delta", batchJob, 1, day, 1, units.KB),
		"large files": repeat("delta", stream, 500, time.Minute, 2, 100*units.MB), "one tail a partition": tails,
		"compacted, and its writer gone": abandoned,
	} {
		if d := explain(t, made); d.Verdict != Healthy || len(d.Causes) > 0 {
			t.Errorf("%s: %s, %+v", name, d.Verdict, d.Causes)
		}
	}
}

func TestFilesAreSplitAmongWriters(t *testing.T) {
	made := repeat("delta", stream, 200, 10*time.Second, 1, 100*units.KB)
	for range 100 {
		made.Commit(batchJob, time.Second, made.Tasks(1, 900))
	}
	for run := range 7 {
		nightly := batchJob
		nightly.Writer = fmt.Sprint("app-", run)
		made.Commit(nightly, day, made.Tasks(100, units.MB))
	}
	var got []string
	for _, cause := range explain(t, made).Causes {
		got = append(got, fmt.Sprintf("%s %.2f", cause.Kind, cause.Share))
	}
	if want := []string{
		"shuffle-fanout 0.70",
		"frequent-commits 0.20",
		"trickle-inserts 0.10",
	}; !slices.Equal(
		got, want,
	) {
		t.Errorf("got %v", got)
	}
}

func TestShortHistoriesAreNamed(t *testing.T) {
	for want, made := range map[string]*healthtest.Table{
		"too short to tell": backfill("delta", 20, 3, units.KB),
		"account for 50%":   repeat("delta", stream, 2000, time.Second, 1, units.KB),
		"inferred":          withoutHistory(backfill("parquet", 20, 3, units.KB)),
	} {
		if notes := strings.Join(explain(t, made).Notes, " "); !strings.Contains(notes, want) {
			t.Errorf("%q lacks %q", notes, want)
		}
	}
}

func TestAnyHistoryGivesSharesThatAddUp(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		made := healthtest.New(rapid.SampledFrom([]string{"delta", "iceberg", "parquet"}).Draw(r, "format"), "day")
		kinds := []table.Commit{batchJob, stream, merge, {Kind: table.Other}, {Kind: table.Compacted}}
		for range rapid.IntRange(0, 30).Draw(r, "commits") {
			var files []table.File
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 90), 0, 12).Draw(r, "dates") {
				files = append(
					files,
					made.Tasks(rapid.IntRange(1, 9).Draw(r, "tasks"), rapid.Int64Range(0, units.GB).Draw(r, "size"), date(n))...)
			}
			made.Commit(rapid.SampledFrom(kinds).Draw(r, "kind"),
				time.Duration(rapid.Int64Range(0, int64(30*day)).Draw(r, "pause")), files)
		}
		total := 0.0
		for _, cause := range explain(t, made).Causes {
			total += cause.Share
			for _, remedy := range cause.Remedies {
				if remedy.FilesPerWrite < 1 || math.IsNaN(remedy.FilesPerDay) || math.IsInf(remedy.FilesPerDay, 0) ||
					remedy.Code == "" {
					r.Fatalf("%+v", remedy)
				}
			}
		}
		if math.IsNaN(total) || total > 1+1e-9 {
			r.Fatalf("shares add up to %v", total)
		}
	})
}

func TestNamesStayTextInCode(t *testing.T) {
	made := healthtest.New("delta", "a`b\"\n.c")
	made.Commit(batchJob, 0, made.Tasks(50, units.KB, "x"))
	if code := explain(t, made).Causes[0].Remedies[0].Code; code != "df = df.repartition(\"`a``b\\\"\\n.c`\")" {
		t.Errorf("got %s", code)
	}
	if word := ShellWord("/t/it's $(x)"); word != `'/t/it'\''s $(x)'` {
		t.Errorf("got %s", word)
	}
}
