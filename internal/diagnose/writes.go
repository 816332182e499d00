package diagnose

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// jobGap is the pause after which files without a common job id count as another write.
const jobGap = time.Minute

// write is one commit, or one run of a job in a folder without a history.
type write struct {
	identity
	time  time.Time
	cells []*cell
	byKey map[string]*cell
	// rows is negative if unknown.
	files, bytes, rows int64
	// small counts the small files written, and live those still in the table.
	small, live int64
}

// identity tells one writer from another.
type identity struct {
	operation, engine, id string
	kind                  table.CommitKind
	inferred              bool
}

// cell is what one write put in one partition.
type cell struct {
	partition   *table.Partition
	sizes       []int64
	bytes, live int64
}

func (w *write) add(partition *table.Partition, size, rows, smallSize int64) *cell {
	c := w.byKey[partition.Key]
	if c == nil {
		c = &cell{partition: partition}
		if w.byKey == nil {
			w.byKey = map[string]*cell{}
		}
		w.byKey[partition.Key], w.cells = c, append(w.cells, c)
	}
	c.sizes, c.bytes = append(c.sizes, size), c.bytes+size
	w.files, w.bytes = w.files+1, w.bytes+size
	if w.rows += rows; rows < 0 || w.rows < rows {
		w.rows = -1
	}
	if size < smallSize {
		w.small++
	}
	return c
}

// origin is where the history says that a file came from.
type origin struct {
	write *write
	cell  *cell
}

// gatherWrites takes writes from the history. It infers them from the files
// where a commit only adopted those, or where the history explains next to nothing.
func gatherWrites(ctx context.Context, in *Input) ([]*write, error) {
	writes, origins := recordedWrites(in)
	var adopted, unknown []stray
	var traced int64
	err := in.Snapshot.Files(ctx, table.Scan{Keep: in.Keep}, func(file *table.File) error {
		from, recorded := origins[file.Path]
		switch {
		case recorded && from.write == nil:
			adopted = append(adopted, newStray(file))
		case recorded && file.Size < in.Health.SmallSize:
			from.write.live++
			from.cell.live++
			if traced++; traced == fewFiles {
				unknown = nil
			}
		case !recorded && traced < fewFiles:
			unknown = append(unknown, newStray(file))
		}
		return nil
	})
	inferred := inferWrites(append(adopted, unknown...), in.Health.SmallSize)
	if slices.Contains(in.Snapshot.Info().Features, "streaming-sink") {
		for _, w := range inferred {
			w.operation, w.kind = "a Spark stream", table.Streamed
		}
	}
	return append(writes, inferred...), err
}

func recordedWrites(in *Input) (writes []*write, origins map[string]origin) {
	origins = map[string]origin{}
	kept := map[string]bool{}
	for i := range in.Health.Partitions {
		kept[in.Health.Partitions[i].Source.Key] = true
	}
	for _, commit := range slices.Backward(in.History) {
		w := &write{identity: identity{commit.Operation, commit.Engine, commit.Writer, commit.Kind, false}, time: commit.Time}
		for _, file := range commit.Added {
			_, seen := origins[file.Path]
			switch {
			case seen || file.Partition == nil || in.Keep != nil && !kept[file.Partition.Key]:
				// A file comes again with a deletion vector or new statistics, but was written once.
			case commit.Kind == table.Other:
				origins[file.Path] = origin{}
			default:
				origins[file.Path] = origin{w, w.add(file.Partition, file.Size, file.Rows, in.Health.SmallSize)}
			}
		}
		if w.files > 0 {
			writes = append(writes, w)
		}
	}
	return writes, origins
}

// stray is a file that no commit accounts for.
type stray struct {
	partition            *table.Partition
	modified, size, rows int64
	// task is -1 if the name has no task number, and job is 0 if it has no job id.
	task int32
	job  uint64
}

// taskName matches Spark's part-00007-JOB and Hive's 000007_0.
var taskName = regexp.MustCompile(`^(?:part-(?:[mr]-)?(\d{5,6})(?:-([0-9a-f]{8})-([0-9a-f]{4})-|\D|$)|(\d{6})_\d)`)

func newStray(file *table.File) stray {
	s := stray{partition: file.Partition, modified: file.Modified, size: file.Size, rows: file.Rows, task: -1}
	_, name := store.Split(file.Path)
	if match := taskName.FindStringSubmatch(name); match != nil {
		task, _ := strconv.Atoi(match[1] + match[4])
		s.task = int32(task)
		s.job, _ = strconv.ParseUint(match[2]+match[3], 16, 64)
	}
	return s
}

// inferWrites groups files by the job id in their names. Without a shared one,
// a write ends at a pause, or when a task writes to a partition again.
func inferWrites(files []stray, smallSize int64) (writes []*write) {
	slices.SortStableFunc(files, func(a, b stray) int { return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(a.task, b.task)) })
	filesOfJob := map[uint64]int{}
	for _, file := range files {
		filesOfJob[file.job]++
	}
	type slot struct {
		partition *table.Partition
		task      int32
	}
	begin := func(file stray) *write {
		w := &write{identity: identity{operation: "a sender of single files", kind: table.Appended, inferred: true}}
		if file.task >= 0 {
			w.operation = "an unnamed job"
		}
		writes = append(writes, w)
		return w
	}
	byJob, taken := map[uint64]*write{}, map[slot]*write{}
	var open *write
	for _, file := range files {
		var w *write
		switch at := (slot{file.partition, file.task}); {
		case file.task < 0:
			w = begin(file)
		case file.job != 0 && filesOfJob[file.job] > 1:
			if w = byJob[file.job]; w == nil {
				w = begin(file)
				byJob[file.job] = w
			}
		default:
			if open == nil || taken[at] == open || time.UnixMilli(file.modified).Sub(open.time) > jobGap {
				open = begin(file)
			}
			w, taken[at] = open, open
		}
		w.time = time.UnixMilli(file.modified).UTC()
		if c := w.add(file.partition, file.size, file.rows, smallSize); file.size < smallSize {
			w.live, c.live = w.live+1, c.live+1
		}
	}
	return writes
}
