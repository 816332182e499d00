package delta

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// written is a name that Spark could have given a data file.
const written = "part-00000-0b8f3c2e-6a51-4d0c-9a3e-5f1d2c7b8e90-c000.snappy.parquet"

func daysAgo(days int) time.Time { return time.Now().Add(-time.Duration(days) * units.Day) }

func removedAt(days int) string {
	return fmt.Sprintf(`"deletionTimestamp":%d`, daysAgo(days).UnixMilli())
}

// age makes the files that are missing, and dates them all back.
func (l *lab) age(days int, names ...string) {
	for _, name := range names {
		if !l.exists(name) {
			l.write(name, "x")
		}
		if err := os.Chtimes(filepath.Join(l.dir, name), daysAgo(days), daysAgo(days)); err != nil {
			l.Fatal(err)
		}
	}
}

func (l *lab) planVacuum(retainDays ...int) (*table.VacuumPlan, error) {
	request := table.VacuumRequest{Now: time.Now()}
	for _, days := range retainDays {
		request.Retain = new(time.Duration(days) * units.Day)
	}
	return l.open().PlanVacuum(l.Context(), request)
}

func (l *lab) expectGarbage(plan *table.VacuumPlan, names ...string) {
	l.Helper()
	var got []string
	for _, entry := range slices.Concat(plan.Data, plan.Log) {
		got = append(got, strings.TrimPrefix(entry.Path, l.dir+"/"))
	}
	if !slices.Equal(got, names) {
		l.Fatalf("would delete %q, want %q", got, names)
	}
}

func TestRetentionRunsFromRemoval(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(), addLine("live"), removeLine("again", removedAt(9)),
		removeLine("just", removedAt(0), vectorMember(1)), removeLine("long ago", removedAt(8)), removeLine("undated"))
	l.commit(addLine("again"))
	l.age(365, "live", "again", "just", "long ago", "undated", written, vectorName)
	l.age(0, "ingest-"+written)
	l.expectGarbage(must(l.planVacuum()), "long ago", written)
	if _, err := l.planVacuum(6); !errors.Is(err, failure.ErrRefused) {
		t.Fatal(err)
	}
}

func TestVacuumMatchesOddlySpelledPaths(t *testing.T) {
	l := newLab(t, oldProtocol, metaLine([]string{"id long", "_p string"}, []string{"_p"}))
	l.commit(addLine("_p=a%20b/1"), addLine("_p=a+b/1"), addLine("_p=1%253A2/1"), addLine("_p=1:2/1"), addLine("100%/1"),
		addLine("file:"+l.dir+"/absolute"), addLine("./x//dotted"), addLine("s3a://bucket/clone"))
	l.age(9, "_p=a b/1", "_p=a+b/1", "_p=1%3A2/1", "_p=1:2/1", "100%/1", "absolute", "x/dotted", "_p=a%20b/"+written,
		"_change_data/_p=1/"+written, "_desilt/ledger", "_checkpoints/offsets/0", ".hidden", ".desilt-1.tmp",
		"inner/_delta_log/0.json", "inner/data")
	l.expectGarbage(must(l.planVacuum()), ".desilt-1.tmp", "_change_data/_p=1/"+written, "_p=a%20b/"+written)
	if name := Open(nil, "s3://bucket/t", Options{}).nameOf("s3a://bucket/t/a%20b"); name != "a b" {
		t.Fatal(name)
	}
}

func TestDoubtStopsDeletion(t *testing.T) {
	for reason, line := range map[string]string{
		"which is not there": addLine("Data"),
		"deletion vector":    addLine("data", `"deletionVector":{"storageType":"x"}`),
		"records 2":          addLine("data"),
	} {
		l := newLab(t, oldProtocol, plainMeta(), line)
		l.age(9, "data")
		if reason == "records 2" {
			l.write(logFolder+"/"+versionPrefix(0)+".crc", `{"numFiles":2}`)
		}
		_, err := l.planVacuum()
		wantError(t, err, reason)
	}
}

