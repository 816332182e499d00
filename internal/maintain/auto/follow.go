package auto

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/maintain/rhythm"
	"github.com/desilt/desilt/internal/table"
)

// historyDepths are the numbers of commits that are read, in turn, to find the last one seen.
// Past the greatest, reading the list of files is cheaper.
var historyDepths = []int{8, plan.HistoryDepth, 200, 1000}

// partitionState is just enough of a partition to tell, from new commits alone, when to plan it again.
type partitionState struct {
	smallFiles int
	smallBytes int64
	// quietAt is the earliest that the partition can settle. It is zero once it has.
	quietAt time.Time
	// stale says that the figures are out of date, or that work is left.
	stale bool
	// settling lasts from the decision to settle until the next write.
	settling bool
}

// follower keeps up with a table's commits.
type follower struct {
	policy
	info *table.Info
	// partitions is nil when the next plan must scan the whole table.
	partitions map[string]*partitionState
	// nextFullScan is when it does so in any case, to find what commits do not tell, such as new delete files.
	nextFullScan time.Time
	// target and ordered are those of the last plan.
	target  int64
	ordered bool
	// merges are the recent commits that changed or removed existing rows.
	merges rhythm.Log
}

// advance takes in the commits up to a snapshot.
func (f *follower) advance(ctx context.Context, snapshot table.Snapshot) error {
	info := snapshot.Info()
	if f.info != nil && f.info.ID != info.ID {
		f.info = nil // Another table has taken its place.
	}
	if f.info == nil || settingsDiffer(f.info, info) {
		f.partitions = nil
	}
	if f.info == nil || f.info.Version != info.Version {
		commits, complete, err := f.newCommits(ctx, snapshot)
		if err != nil {
			return err
		}
		if !complete {
			f.partitions = nil
		}
		f.merges.Add(commits)
		for _, commit := range slices.Backward(commits) {
			f.apply(&commit)
		}
	}
	f.info = info
	return nil
}

func settingsDiffer(a, b *table.Info) bool {
	return !maps.Equal(a.Properties, b.Properties) || a.Order.String() != b.Order.String() ||
		!slices.Equal(a.Partitioning(), b.Partitioning())
}

// newCommits returns the commits since the last one seen, newest first, and whether it found them all.
func (f *follower) newCommits(ctx context.Context, snapshot table.Snapshot) ([]table.Commit, bool, error) {
	if f.info == nil {
		commits, err := snapshot.History(ctx, plan.HistoryDepth)
		return commits, false, err
	}
	var commits []table.Commit
	for _, depth := range historyDepths {
		var err error
		commits, err = snapshot.History(ctx, depth)
		if err != nil {
			return nil, false, err
		}
		lastSeen := slices.IndexFunc(commits, func(c table.Commit) bool { return c.Version == f.info.Version })
		if lastSeen >= 0 {
			return commits[:lastSeen], true, nil
		}
		if len(commits) < depth {
			break
		}
	}
	return commits, false, nil
}

// apply takes in one commit. Only appends and compactions can be followed without a new scan.
func (f *follower) apply(commit *table.Commit) {
	compaction := commit.Kind == table.Compacted
	switch {
	case commit.Kind == table.Undone: // No row has changed, but the small files are back.
		f.partitions = nil
	case rhythm.ChangesRows(commit) || commit.Kind == table.Other || commit.Kind == table.Overwritten:
		f.partitions = nil
	}
	if f.partitions == nil {
		return
	}
	for i := range commit.Added {
		file := &commit.Added[i]
		if compaction {
			f.partition(file.Partition.Key).stale = true
		} else {
			f.applyAppend(file)
		}
	}
}

func (f *follower) applyAppend(file *table.File) {
	state := f.partition(file.Partition.Key)
	state.settling = false
	state.quietAt = time.UnixMilli(file.Modified).Add(f.settleAfter)
	if f.isSmall(file) {
		state.smallFiles++
		state.smallBytes += file.Size
		if state.smallFiles > f.maxSmall || state.smallBytes >= f.target {
			state.stale = true
		}
	} else if f.ordered {
		state.stale = true
	}
}

func (f *follower) isSmall(file *table.File) bool { return file.Size < plan.SmallLimit(f.target) }

func (f *follower) partition(key string) *partitionState {
	if f.partitions[key] == nil {
		f.partitions[key] = new(partitionState)
	}
	return f.partitions[key]
}

// duePartitions returns the keys of the partitions that may need work.
func (f *follower) duePartitions(now time.Time) map[string]bool {
	keys := map[string]bool{}
	for key, state := range f.partitions {
		becameQuiet := !state.quietAt.IsZero() && !now.Before(state.quietAt)
		if state.stale || becameQuiet {
			keys[key] = true
		}
	}
	return keys
}

// hotPartitions sums up the partitions that have files to merge once they settle.
func (f *follower) hotPartitions() (count, mostFiles int, firstQuiet time.Time) {
	for _, state := range f.partitions {
		if state.quietAt.IsZero() || state.smallFiles < 2 && !f.ordered {
			continue
		}
		count++
		mostFiles = max(mostFiles, state.smallFiles)
		if count == 1 || state.quietAt.Before(firstQuiet) {
			firstQuiet = state.quietAt
		}
	}
	return count, mostFiles, firstQuiet
}

// willMerge reports whether a file is small and in a partition that has yet to settle.
func (f *follower) willMerge(file *table.File) bool {
	state := f.partitions[file.Partition.Key]
	if state == nil || !f.isSmall(file) || state.smallFiles < 2 {
		return false
	}
	return state.stale || state.settling || !state.quietAt.IsZero()
}

// remember replaces what was known of the partitions that a plan scanned.
func (f *follower) remember(p *compact.Plan, scanned map[string]bool, states map[string]*partitionState) {
	f.target = p.Target.Size
	f.ordered = p.Order.Curve != ""
	if f.partitions == nil {
		f.partitions = states
		return
	}
	maps.DeleteFunc(f.partitions, func(key string, _ *partitionState) bool { return scanned[key] })
	maps.Copy(f.partitions, states)
}
