package causes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health/healthtest"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// compact replaces each partition's files by one.
func compact(made *healthtest.Table, size int64) *healthtest.Table {
	var files []table.File
	seen := map[*table.Partition]bool{}
	for _, file := range made.Live {
		if !seen[file.Partition] {
			seen[file.Partition] = true
			files = append(files, made.Tasks(1, size, file.Partition.Values...)...)
		}
	}
	made.Live = nil
	made.Commit(table.Commit{Operation: "OPTIMIZE", Kind: table.Compacted}, 0, files)
	return made
}

func TestOnlyAPaceThatHasLastedGetsADailyRate(t *testing.T) {
	twoBursts := repeat("delta", batchJob, 50, time.Second, 20, units.KB)
	twoBursts.Now = twoBursts.Now.Add(2 * time.Hour)
	twoBursts.Commit(batchJob, 0, twoBursts.Tasks(20, units.KB))
	stopped := repeat("delta", batchJob, 50, time.Hour, 20, units.KB)
	stopped.Now = stopped.Now.Add(10 * day)
	for name, made := range map[string]*healthtest.Table{
		"burst":     repeat("delta", batchJob, 3, 300*time.Millisecond, 200, units.KB),
		"straggler": twoBursts, "stopped": stopped,
	} {
		d := explain(t, made)
		if d.Writers[0].FilesPerDay != 0 || d.Writers[0].Stopped != (name == "stopped") {
			t.Errorf("%s: %+v", name, d.Writers[0])
		}
		for _, cause := range d.Causes {
			if slices.ContainsFunc(cause.Remedies, func(r Remedy) bool { return r.FilesPerDay != 0 }) {
				t.Errorf("%s: %+v", name, cause.Remedies)
			}
		}
	}
}

func TestJobsAreToldApartByTheirNames(t *testing.T) {
	made := healthtest.New("delta")
	for run := range 12 {
		for tasks, name := range []string{fmt.Sprintf("hourly 2026-01-05T%02d", run), "shard-1", "shard-2"} {
			tagged := batchJob
			tagged.Parameters = map[string]string{"userMetadata": name}
			made.Commit(tagged, time.Minute, made.Tasks(1+tasks, units.KB))
		}
	}
	var got []string
	for _, w := range explain(t, made).Writers {
		got = append(got, fmt.Sprint(w.Job, " ", w.Tasks))
	}
	if !slices.Equal(got, []string{"shard-2 3", "shard-1 2", "hourly * 1"}) {
		t.Errorf("got %q", got)
	}
}

func TestAWriterThatHasImprovedNeedsOnlyACompaction(t *testing.T) {
	for want, after := range map[string]struct {
		files int
		pause time.Duration
	}{
		"8 files a write until version 40, 1 since":         {1, time.Minute},
		"a write every 1m until version 41, every 1h since": {8, time.Hour},
	} {
		made := healthtest.New("delta")
		for version := range 46 {
			commit := stream
			commit.Version = fmt.Sprint(version)
			if version <= 40 {
				made.Commit(commit, time.Minute, made.Tasks(8, units.MB))
			} else {
				made.Commit(commit, after.pause, made.Tasks(after.files, 8*units.MB/int64(after.files)))
			}
		}
		d := explain(t, made)
		fixed := slices.ContainsFunc(d.Causes, func(c Cause) bool { return c.Remedies[0].Code == "desilt compact lake.db.t" })
		if len(d.Writers) != 1 || d.Writers[0].Improvement != want || !fixed {
			t.Errorf("%s: got %+v, %+v", want, d.Writers[0], d.Causes)
		}
	}
}

func TestACompactionHidesNoCauseAndTakesNoBlame(t *testing.T) {
	forgotten := compact(backfill("delta", 2, 700, units.MB), units.MB)
	forgotten.Commits = forgotten.Commits[1:]
	for name, c := range map[string]struct {
		made    *healthtest.Table
		verdict string
		kind    Kind
	}{
		"stream":    {compact(repeat("delta", stream, 100, time.Second, 1, units.KB), units.MB), Healthy, FrequentCommits},
		"thin days": {compact(backfill("delta", 2, 700, units.MB), units.MB), Explained, OverPartitioning},
		"forgotten": {forgotten, Explained, OverPartitioning},
	} {
		d := explain(t, c.made)
		if d.Verdict != c.verdict || len(d.Causes) == 0 || d.Causes[0].Kind != c.kind ||
			strings.Contains(fmt.Sprint(d.Causes), "OPTIMIZE") {
			t.Errorf("%s: %s, %+v", name, d.Verdict, d.Causes)
		}
	}
}

func TestCodeFitsTheWriter(t *testing.T) {
	for engine, foreign := range map[string][]string{
		"Apache-Spark/4.1.2": {"writeStream", "write_deltalake"},
		"delta-rs:py-1.8.0":  {"spark", "repartition"},
		"flink 1.20":         {"spark", "df"},
		"trino":              {"spark", "df", "SET"},
	} {
		for _, kind := range []table.CommitKind{table.Appended, table.Overwritten, table.Merged} {
			d := explain(t, repeat("delta", table.Commit{Kind: kind, Engine: engine}, 90, time.Minute, 30, units.MB))
			for _, cause := range d.Causes {
				for _, r := range cause.Remedies {
					appends := strings.Contains(r.Code, "append") || r.Name == "ingest"
					if slices.ContainsFunc(foreign, func(word string) bool { return strings.Contains(r.Code, word) }) ||
						appends && kind != table.Appended {
						t.Errorf("%s, %s: %s", engine, kind, r.Code)
					}
				}
			}
		}
	}
}

func TestOnlyAPlainUpsertIsRewritten(t *testing.T) {
	fields := []schema.Field{{Name: "id"}, {Name: "sale day"}}
	const update = `[{"actionType":"update"}]`
	for _, c := range []struct {
		condition, matched string
		want               []string
	}{
		{`["((id#7L = id#9L) AND (sale day#1 = sale day#2))"]`, update, []string{"id", "sale day"}},
		{`t.id = s.id`, update, []string{"id"}},
		{`t.id = s.id OR t.id = s.id`, update, nil},
		{`t.id = s.id AND t.id > 5`, update, nil},
		{`t.id = s.key`, update, nil},
		{`t.id = s.id`, `[{"actionType":"delete"}]`, nil},
		{`t.id = s.id`, `[{"predicate":"s.v > t.v","actionType":"update"}]`, nil},
	} {
		parameters := map[string]string{
			"predicate": c.condition, "matchedPredicates": c.matched, "notMatchedPredicates": `[{"actionType":"insert"}]`,
		}
		if got := upsertKeys(parameters, fields); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.condition, got)
		}
	}
}
