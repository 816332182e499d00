package health

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health/healthtest"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

func assess(t *testing.T, made *healthtest.Table, request Request, facts Facts) *Report {
	t.Helper()
	request.Now = made.Now
	census, err := Take(t.Context(), made, request)
	if err != nil {
		t.Fatal(err)
	}
	facts.Thresholds = DefaultThresholds()
	facts.Spark = sparkmodel.Defaults()
	facts.Target.Size = 256 * units.MB
	facts.History, _ = made.History(t.Context(), plan.HistoryDepth)
	facts.Truncated = len(facts.History) == plan.HistoryDepth
	return census.Assess(facts)
}

func TestRadixSortSorts(t *testing.T) {
	var s sorter
	rapid.Check(t, func(t *rapid.T) {
		most := rapid.Int64Range(0, math.MaxInt64).Draw(t, "most")
		sizes := rapid.SliceOfN(rapid.Int64Range(0, most), 200, 600).Draw(t, "sizes")
		want := slices.Sorted(slices.Values(sizes))
		s.sort(sizes)
		if !slices.Equal(sizes, want) {
			t.Fatal("not sorted")
		}
	})
}

func TestFiguresOfTableAndPartitions(t *testing.T) {
	made := healthtest.New("delta", "day")
	made.Commit(table.Commit{}, time.Hour, made.Tasks(30, units.MB, "b"), made.Tasks(2, 200*units.MB, "a"),
		made.Tasks(1, 100*units.MB, nil))
	vacuum := &table.VacuumPlan{
		Data: []store.Entry{{Path: "/t/b/old", Size: 7}},
		Log:  []store.Entry{{Path: "/t/_log/0", Size: 2}},
	}
	r := assess(t, made, Request{}, Facts{Vacuum: vacuum})
	got := []int64{
		r.Files,
		r.Bytes / units.MB,
		r.MedianSize / units.MB,
		r.SmallFiles,
		r.Harm,
		r.Compaction.FilesAfter,
		r.Compaction.BytesRewritten / units.MB,
		*r.VacuumBytes,
	}
	if want := []int64{33, 530, 1, 30, 29, 4, 30, 9}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if worst := r.Worst()[0]; worst.Label() != "day=b" || *worst.VacuumBytes != 7 || worst.Histogram[3].Files != 30 {
		t.Errorf("worst partition: %+v", worst)
	}
	if first := r.Partitions[0]; first.Values["day"] != nil || first.Label() != "day=NULL" {
		t.Errorf("null should sort first: %+v", first)
	}
}