func TestOnlyWhatLooksLikeAndLiesWhereAWriterPutsItIsDebris(t *testing.T) {
	const id = "0b8f3c2e-6a51-4d0c-9a3e-5f1d2c7b8e90"
	l := newLab(t, oldProtocol, metaLine([]string{"id long", "p string"}, []string{"p"}))
	debris := []string{
		"deletion_vector_" + id + ".bin",
		"p=1/0-" + id + "-0.parquet",
		"p=1/20260101_120000_00007_abcde_" + id,
		"p=1/ingest-part-" + id + ".zstd.parquet",
		"p=1/" + written + "#1",
		"p=1/part-00003-" + id + ".c000.zstd.parquet",
		"p=1/zorder-0a1b2c3d-00000001-part-" + id + ".snappy.parquet",
	}
	unknown := []string{
		"README.md", "ab/" + written, "export/p=1/" + written, "p=1/export-" + id + ".parquet",
		"p=1/old/" + written, "p=1/" + written + ".bak", written, "q=1/" + written,
	}
	neighbours := []string{"p=2/.hoodie/hoodie.properties", "p=2/" + written, "stream/offsets/0", "stream/metadata"}
	l.age(9, slices.Concat(debris, unknown, neighbours)...)

	plan := must(l.planVacuum())
	l.expectGarbage(plan, debris...)
	if got := plan.Unknown; got.Files != 8 || got.Bytes != 8 || got.Examples[0] != l.dir+"/README.md" {
		t.Errorf("reported %+v", got)
	}
	if len(plan.Notes) != 2 || !strings.Contains(plan.Notes[0], "Hudi") {
		t.Errorf("noted %q", plan.Notes)
	}
	plan = must(l.open().PlanVacuum(t.Context(), table.VacuumRequest{Now: time.Now(), UnknownFiles: true}))
	l.expectGarbage(plan, slices.Sorted(slices.Values(slices.Concat(debris, unknown)))...)
}

func TestARemovalOfOneSpellingLeavesTheOtherLive(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), addLine("a"), addLine("b-1"))
	l.commit(addLine("file:"+l.dir+"/c"), addLine("file:"+l.dir+"/d"))
	l.commit(removeLine("file:"+l.dir+"/a", removedAt(9)), removeLine("b%2D1", removedAt(9)),
		removeLine("c", removedAt(9)), removeLine(l.dir+"/d", removedAt(9)))
	l.age(9, "a", "b-1", "c", "d")
	l.expectGarbage(must(l.planVacuum()), "d")
	must(l.open().Checkpoint(t.Context()))
	if files := filesOf(t, l.open(), table.Scan{}); len(files) != 3 {
		t.Errorf("the checkpoint holds %v", files)
	}
}

func TestAFileThatALiveOneMayLeadToStays(t *testing.T) {
	outside := filepath.ToSlash(t.TempDir())
	l := newLab(t, oldProtocol, plainMeta(), addLine("live"), addLine(outside+"/link"),
		addLine("/mnt/not-here/mounted"), addLine(outside+"/namesake"))
	targets := []string{"cold", "linked", "mounted", "namesake"}
	for _, name := range append(targets, "step") {
		l.commit(removeLine(name, removedAt(9)))
	}
	l.age(9, targets...)
	links := map[string]string{l.dir + "/live": "step", l.dir + "/step": "cold", outside + "/link": l.dir + "/linked"}
	for link, target := range links {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	l.expectGarbage(must(l.planVacuum()), "namesake")
}

func TestARemovalIsRecalledAfterTheCheckpointDropsIt(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), removeLine("000000_0", removedAt(9)),
		removeLine("reused.parquet", removedAt(9), `"size":10`))
	l.commit(`{"commitInfo":{}}`)
	must(l.open().Checkpoint(t.Context()))
	l.age(9, "000000_0", "000001_0", "reused.parquet")
	l.expectGarbage(must(l.planVacuum()), "000000_0")
}

