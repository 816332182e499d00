package auto

import (
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

// This file is auto's planner. It does no I/O. A partition is hot while it is written, and only its lowest tier of
// small files is merged. Once it has been quiet for a while it settles: all the small files that pay are merged.

const (
	// tierSpread is how many times the average size of a tier its largest file may be.
	tierSpread = 2.5
	// longestWait bounds the wait for a partition with long pauses, as a multiple of settleAfter.
	longestWait = 200
	// maxRuns is how many full-size ordered runs a hot partition may have.
	maxRuns = 16
	// A hot partition is likely to get more deletes, so its files are purged later than usual.
	hotDeletedShare = 0.5
	hotMaxDeletes   = 100
)

// plan returns the tasks that pay now, and the new state of each partition in the inventory.
func (f *follower) plan(
	inventory *compact.Inventory, budget Budget, now time.Time,
) (*compact.Plan, map[string]*partitionState) {
	p := inventory.EmptyPlan()
	base := budget.fit(inventory.Policy)
	if base.TargetSize < p.Target.Size {
		note := fmt.Sprintf("the budget allows files of %s, not the target of %s",
			units.FormatSize(base.TargetSize), units.FormatSize(p.Target.Size))
		p.Notes = append(p.Notes, note)
		p.Target.Size = base.TargetSize
	}
	states := map[string]*partitionState{}
	for _, files := range inventory.Partitions {
		key := files[0].Partition.Key
		settling := f.partitions[key] != nil && f.partitions[key].settling
		tasks, state := f.planPartition(files, base, now, settling)
		states[key] = &state
		for _, task := range tasks {
			if benefitOf(&task, p.Order) > 0 {
				// Without a copy, the plan would hold on to all the other files of the partition.
				task.Inputs = slices.Clone(task.Inputs)
				p.Tasks = append(p.Tasks, task)
			}
		}
	}
	return p, states
}

// policy decides about one partition from its files and the time alone, so a
// fresh process decides as a long-running one does.
type policy struct {
	maxSmall    int
	settleAfter time.Duration
}

// planPartition may reorder files. A partition that is settling counts as quiet, although our own output in it is new.
func (p policy) planPartition(
	files []table.File, base plan.Policy, now time.Time, settling bool,
) ([]plan.Task, partitionState) {
	files = slices.DeleteFunc(files, func(f table.File) bool { return f.Pinned != "" })
	small := smallFilesOf(files, base.TargetSize)
	state := partitionState{smallFiles: len(small.sizes), smallBytes: small.bytes}
	quietAt := lastArrival(files).Add(p.quietPeriod(small.arrivals))
	hot := !settling && p.settleAfter != 0 && now.Before(quietAt)
	if hot {
		state.quietAt = quietAt
	} else {
		tasks := settle(files, small, base)
		state.settling = len(tasks) > 0
		// The limit on small files holds even where settling would not pay.
		if state.settling || state.smallFiles <= p.maxSmall {
			return withReason(tasks, "writes have moved on"), state
		}
	}
	limit, reason := p.hotLimit(small, base.TargetSize)
	return withReason(mergeHot(files, limit, base), reason), state
}

func withReason(tasks []plan.Task, reason string) []plan.Task {
	for i := range tasks {
		tasks[i].Reason = reason
	}
	return tasks
}

// smallFiles describes the small files of a partition.
type smallFiles struct {
	// sizes and arrivals each ascend. Arrivals are in milliseconds since 1970.
	sizes    []int64
	arrivals []int64
	bytes    int64
}

func smallFilesOf(files []table.File, target int64) smallFiles {
	var small smallFiles
	for i := range files {
		size := plan.WeightOf(&files[i]).Live
		if size < plan.SmallLimit(target) {
			small.sizes = append(small.sizes, size)
			small.arrivals = append(small.arrivals, files[i].Modified)
			small.bytes += size
		}
	}
	slices.Sort(small.sizes)
	slices.Sort(small.arrivals)
	return small
}

func lastArrival(files []table.File) time.Time {
	var newest int64
	for i := range files {
		newest = max(newest, files[i].Modified)
	}
	return time.UnixMilli(newest)
}

// quietPeriod is how long a partition must go unwritten before it settles. It is at least twice the
// longest pause so far, or the partition of a slow writer would be settled after every write.
func (p policy) quietPeriod(arrivals []int64) time.Duration {
	var longestPause int64
	for i := 1; i < len(arrivals); i++ {
		longestPause = max(longestPause, arrivals[i]-arrivals[i-1])
	}
	milliseconds := min(2*longestPause, longestWait*p.settleAfter.Milliseconds())
	return max(p.settleAfter, time.Duration(milliseconds)*time.Millisecond)
}

// settle merges the small files of a quiet partition. It leaves out the
// largest of them for as long as the smaller ones are too few bytes to pay for rewriting it.
func settle(files []table.File, small smallFiles, base plan.Policy) []plan.Task {
	if base.Order.Curve != "" {
		return plan.Partition(files, base)
	}
	base.SmallBelow = mergeNothing
	smaller := small.bytes
	for _, size := range slices.Backward(small.sizes) {
		smaller -= size
		if plan.WorthRewriting(size, smaller) {
			base.SmallBelow = size + 1
			break
		}
	}
	return plan.Partition(files, base)
}

// mergeNothing is a size limit that no file with rows is under. Zero would mean the default limit.
const mergeNothing = 1

// hotLimit returns the size under which the files of a hot partition are merged now.
func (p policy) hotLimit(small smallFiles, target int64) (limit int64, reason string) {
	count := len(small.sizes)
	switch {
	case small.bytes >= target:
		return plan.SmallLimit(target), "the small files fill one of " + units.FormatSize(target)
	case count > p.maxSmall:
		reason = fmt.Sprintf("the lowest tier of %s, over the limit of %d", units.Plural(count, "small file"), p.maxSmall)
		return lowestTier(small.sizes, p.maxSmall) + 1, reason
	}
	return mergeNothing, "files are largely deleted, or full-size and not in order"
}

// lowestTier returns the largest of the ascending sizes to merge, so that at most keep pieces remain.
// Beyond that, it takes sizes for as long as they stay near their average. So a merged file is merged again
// only when there are dozens of files of its size; with a fixed ratio, that would happen after a few.
func lowestTier(sizes []int64, keep int) int64 {
	var largest, total int64
	for i, size := range sizes {
		total += size
		enough := i >= len(sizes)-keep
		nearAverage := float64(size) <= tierSpread*float64(total)/float64(i+1)
		if enough && plan.WorthRewriting(size, total-size) && (nearAverage || largest == 0) {
			largest = size
		}
	}
	return largest
}

// mergeHot merges the files under the limit. With an order, it also
// takes the full-size files that are not in order yet, and the lowest tier of ordered runs.
func mergeHot(files []table.File, limit int64, base plan.Policy) []plan.Task {
	base.DeletedShare = hotDeletedShare
	base.MaxDeletes = hotMaxDeletes
	if base.Order.Curve == "" {
		base.SmallBelow = limit
		return plan.Partition(files, base)
	}
	var underLimit, fullSize []table.File
	for _, file := range files {
		size := plan.WeightOf(&file).Live
		if size < limit {
			underLimit = append(underLimit, file)
		} else if size >= plan.SmallLimit(base.TargetSize) {
			fullSize = append(fullSize, file)
		}
	}
	runs, unordered := plan.Runs(fullSize, base)
	return plan.Partition(slices.Concat(underLimit, unordered, lowestRuns(runs)), base)
}

// lowestRuns returns the files of the lowest tier of ordered runs, once there are too many runs.
// Their ranges overlap until they are merged, so a reader has to look into each.
func lowestRuns(runs [][]table.File) []table.File {
	if len(runs) <= maxRuns {
		return nil
	}
	sizes := make([]int64, len(runs))
	for i, run := range runs {
		for k := range run {
			sizes[i] += run[k].Size
		}
	}
	largest := lowestTier(slices.Sorted(slices.Values(sizes)), maxRuns)
	var files []table.File
	for i, run := range runs {
		if sizes[i] <= largest {
			files = append(files, run...)
		}
	}
	return files
}
