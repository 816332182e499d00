package iceberg

import (
	"context"
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// manifestsWorthMerging is how many small manifests slow readers enough to deserve an unasked commit.
const manifestsWorthMerging = 20

// Checkpoint implements table.Logged. It rewrites manifests once there are many small ones.
func (t *Table) Checkpoint(ctx context.Context) (bool, error) {
	s, err := t.permitted(ctx, table.Configure)
	if err != nil {
		return false, err
	}
	files, err := s.liveManifests(ctx)
	if err != nil || len(s.smallManifests(files, nil)) < manifestsWorthMerging {
		return false, err
	}
	outcome, err := t.RewriteManifests(ctx, table.ManifestRequest{})
	return outcome.Version != "", err
}

// RewriteManifests implements table.Procedures. It merges small
// manifests into ones sorted by partition, and drops dead deletes.
func (t *Table) RewriteManifests(ctx context.Context, request table.ManifestRequest) (table.ManifestOutcome, error) {
	c := newCensus()
	var small []manifest.File
	return commit(
		ctx,
		t.refresh,
		table.Configure,
		func(s *snapshot, d *draft) (_ *metadata.Change, none table.ManifestOutcome, err error) {
			if request.SpecID != nil && s.SpecByID(*request.SpecID) == nil {
				return nil, none, failure.Usagef("%s has no partition spec %d", t.name, *request.SpecID)
			}
			if err := c.take(ctx, s); err != nil {
				return nil, none, err
			}
			// A retry leaves out the manifests that came since, so that what it wrote can be used again.
			if small == nil || !allListed(small, c.manifests) {
				small = s.smallManifests(c.manifests, request.SpecID)
			}
			changes := edits{}
			tally := newTally()
			dead, err := c.deadDeletes(ctx, s, changes, nil, func(string) bool { return true })
			dead = slices.DeleteFunc(dead,
				func(e *located) bool { return request.SpecID != nil && e.Partition.SpecID != *request.SpecID })
			for _, file := range small {
				changes[file.Path] = nil
			}
			for _, entry := range dead {
				changes.set(entry, edit{})
				tally.remove(&entry.Entry)
			}
			outcome := table.ManifestOutcome{Rewritten: len(changes), DeadDeletes: len(dead)}
			if err != nil || len(changes) == 0 || request.DryRun {
				return nil, outcome, err
			}
			next, added, err := d.editManifests(ctx, s, c.manifests, changes, tally)
			outcome.Version = version(d.snapshotID)
			outcome.Added = added
			return &metadata.Change{Snapshot: next}, outcome, err
		},
	)
}

// editManifests builds a snapshot that has the same data files, and counts its new manifests.
func (d *draft) editManifests(
	ctx context.Context, s *snapshot, files []manifest.File, changes edits, tally *tally,
) (*metadata.Snapshot, int, error) {
	written, kept, err := d.apply(ctx, s, files, changes)
	if err != nil {
		return nil, 0, err
	}
	next, err := d.snapshot(ctx, s, slices.Concat(written, kept), tally.summary(s.current(), "replace", map[string]string{
		"manifests-created":  strconv.Itoa(len(written)),
		"manifests-kept":     strconv.Itoa(len(kept)),
		"manifests-replaced": strconv.Itoa(len(changes)),
	}))
	return next, len(written), err
}

// smallManifests returns those under half the target size that have another to merge with.
func (s *snapshot) smallManifests(files []manifest.File, specID *int) []manifest.File {
	limit := s.manifestSize() / 2
	alike := map[manifestGroup]int{}
	small := selectManifests(files, func(file *manifest.File) bool {
		return file.Length < limit && (specID == nil || file.SpecID == *specID)
	})
	for i := range small {
		alike[groupOf(&small[i])]++
	}
	return selectManifests(small, func(file *manifest.File) bool { return alike[groupOf(file)] > 1 })
}

func allListed(files, list []manifest.File) bool {
	listed := map[string]bool{}
	for _, file := range list {
		listed[file.Path] = true
	}
	return !slices.ContainsFunc(files, func(file manifest.File) bool { return !listed[file.Path] })
}
