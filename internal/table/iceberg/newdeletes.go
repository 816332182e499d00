package iceberg

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
)

// hasNewDeletes reports whether a vector or position delete that the rewrite did not apply names the file.
// A delete file that does not say what it names is read, or a CDC writer would stop every compaction.
func (v *validator) hasNewDeletes(ctx context.Context, file *table.File, data *manifest.Entry) (bool, error) {
	candidates := v.unapplied(file, data)
	if len(candidates) == 0 {
		return false, nil
	}
	if slices.ContainsFunc(
		candidates, func(e *manifest.Entry) bool { return e.Target != "" || unreadableDelete(e) != "" },
	) {
		return true, nil
	}
	err := v.census.readTargets(ctx, v.snapshot, candidates)
	hash := xxh3.HashString(data.Path)
	return slices.ContainsFunc(candidates,
		func(e *manifest.Entry) bool { return slices.Contains(v.census.targets(e), hash) }), err
}

// unapplied returns the vectors and position deletes of a data file, except those that a rewrite is known to have applied.
func (v *validator) unapplied(file *table.File, data *manifest.Entry) []*manifest.Entry {
	type place struct {
		path   string
		offset int64
	}
	applied := map[place]bool{}
	now := v.deletes.positional(data)
	shared := now.shared.entries[now.first:]
	for _, d := range file.Deletes {
		switch {
		case d.Kind == table.EqualityDeletes:
		case d.Run == nil:
			applied[place{d.Path, d.Offset}] = true
		default:
			if change := v.changeSince(d.Run, now.shared); change.leastPlaceFrom[now.first] >= d.First {
				shared = change.added[firstAtOrAfter(change.added, data.Sequence):]
			}
		}
	}
	return slices.DeleteFunc(slices.Concat(now.targeted, shared), func(e *manifest.Entry) bool {
		d := positionalDelete(e, "")
		return applied[place{d.Path, d.Offset}]
	})
}

// runPair is a partition's run of position deletes as it was planned with, and as it is now.
type runPair struct {
	planned *table.DeleteRun
	now     *deleteRun
}

// runChange compares a runPair once, for all the data files that share it.
type runChange struct {
	// added is what the planned run lacks, oldest first.
	added []*manifest.Entry
	// leastPlaceFrom[i] is the least place in the planned run that one of the present entries[i:] has.
	leastPlaceFrom []int
}

func (v *validator) changeSince(planned *table.DeleteRun, now *deleteRun) *runChange {
	if known := v.runChanges[runPair{planned, now}]; known != nil {
		return known
	}
	places := map[string]int{}
	for place, d := range planned.Files {
		places[d.Path] = place
	}
	change := &runChange{leastPlaceFrom: make([]int, len(now.entries)+1)}
	least := math.MaxInt
	change.leastPlaceFrom[len(now.entries)] = least
	for i, d := range slices.Backward(now.deletes.Files) {
		if place, found := places[d.Path]; found {
			least = min(least, place)
		} else {
			change.added = append(change.added, now.entries[i])
		}
		change.leastPlaceFrom[i] = least
	}
	slices.Reverse(change.added)
	v.runChanges[runPair{planned, now}] = change
	return change
}
