package auto

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const target = 256 * units.MB

// world is a real Service, with a clock and tables in memory. Files have sizes but no rows.
type world struct {
	*Service
	now       time.Time
	tables    []*fakeTable
	decisions []Decision
	// rate is the bytes that a rewrite gets through in a second, or 0 for no time at all.
	rate int64
}

func newWorld(t testing.TB, settings Settings) *world {
	w := &world{now: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}
	var err error
	w.Service, err = New(Options{
		Settings: settings, Now: func() time.Time { return w.now },
		Decided: func(d Decision) { w.decisions = append(w.decisions, d) },
		Find: func(_ context.Context, visit lake.Visit) error {
			for _, f := range w.tables {
				_ = visit(f.name, f, nil)
			}
			return nil
		},
		Rewrite: func(_ context.Context, t table.Table, p *compact.Plan, _ compact.Options) (*compact.Result, error) {
			return t.(*fakeTable).rewrite(p.Tasks, p.Order)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// cycle lets time pass and returns the decisions of the cycle after that.
func (w *world) cycle(pause time.Duration) []Decision {
	w.now = w.now.Add(pause)
	w.decisions = nil
	w.Cycle(context.Background())
	return w.decisions
}

type fakeTable struct {
	table.Table
	world      *world
	name       string
	info       table.Info
	partitions map[string][]table.File
	// commits are the newest ones, oldest first.
	commits                 []table.Commit
	serial, scans, attempts int
	ingested, written       int64
	// broken is what a rewrite returns.
	broken error
}

func (w *world) newTable(name string) *fakeTable {
	f := &fakeTable{world: w, name: name, partitions: map[string][]table.File{}}
	f.info = table.Info{
		ID:         name,
		TargetSize: target,
		Schema:     []schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Int, Bits: 64}}},
	}
	w.tables = append(w.tables, f)
	return f
}

// write commits new files to a partition.
func (f *fakeTable) write(partition string, count int, size int64) {
	commit := table.Commit{Kind: table.Streamed}
	for range count {
		commit.Added = append(commit.Added, f.add(partition, "", size))
	}
	f.ingested += int64(count) * size
	f.commit(commit)
}

func (f *fakeTable) add(key, prefix string, size int64) table.File {
	f.serial++
	file := table.File{
		Path:      prefix + strconv.Itoa(f.serial),
		Size:      size,
		Rows:      100,
		Modified:  f.world.now.UnixMilli(),
		Partition: &table.Partition{Key: key},
	}
	f.partitions[key] = append(f.partitions[key], file)
	return file
}

func (f *fakeTable) commit(commit table.Commit) {
	f.serial++
	f.info.Version = strconv.Itoa(f.serial)
	commit.Version = f.info.Version
	commit.Time = f.world.now
	f.commits = append(f.commits, commit)
	if len(f.commits) > 2000 {
		f.commits = slices.Delete(f.commits, 0, 1000)
	}
}

// rewrite cuts output as the engine does, and gains nothing from compression.
func (f *fakeTable) rewrite(tasks []plan.Task, order table.Order) (*compact.Result, error) {
	f.attempts++
	if f.broken != nil {
		return nil, f.broken
	}
	r := &compact.Result{}
	commit := table.Commit{Kind: table.Compacted}
	for _, task := range tasks {
		inputs := map[string]bool{}
		tag := plan.RunTag(order, uint32(f.serial))
		var left int64
		for i := range task.Inputs {
			inputs[task.Inputs[i].Path] = true
			left += plan.WeightOf(&task.Inputs[i]).Live
		}
		before := len(f.partitions[task.Partition])
		f.partitions[task.Partition] = slices.DeleteFunc(f.partitions[task.Partition],
			func(file table.File) bool { return inputs[file.Path] })
		if before-len(f.partitions[task.Partition]) != len(task.Inputs) {
			panic("a task names a file that is not live, or one twice")
		}
		r.FilesRemoved += int64(len(inputs))
		r.BytesRemoved += task.Bytes
		r.BytesAdded += left
		for left > 0 {
			size := left
			if left > target+target/4 {
				size = target
			}
			left -= size
			commit.Added = append(commit.Added, f.add(task.Partition, tag, size))
		}
	}
	if f.world.rate > 0 {
		f.world.now = f.world.now.Add(time.Duration(r.BytesRemoved * int64(time.Second) / f.world.rate))
	}
	f.written += r.BytesAdded
	r.FilesAdded = int64(len(commit.Added))
	f.commit(commit)
	return r, nil
}

func (f *fakeTable) small(partition string) (count int) {
	for i := range f.partitions[partition] {
		if f.partitions[partition][i].Size < plan.SmallLimit(target) {
			count++
		}
	}
	return count
}

func (f *fakeTable) Name() string       { return f.name }
func (f *fakeTable) Store() store.Store { return nil }

func (f *fakeTable) Snapshot(context.Context) (table.Snapshot, error) {
	return &fakeSnapshot{f, f.info}, nil
}

func (f *fakeTable) PlanVacuum(context.Context, table.VacuumRequest) (*table.VacuumPlan, error) {
	return &table.VacuumPlan{}, nil
}

type fakeSnapshot struct {
	*fakeTable
	info table.Info
}

func (s *fakeSnapshot) Info() *table.Info                             { return &s.info }
func (s *fakeSnapshot) Permit(context.Context, table.Operation) error { return nil }
func (s *fakeSnapshot) Layout(context.Context) (*table.Layout, error) { return &table.Layout{}, nil }

func (s *fakeSnapshot) Files(_ context.Context, scan table.Scan, visit func(*table.File) error) error {
	s.scans++
	for _, files := range s.partitions {
		if len(files) > 0 && (scan.Keep == nil || scan.Keep(files[0].Partition)) {
			for i := range files {
				_ = visit(&files[i])
			}
		}
	}
	return nil
}

func (s *fakeSnapshot) History(_ context.Context, limit int) ([]table.Commit, error) {
	newest := slices.Clone(s.commits[max(0, len(s.commits)-limit):])
	slices.Reverse(newest)
	return newest, nil
}

func (f *fakeTable) Folder() string { return "" }

func (f *fakeTable) BeginRepartition(context.Context, table.Arrangement) (table.Repartition, error) {
	return nil, nil
}
