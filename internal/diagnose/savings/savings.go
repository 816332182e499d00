// Package savings reads Desilt's own commits from a table, and works out what they were worth.
package savings

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/table"
)

// The history is read in growing portions, since most tables have few commits in the period.
const (
	firstCommits = 256
	mostCommits  = 1 << 16
)

// Request says which period to account for, and at what prices.
type Request struct {
	Since  time.Time
	Spark  sparkmodel.Settings
	Prices Prices
}

// Work is what the commits record. Runs, BytesRewritten and Seconds count compactions that were undone too.
type Work struct {
	Runs           int64   `json:"runs"`
	RunsUndone     int64   `json:"runs_undone"`
	RunsUntimed    int64   `json:"runs_untimed"`
	FilesRemoved   int64   `json:"files_removed"`
	FilesAdded     int64   `json:"files_added"`
	BytesRewritten int64   `json:"bytes_rewritten"`
	Seconds        float64 `json:"seconds"`
}

// Add counts other work in.
func (w *Work) Add(other Work) {
	w.Runs += other.Runs
	w.RunsUndone += other.RunsUndone
	w.RunsUntimed += other.RunsUntimed
	w.FilesRemoved += other.FilesRemoved
	w.FilesAdded += other.FilesAdded
	w.BytesRewritten += other.BytesRewritten
	w.Seconds += other.Seconds
}

// Estimates compare the table of today with the one that it would be without the period's compactions.
type Estimates struct {
	Files           int64   `json:"files"`
	ReadTasks       int64   `json:"read_tasks"`
	Requests        int64   `json:"requests"`
	StorageBytes    int64   `json:"storage_bytes"`
	DollarsPerMonth float64 `json:"dollars_per_month"`
	DollarsSpent    float64 `json:"dollars_spent"`
}

// Add counts another table's estimates in.
func (e *Estimates) Add(other Estimates) {
	e.Files += other.Files
	e.ReadTasks += other.ReadTasks
	e.Requests += other.Requests
	e.StorageBytes += other.StorageBytes
	e.DollarsPerMonth += other.DollarsPerMonth
	e.DollarsSpent += other.DollarsSpent
}

// Table is the account of one table.
type Table struct {
	Name string
	Work
	Files     int64
	Estimates Estimates
	Timeline  []Point
	Notes     []string
}

// Measure accounts for one table. It changes nothing.
func Measure(ctx context.Context, t table.Table, request Request) (*Table, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	account := &Table{Name: t.Name()}
	if _, unlogged := t.(table.Unlogged); unlogged {
		account.Notes = append(account.Notes, "a plain folder keeps no history, so its compactions are not counted")
	}
	history, note, err := commitsSince(ctx, snapshot, request.Since)
	if err != nil {
		return nil, err
	}
	if note != "" {
		account.Notes = append(account.Notes, note)
	}
	compactions := ownCompactions(history)
	live, err := takeStock(ctx, snapshot, compactions)
	if err != nil {
		return nil, err
	}
	account.Files = live.count()
	account.Work = workOf(compactions)
	account.Timeline = timeline(history, account.Files)
	account.Estimates = estimate(compactions, live, &request.Spark)
	request.Prices.apply(account, request.Spark.DefaultParallelism)
	return account, nil
}

// commitsSince returns the period's commits, newest first, and a note if the period has more than are read.
func commitsSince(ctx context.Context, snapshot table.Snapshot, since time.Time) ([]table.Commit, string, error) {
	for limit := firstCommits; ; limit *= 4 {
		history, err := snapshot.History(ctx, limit)
		if err != nil {
			return nil, "", err
		}
		end := slices.IndexFunc(history, func(c table.Commit) bool { return c.Time.Before(since) })
		if end >= 0 {
			return history[:end], "", nil
		}
		if len(history) == 0 {
			return nil, "", nil
		}
		oldest := history[len(history)-1].Time
		day := oldest.UTC().Format(time.DateOnly)
		created := snapshot.Info().Created
		switch {
		case len(history) == mostCommits:
			return history, fmt.Sprintf("only the last %s are counted, from %s", units.Plural(limit, "commit"), day), nil
		case len(history) == limit:
			continue
		case !created.IsZero() && oldest.Sub(created) > units.Day:
			return history, "its history before " + day + " has expired, so earlier compactions are not counted", nil
		}
		return history, "", nil
	}
}

// liveFiles are the sizes of a table's files, apart by whether one of the period's compactions wrote them.
type liveFiles struct {
	written map[string]int64
	others  []int64
}

func (l liveFiles) count() int64 { return int64(len(l.written) + len(l.others)) }

func takeStock(ctx context.Context, snapshot table.Snapshot, compactions []compaction) (liveFiles, error) {
	outputs := map[string]bool{}
	for _, c := range compactions {
		for i := range c.Added {
			outputs[c.Added[i].Path] = true
		}
	}
	live := liveFiles{written: map[string]int64{}}
	err := snapshot.Files(ctx, table.Scan{Summary: len(outputs) == 0}, func(file *table.File) error {
		if outputs[file.Path] {
			live.written[file.Path] = file.Size
		} else {
			live.others = append(live.others, file.Size)
		}
		return nil
	})
	return live, err
}

// estimate compares a full scan of the live files with one in which the compactions' outputs are small files again.
func estimate(compactions []compaction, live liveFiles, spark *sparkmodel.Settings) Estimates {
	files, bytes := lastingEffect(compactions, live)
	if len(live.written) == 0 {
		return Estimates{}
	}
	now := slices.Clone(live.others)
	var writtenBytes int64
	for _, size := range live.written {
		now = append(now, size)
		writtenBytes += size
	}
	smallFiles := max(1, int64(len(live.written))+files)
	smallSize := max(1, (writtenBytes+bytes)/smallFiles)
	without := append(slices.Repeat([]int64{smallSize}, int(smallFiles)), live.others...)
	slices.Sort(now)
	slices.Sort(without)
	costNow := health.ScanCost(spark, now)
	costWithout := health.ScanCost(spark, without)
	return Estimates{
		Files:        files,
		ReadTasks:    costWithout.Tasks - costNow.Tasks,
		Requests:     costWithout.Gets - costNow.Gets,
		StorageBytes: bytes,
	}
}
