package iceberg

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	defaultSnapshotAge  = 5 * 24 * time.Hour
	snapshotAgeProperty = "history.expire.max-snapshot-age-ms"
)

// retention says which snapshots stay. Times are in milliseconds. A branch's own limits come first.
type retention struct {
	now, cutoff  int64
	minSnapshots int
	maxRefAge    int64
	// fromRemoval also keeps the snapshot that was current at the cutoff, which a reader may have started on since.
	fromRemoval bool
	// named go whatever their age.
	named []int64
}

func (s *snapshot) retention(now time.Time) (retention, error) {
	age, ageErr := s.Number(snapshotAgeProperty, defaultSnapshotAge.Milliseconds())
	keep, keepErr := s.Number("history.expire.min-snapshots-to-keep", 1)
	refAge, refErr := s.Number("history.expire.max-ref-age-ms", math.MaxInt64)
	if err := cmp.Or(ageErr, keepErr, refErr); err != nil {
		return retention{}, failure.Refusef("%s: %w", s.owner.name, err)
	}
	return retention{now: now.UnixMilli(), cutoff: now.UnixMilli() - age, minSnapshots: int(keep), maxRefAge: refAge}, nil
}

// expiry returns the change that drops what has outlived the retention.
func (s *snapshot) expiry(r retention) (*metadata.Change, error) {
	change := &metadata.Change{}
	kept := map[int64]bool{}
	referenced := map[int64]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		ref := s.Refs[name]
		if name != metadata.Main && r.now-s.Snapshot(ref.SnapshotID).Time > cmp.Or(ref.MaxAge, r.maxRefAge) {
			change.RemoveRefs = append(change.RemoveRefs, name)
			continue
		}
		if slices.Contains(r.named, ref.SnapshotID) {
			return nil, failure.Refusef("%s: snapshot %d cannot expire while %s refers to it",
				s.owner.name, ref.SnapshotID, name)
		}
		kept[ref.SnapshotID] = true
		if ref.Type != "tag" {
			s.keepBranch(r, ref, kept, referenced)
		}
	}
	for _, snapshot := range s.Snapshots {
		stays := kept[snapshot.ID] || !referenced[snapshot.ID] && snapshot.Time >= r.cutoff
		if !stays || slices.Contains(r.named, snapshot.ID) {
			change.RemoveSnapshots = append(change.RemoveSnapshots, snapshot.ID)
		}
	}
	return change, nil
}

func (s *snapshot) keepBranch(r retention, branch metadata.Ref, kept, referenced map[int64]bool) {
	cutoff := r.cutoff
	wanted := cmp.Or(branch.MinSnapshots, r.minSnapshots)
	if branch.MaxSnapshotAge > 0 {
		cutoff = r.now - branch.MaxSnapshotAge
	}
	keeping := true
	replaced := int64(math.MaxInt64)
	for ancestor := range s.Ancestors(branch.SnapshotID) {
		keeping = keeping && (wanted > 0 || ancestor.Time >= cutoff || r.fromRemoval && replaced > cutoff)
		kept[ancestor.ID] = kept[ancestor.ID] || keeping
		referenced[ancestor.ID] = true
		wanted--
		replaced = ancestor.Time
	}
}

// expire commits a planned expiry, provided that the newest state does not need what it drops.
func (t *Table) expire(ctx context.Context, r retention, planned *metadata.Change) error {
	_, err := commit(
		ctx,
		t.refresh,
		table.Vacuum,
		func(s *snapshot, _ *draft) (_ *metadata.Change, none struct{}, err error) {
			allowed, err := s.expiry(r)
			if err != nil {
				return nil, none, err
			}
			refs, refsAllowed := remaining(planned.RemoveRefs, allowed.RemoveRefs,
				func(name string) bool { _, exists := s.Refs[name]; return exists })
			ids, idsAllowed := remaining(planned.RemoveSnapshots, allowed.RemoveSnapshots,
				func(id int64) bool { return s.Snapshot(id) != nil })
			if !refsAllowed || !idsAllowed {
				return nil, none, failure.Conflictf(
					"%s: another writer has put an expiring snapshot to use; nothing was deleted, so run again", t.name)
			}
			if len(refs)+len(ids) == 0 {
				return nil, none, nil
			}
			return &metadata.Change{RemoveRefs: refs, RemoveSnapshots: ids}, none, nil
		},
	)
	return err
}

// remaining returns the planned items that still exist, and whether all of them are allowed.
func remaining[T comparable](planned, allowed []T, exists func(T) bool) (left []T, allAllowed bool) {
	isAllowed := setOf(allowed)
	left = slices.DeleteFunc(slices.Clone(planned), func(item T) bool { return !exists(item) })
	return left, !slices.ContainsFunc(left, func(item T) bool { return !isAllowed[item] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
