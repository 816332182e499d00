package sparkmodel

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
)

func TestBackfillReadsInAbout795Tasks(t *testing.T) {
	s := Defaults()
	if scan := s.Scan(slices.Repeat([]int64{434 * units.KB}, 23040)); scan != (Scan{Tasks: 795, Pieces: 23040}) {
		t.Errorf("got %+v", scan)
	}
}

// pieceByPiece cuts and packs with no shortcut.
func pieceByPiece(s Settings, sizes []int64) int64 {
	var total int64
	for _, size := range sizes {
		total += size + s.OpenCost*min(1, size)
	}
	limit := max(1, min(s.MaxPartitionBytes, max(s.OpenCost, total/s.DefaultParallelism)))
	var lengths []int64
	for _, size := range sizes {
		for ; size > 0; size -= limit {
			lengths = append(lengths, min(size, limit))
		}
	}
	slices.Sort(lengths)
	pack := func(capacity int64) (tasks, weight int64) {
		var load int64
		for _, length := range slices.Backward(lengths) {
			if tasks == 0 || load+length > capacity {
				tasks++
				load = 0
			}
			load = load + length + s.OpenCost
			weight = weight + length + s.OpenCost
		}
		return tasks, weight
	}
	tasks, weight := pack(limit)
	if s.MaxReadTasks > 0 && tasks > s.MaxReadTasks {
		tasks, _ = pack(CeilDiv(weight, s.MaxReadTasks))
	}
	return tasks
}

func TestScanEqualsPackingPieceByPiece(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Settings{
			DefaultParallelism: rapid.Int64Range(1, 40).
				Draw(t, "cores"),
			MaxPartitionBytes: rapid.Int64Range(1, 300).Draw(t, "limit"),
			OpenCost:          rapid.Int64Range(0, 50).Draw(t, "open"),
			MaxReadTasks:      rapid.Int64Range(0, 30).Draw(t, "most"),
		}
		sizes := rapid.SliceOf(rapid.Int64Range(0, 1000)).Draw(t, "sizes")
		slices.Sort(sizes)
		if got, want := s.Scan(sizes).Tasks, pieceByPiece(s, sizes); got != want {
			t.Fatalf("got %d tasks, want %d", got, want)
		}
	})
}

func TestCoalesce(t *testing.T) {
	for name, c := range map[string]struct {
		conf    map[string]string
		bytes   int64
		to      int64
		setting string
	}{
		"cores keep the target low": {nil, 2000 * units.MB, 400, ParallelismFirst},
		"size alone":                {map[string]string{ParallelismFirst: "false"}, 2000 * units.MB, 32, AdvisorySize},
		"a least count outranks that": {map[string]string{ParallelismFirst: "false", MinPartitions: "100"},
			2000 * units.MB, 100, MinPartitions},
		"crumbs are filled to 1 MB": {nil, 10 * units.MB, 10, ParallelismFirst},
		"all fits in one":           {nil, 100 * units.KB, 1, AdvisorySize},
		"already large":             {nil, 200 * units.GB, 2000, AdvisorySize},
		"off":                       {map[string]string{Adaptive: "FALSE"}, units.MB, 2000, Adaptive},
		"coalescing off":            {map[string]string{Coalescing: "false"}, units.MB, 2000, Coalescing},
	} {
		s, _, err := Configure(400, c.conf)
		if got := s.Coalesce(2000, c.bytes); err != nil || got.To != c.to || got.Setting != c.setting {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestFiles(t *testing.T) {
	s := Defaults()
	for job, want := range map[Job]int64{{200, 30, 0}: 6000, {200, 30, 1e9}: 6000, {200, 30, 10}: 10, {1, 1, 5}: 1} {
		if got := s.Files(job); got != want {
			t.Errorf("%+v: got %d, want %d", job, got, want)
		}
	}
	s.MaxRecordsPerFile = 100
	if got := s.Files(Job{2, 3, 1500}); got != 18 {
		t.Errorf("with a row limit: got %d", got)
	}
}

func TestConfigureRejectsBadValuesAndNamesUnknownKeys(t *testing.T) {
	for key, value := range map[string]string{
		ShufflePartitions: "0", AdvisorySize: "lots", Adaptive: "yes", MinReadTasks: "9999999999",
	} {
		if _, _, err := Configure(0, map[string]string{key: value}); !errors.Is(err, failure.ErrUsage) {
			t.Errorf("%s=%s: got %v", key, value, err)
		}
	}
	if _, ignored, err := Configure(0, map[string]string{"spark.app.name": "x"}); err != nil || len(ignored) != 1 {
		t.Errorf("got %v, %v", ignored, err)
	}
}
