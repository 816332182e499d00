package causes

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	// jobGap is the pause after which files without a common job id count as another write.
	jobGap = time.Minute
	// mostStrays is how many of the newest files writes are inferred from.
	mostStrays = 100_000
	// singleFiles is the writer of files whose names show no task.
	singleFiles = "a sender of single files"
)

// stray is a file that no commit accounts for.
type stray struct {
	partition            *table.Partition
	modified, size, rows int64
	// task is -1 if the name has no task number, and job is 0 if it has no job id.
	task int32
	job  uint64
	// merged says that the name is one that Desilt gives its outputs.
	merged bool
}

// taskName matches Spark's part-00007-JOB and Hive's 000007_0.
var taskName = lazyregexp.New(`^(?:part-(?:[mr]-)?(\d{5,6})(?:-([0-9a-f]{8})-([0-9a-f]{4})-|\D|$)|(\d{6})_\d)`)

// mergedName matches Desilt's part-UUID, whose UUID is of version 7.
var mergedName = lazyregexp.New(`part-[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\.`)

func newStray(file *table.File) stray {
	s := stray{partition: file.Partition, modified: file.Modified, size: file.Size, rows: file.Rows, task: -1}
	_, name := store.Split(file.Path)
	s.merged = mergedName.MatchString(name)
	if match := taskName.FindStringSubmatch(name); match != nil {
		task, _ := strconv.Atoi(match[1] + match[4])
		s.task = int32(task)
		s.job, _ = strconv.ParseUint(match[2]+match[3], 16, 64)
	}
	return s
}

func keepStray(strays []stray, file *table.File) []stray {
	if len(strays) == 2*mostStrays {
		strays = newest(strays)
	}
	return append(strays, newStray(file))
}

// newest keeps the last strays to arrive, in order.
func newest(strays []stray) []stray {
	slices.SortFunc(strays, func(a, b stray) int {
		if a.modified != b.modified {
			return cmp.Compare(a.modified, b.modified)
		}
		return cmp.Or(cmp.Compare(a.task, b.task), cmp.Compare(a.job, b.job), cmp.Compare(a.partition.Key, b.partition.Key))
	})
	return slices.Delete(strays, 0, max(0, len(strays)-mostStrays))
}

// inferWrites groups files, in order of arrival, by the job id in their names.
// Without a shared one, a write ends at a pause, or when a task writes to a partition again.
func inferWrites(files []stray, smallSize int64) (writes []*write) {
	filesOfJob := map[uint64]int{}
	for _, file := range files {
		filesOfJob[file.job]++
	}
	type slot struct {
		partition *table.Partition
		task      int32
	}
	begin := func(file stray) *write {
		w := &write{identity: identity{operation: singleFiles, kind: table.Appended, inferred: true}}
		if file.task >= 0 {
			w.operation = "an unnamed job"
		}
		writes = append(writes, w)
		return w
	}
	byJob := map[uint64]*write{}
	taken := map[slot]*write{}
	var open *write
	for _, file := range files {
		var w *write
		at := slot{file.partition, file.task}
		switch {
		case file.merged:
			w = begin(file)
			w.kind = table.Compacted
		case file.task < 0:
			w = begin(file)
		case file.job != 0 && filesOfJob[file.job] > 1:
			w = byJob[file.job]
			if w == nil {
				w = begin(file)
				byJob[file.job] = w
			}
		default:
			if open == nil || taken[at] == open || time.UnixMilli(file.modified).Sub(open.time) > jobGap {
				open = begin(file)
			}
			w = open
			taken[at] = open
		}
		w.time = time.UnixMilli(file.modified).UTC()
		c := w.add(file.partition, file.size, file.rows, smallSize)
		if file.size < smallSize {
			w.live++
			c.live++
		}
	}
	return writes
}