func TestRestoreAfterPlanningStopsDeletion(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), addLine("live"), removeLine("old", removedAt(8)))
	l.age(9, "old", "live")
	plan := must(l.planVacuum())
	l.commit(addLine("new"), removeLine("live"))
	if err := plan.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	l.commit(addLine("old"))
	if err := plan.Prepare(t.Context()); !errors.Is(err, failure.ErrConflict) {
		t.Fatal(err)
	}
}

func TestLongRetentionReadsWhatCheckpointsForgot(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), removeLine("a", removedAt(25)))
	l.commit(removeLine("b", removedAt(10)))
	must(l.open().Checkpoint(t.Context()))
	l.age(99, "a", "b")
	l.expectGarbage(must(l.planVacuum(20)), "a")
	if err := os.Remove(l.dir + "/" + commitName(0)); err != nil {
		t.Fatal(err)
	}
	_, err := l.planVacuum(20)
	wantError(t, err, "no longer shows")
}

// checkpointed has versions 0 to 5, with checkpoints at 1 and 4. The first few are past the log's retention.
func checkpointed(t *testing.T, expired int64, lines ...string) *lab {
	l := newLab(t, append([]string{oldProtocol, plainMeta()}, lines...)...)
	for version := range int64(6) {
		if version > 0 {
			l.commit(`{"commitInfo":{}}`)
		}
		if version%3 == 1 {
			must(l.open().Checkpoint(t.Context()))
		}
		if version < expired {
			l.age(31, commitName(version))
		}
	}
	return l
}

func TestLogCleanupKeepsTheCheckpointThatRetainedVersionsNeed(t *testing.T) {
	upToFour := []string{commitName(0), checkpointName(1), commitName(1), commitName(2), commitName(3)}
	for expired, want := range map[int64][]string{1: nil, 3: upToFour[:1], 4: upToFour[:1], 5: upToFour, 6: upToFour} {
		l := checkpointed(t, expired)
		plan := must(l.planVacuum())
		l.expectGarbage(plan, want...)
		for _, entry := range plan.Log {
			local.New().Delete(t.Context(), []string{entry.Path})
		}
		for version := expired - 1; version <= 5; version++ {
			must(l.open().load(t.Context(), version, nil))
		}
	}
}

func TestLogCleanupHoldsBack(t *testing.T) {
	l := checkpointed(t, 6, plainMeta("delta.enableExpiredLogCleanup=false"))
	l.expectGarbage(must(l.planVacuum()))
	l = checkpointed(t, 6, featureProtocol("checkpointProtection"), plainMeta(protectionProperty+"=2"))
	l.expectGarbage(must(l.planVacuum()))
	l = checkpointed(t, 3)
	l.write(checkpointName(1), "damaged")
	_, err := l.planVacuum()
	wantError(t, err, checkpointName(1))
}

func TestSidecarsStayWhileReferencedOrYoung(t *testing.T) {
	l := checkpointed(t, 3)
	sidecars := logFolder + "/" + sidecarFolder + "/"
	l.write(sidecars+"used", string(must(os.ReadFile(l.dir+"/"+checkpointName(4)))))
	size := must(os.Stat(l.dir + "/" + sidecars + "used")).Size()
	l.write(
		logFolder+"/"+versionPrefix(5)+".checkpoint.80a083e8.json",
		strings.Join([]string{oldProtocol, plainMeta(), fmt.Sprintf(`{"sidecar":{"path":"used","sizeInBytes":%d}}`, size)},
			"\n"),
	)
	l.age(9, sidecars+"used", sidecars+"unused")
	l.age(0, sidecars+"young")
	l.expectGarbage(must(l.planVacuum()), commitName(0), sidecars+"unused")
}