func TestAlertsAtTheirThresholds(t *testing.T) {
	for name, c := range map[string]struct {
		files int
		size  int64
		want  []string
	}{
		"exactly 10 GB":         {640, 16 * units.MB, nil},
		"just over 10 GB":       {641, 16 * units.MB, []string{SmallAverage}},
		"average exactly 32 MB": {1000, 32 * units.MB, nil},
		"1,001 files":           {1001, 32 * units.MB, []string{CrowdedPartition}},
		"exactly 1 GB":          {4, 256 * units.MB, nil},
		"under 1 GB":            {3, 256 * units.MB, []string{SmallPartitioned}},
		"empty":                 {0, 0, nil},
	} {
		made := healthtest.New("delta", "day")
		made.Commit(table.Commit{}, 0, made.Tasks(c.files, c.size, "a"))
		var got []string
		for _, alert := range assess(t, made, Request{}, Facts{}).Alerts {
			got = append(got, alert.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestDeletedShareIsAnEstimateUntilRowsAreCounted(t *testing.T) {
	made := healthtest.New("delta")
	files := made.Tasks(2, 200*units.MB)
	files[0].Rows = 100
	files[0].DeletedRows = 50
	files[1].Rows = 300
	made.Commit(table.Commit{}, 0, files)
	rough := assess(t, made, Request{}, Facts{})
	exact := assess(t, made, Request{Rows: true}, Facts{})
	if rough.DeletedShare != 0.25 || !rough.Estimated("deleted_share") || exact.DeletedShare != 0.125 ||
		exact.Estimated("deleted_share") {
		t.Errorf("got %v and %v", rough.DeletedShare, exact.DeletedShare)
	}
	if exact.Harm != 25 || exact.Compaction.BytesRewritten != 200*units.MB {
		t.Errorf("harm %d, compaction %+v", exact.Harm, exact.Compaction)
	}
}

func TestDirectLakeRunsOutAtTheRateOfGrowth(t *testing.T) {
	made := healthtest.New("delta")
	for range 10 {
		made.Commit(table.Commit{}, day, made.Tasks(40, units.MB))
	}
	capacity, _ := FindCapacity("f32")
	r := assess(t, made, Request{Rows: true}, Facts{Capacity: capacity, Footers: []Footer{{RowGroups: 3}}})
	files := r.DirectLake.Limits[0]
	groups := r.DirectLake.Limits[1]
	if r.Growth.Files != 40 || files.Headroom != 600 || files.RunsOut != "2026-01-30" || files.AfterCompaction != 2 {
		t.Errorf("growth %+v, files %+v", r.Growth, files)
	}
	if groups.Headroom != -200 || !groups.Estimated || len(r.Alerts) != 1 || r.Alerts[0].Kind != OverDirectLake {
		t.Errorf("row groups %+v, alerts %v", groups, r.Alerts)
	}
}

func TestNeitherTheFirstLoadNorARewriteIsGrowth(t *testing.T) {
	made := healthtest.New("delta")
	made.Commit(table.Commit{}, day, made.Tasks(70, units.GB))
	made.Live = nil
	made.Commit(table.Commit{FilesRemoved: 70, BytesRemoved: 70 * units.GB}, day, made.Tasks(70, units.GB))
	if r := assess(t, made, Request{}, Facts{}); r.Growth != (Growth{}) {
		t.Errorf("got %+v", r.Growth)
	}
}

func TestACompactionDoesNotChangeGrowth(t *testing.T) {
	for name, c := range map[string]struct {
		writes int
		pause  time.Duration
		want   float64
	}{
		"a burst counts once":    {3, time.Second, 200},
		"a pace that has lasted": {30, time.Hour, 2320},
		"more commits than read": {100, time.Hour, 2340},
	} {
		made := healthtest.New("delta")
		for range c.writes {
			made.Commit(table.Commit{}, c.pause, made.Tasks(100, units.KB))
		}
		made.Live = nil
		made.Commit(table.Commit{Kind: table.Compacted, FilesRemoved: int64(100 * c.writes)}, 0, made.Tasks(1, units.MB))
		if got := assess(t, made, Request{}, Facts{}).Growth.Files; math.Abs(got-c.want) > c.want/20 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestLookupShare(t *testing.T) {
	spans := func(n int, bounds func(i int64) (low, high schema.Value)) (all []span) {
		for i := range int64(n) {
			low, high := bounds(i)
			all = append(all, span{min: low, max: high, weight: 1})
		}
		return all
	}
	nearLimit := func(i int64) (_, _ schema.Value) { return math.MaxInt64 - i, math.MaxInt64 - i }
	striped := func(i int64) (_, _ schema.Value) { return string(rune('a' + i%4)), string(rune('a'+i%4)) + "zz" }
	for name, c := range map[string]struct {
		spans       []span
		scale, want float64
	}{
		"sorted":          {spans(50, func(i int64) (_, _ schema.Value) { return i * 10, i*10 + 9 }), 1, 0.02},
		"sample of those": {spans(50, func(i int64) (_, _ schema.Value) { return i * 100, i*100 + 9 }), 10, 0.002},
		"near the limit":  {spans(50, nearLimit), 1, 0.02},
		"shuffled":        {spans(50, func(i int64) (_, _ schema.Value) { return float64(i), 1e6 - float64(i) }), 1, 1},
		"four stripes":    {spans(40, striped), 1, 0.25},
		"infinite":        {spans(4, func(int64) (_, _ schema.Value) { return math.Inf(-1), math.Inf(1) }), 1, 1},
		"no statistics":   {make([]span, 5), 1, 1},
		"only nulls":      {[]span{{allNull: true}, {min: true, max: true}}, 1, 0.5},
	} {
		if got, _ := readShare(c.spans, c.scale); math.Abs(got-c.want) > c.want/100 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
