package auto

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

// historyDepths are tried in turn. Past the last, reading the list of files is cheaper.
var historyDepths = []int{8, plan.HistoryDepth, 200, 1000}

// outlook is enough of a partition to tell from new commits when its files are worth reading.
type partitionState struct {
	smallFiles int
	smallBytes int64
	// quiet is the earliest that the partition can settle. It is zero once it has.
	quiet time.Time
	// stale says that the figures are out of date, or that work is left.
	stale bool
	// settling lasts from the decision to settle until the next write.
	settling bool
}

// follower keeps up with a table's commits.
type follower struct {
	policy
	info *table.Info
	// partitions is nil when all must be read afresh.
	partitions map[string]*partitionState
	// review is when that is next done in any case, for what commits do not tell, such as new delete files.
	review time.Time
	// target and ordered are those of the last plan.
	target  int64
	ordered bool
	// rowsChanged is when a writer last changed or removed existing rows.
	rowsChanged time.Time
}

// advance takes in the commits up to a snapshot.
func (f *follower) advance(ctx context.Context, snapshot table.Snapshot) error {
	info := snapshot.Info()
	if f.info == nil || f.info.ID != info.ID {
		f.info = nil
		f.partitions = nil
	} else if !maps.Equal(f.info.Properties, info.Properties) || f.info.Order.String() != info.Order.String() {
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
		for _, commit := range slices.Backward(commits) {
			f.apply(&commit)
		}
	}
	f.info = info
	return nil
}

func (f *follower) newCommits(
	ctx context.Context, snapshot table.Snapshot,
) (commits []table.Commit, complete bool, err error) {
	if f.info == nil {
		commits, err = snapshot.History(ctx, plan.HistoryDepth)
		return commits, false, err
	}
	for _, depth := range historyDepths {
		if commits, err = snapshot.History(ctx, depth); err != nil {
			return nil, false, err
		}
		if known := slices.IndexFunc(
			commits, func(c table.Commit) bool { return c.Version == f.info.Version },
		); known >= 0 {
			return commits[:known], true, nil
		}
		if len(commits) < depth {
			break
		}
	}
	return commits, false, nil
}

func (f *follower) apply(commit *table.Commit) {
	if commit.Kind == table.Undone {
		// No row has changed, but the small files are back.
		f.partitions = nil
		return
	}
	compaction := commit.Kind == table.Compacted
	if commit.Kind == table.Merged || !compaction && commit.FilesRemoved > 0 {
		f.rowsChanged = commit.Time
		f.partitions = nil
	} else if commit.Kind == table.Other || commit.Kind == table.Overwritten {
		f.partitions = nil
	}
	if f.partitions == nil {
		return
	}
	for i := range commit.Added {
		file := &commit.Added[i]
		o := f.partition(file.Partition.Key)
		if compaction {
			o.stale = true
			continue
		}
		o.settling = false
		o.quiet = time.UnixMilli(file.Modified).Add(f.settleAfter)
		if file.Size < f.target/2 {
			o.smallFiles++
			o.smallBytes += file.Size
			o.stale = o.stale || o.smallFiles > f.maxSmall || o.smallBytes >= f.target
		} else if f.ordered {
			o.stale = true
		}
	}
}

func (f *follower) partition(key string) *partitionState {
	if f.partitions[key] == nil {
		f.partitions[key] = new(partitionState)
	}
	return f.partitions[key]
}

// due returns the partitions that may need work.
func (f *follower) due(now time.Time) map[string]bool {
	keys := map[string]bool{}
	for key, o := range f.partitions {
		if o.stale || !o.quiet.IsZero() && !now.Before(o.quiet) {
			keys[key] = true
		}
	}
	return keys
}

// hot sums up the partitions that have files to merge once they settle.
func (f *follower) hot() (count, mostFiles int, firstQuiet time.Time) {
	for _, o := range f.partitions {
		if o.quiet.IsZero() || o.smallFiles < 2 && !f.ordered {
			continue
		}
		count++
		mostFiles = max(mostFiles, o.smallFiles)
		if count == 1 || o.quiet.Before(firstQuiet) {
			firstQuiet = o.quiet
		}
	}
	return count, mostFiles, firstQuiet
}

// remember replaces what was known of the partitions that a plan looked at.
func (f *follower) remember(p *compact.Plan, due map[string]bool, outlooks map[string]*partitionState) {
	f.target = p.Target.Size
	f.ordered = p.Order.Curve != ""
	if f.partitions == nil {
		f.partitions = outlooks
		return
	}
	maps.DeleteFunc(f.partitions, func(key string, _ *partitionState) bool { return due[key] })
	maps.Copy(f.partitions, outlooks)
}
