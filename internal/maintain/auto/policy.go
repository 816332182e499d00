package auto

import (
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const (
	// tierSpread is how many times the average input of a tier's merge its largest may be.
	tierSpread = 2.5
	// longestWait bounds the wait for a partition with long pauses, as a multiple of settleAfter.
	longestWait = 200
	// maxRuns is how many full-size ordered runs a hot partition may have.
	maxRuns = 16
	// A hot partition is likely to get more deletes, so its files are purged late.
	hotDeletedShare, hotMaxDeletes = 0.5, 100
)

// policy decides about one partition from its files and the time alone, so a
// fresh process decides as a long-running one does.
type policy struct {
	maxSmall    int
	settleAfter time.Duration
}

// verdict is the work that a partition needs now, and what may change that.
type verdict struct {
	tasks []plan.Task
	partitionState
}

// judge may reorder files. A partition that is settling counts as quiet, although our own output is new.
func (p policy) judge(files []table.File, base plan.Policy, now time.Time, settling bool) verdict {
	files = slices.DeleteFunc(files, func(f table.File) bool { return f.Pinned != "" })
	c := takeStock(files, base.TargetSize/2)
	v := verdict{partitionState: partitionState{smallFiles: len(c.sizes), smallBytes: c.bytes}}
	why := "writes have moved on"
	if rest := c.newest.Add(p.wait(c.arrivals)); settling || p.settleAfter == 0 || !now.Before(rest) {
		v.tasks = settle(files, c, base)
		v.settling = len(v.tasks) > 0
	} else {
		v.quiet = rest
	}
	if !v.quiet.IsZero() || !v.settling && len(c.sizes) > p.maxSmall {
		base.DeletedShare = hotDeletedShare
		base.MaxDeletes = hotMaxDeletes
		var limit int64
		limit, why = p.hotLimit(c, base.TargetSize)
		v.tasks = mergeHot(files, limit, base)
	}
	for i := range v.tasks {
		v.tasks[i].Reason = why
	}
	return v
}

// stock describes a partition's small files.
type stock struct {
	// sizes and arrivals ascend.
	sizes, arrivals []int64
	bytes           int64
	// newest is the last arrival of a file of any size.
	newest time.Time
}

func takeStock(files []table.File, smallBelow int64) (c stock) {
	var newest int64
	for i := range files {
		newest = max(newest, files[i].Modified)
		if size := plan.WeightOf(&files[i]).Live; size < smallBelow {
			c.sizes = append(c.sizes, size)
			c.arrivals = append(c.arrivals, files[i].Modified)
			c.bytes += size
		}
	}
	slices.Sort(c.sizes)
	slices.Sort(c.arrivals)
	c.newest = time.UnixMilli(newest)
	return c
}

// wait is how long a partition must be quiet. It outlasts the pauses of a slow
// writer, whose partition would otherwise be settled after every write.
func (p policy) wait(arrivals []int64) time.Duration {
	var pause int64
	for i := 1; i < len(arrivals); i++ {
		pause = max(pause, arrivals[i]-arrivals[i-1])
	}
	return max(p.settleAfter, time.Duration(min(2*pause, longestWait*p.settleAfter.Milliseconds()))*time.Millisecond)
}

func settle(files []table.File, c stock, base plan.Policy) []plan.Task {
	if base.Order.Curve != "" {
		return plan.Partition(files, base)
	}
	base.SmallBelow = 1
	rest := c.bytes
	for _, size := range slices.Backward(c.sizes) {
		rest -= size
		if size <= plan.CrumbRatio*rest {
			base.SmallBelow = size + 1
			break
		}
	}
	return plan.Partition(files, base)
}

// hotLimit returns the size under which the files of a hot partition are merged now.
func (p policy) hotLimit(c stock, target int64) (limit int64, why string) {
	switch count := len(c.sizes); {
	case c.bytes >= target:
		return target / 2, "the small files fill one of " + units.FormatSize(target)
	case count > p.maxSmall:
		return lowestTier(
			c.sizes,
			p.maxSmall,
		) + 1, fmt.Sprintf("the lowest tier of %s, over the limit of %d", units.Plural(count, "small file"), p.maxSmall)
	}
	return 1, "files are largely deleted, or full-size and not in order"
}

// lowestTier returns the largest size to merge so that at most keep pieces
// remain. It takes as many of the ascending sizes as stay near their average. A
// merged file so waits for dozens of its like, where a fixed ratio would rewrite
// it after a few.
func lowestTier(sizes []int64, keep int) (largest int64) {
	var total int64
	for i, size := range sizes {
		total += size
		enough := i >= len(sizes)-keep
		nearAverage := float64(size) <= tierSpread*float64(total)/float64(i+1)
		if enough && size <= plan.CrumbRatio*(total-size) && (nearAverage || largest == 0) {
			largest = size
		}
	}
	return largest
}

func mergeHot(files []table.File, limit int64, base plan.Policy) []plan.Task {
	if base.Order.Curve == "" {
		base.SmallBelow = limit
		return plan.Partition(files, base)
	}
	var chosen, large []table.File
	for _, file := range files {
		if size := plan.WeightOf(&file).Live; size < limit {
			chosen = append(chosen, file)
		} else if size >= base.TargetSize/2 {
			large = append(large, file)
		}
	}
	runs, loose := plan.Runs(large, base)
	return plan.Partition(slices.Concat(chosen, loose, lowestRuns(runs)), base)
}

// lowestRuns applies tiers to ordered runs, which overlap as long as they are apart.
func lowestRuns(runs [][]table.File) (files []table.File) {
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
	for i, run := range runs {
		if sizes[i] <= largest {
			files = append(files, run...)
		}
	}
	return files
}
