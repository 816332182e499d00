package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

type validRewrite struct {
	inputs []*located
	*table.Rewrite
	// position is its place in the replacement, and changes has the inputs with new deletes.
	position int
	changes  map[int]deletes.Change
}

// validator compares rewrites with the table as it is now, which holds however many commits came between.
type validator struct {
	*snapshot
	census  *census
	deletes *deleteIndex
	baseID  int64
	claimed map[string]bool
	// runChanges remembers the answers of changeSince.
	runChanges map[runPair]*runChange
	// overwrite, if not nil, is why no rows may move. It came after the plan, which would have had no moves.
	overwrite *table.Commit
}

// validate sorts rewrites into those to commit, those lost, and those that an earlier call committed.
func validate(
	ctx context.Context, s *snapshot, c *census, baseID int64, rewrites []table.Rewrite, broken map[int]error,
	overwritesChecked bool,
) (valid []validRewrite, outcome table.Outcome, err error) {
	v := &validator{
		snapshot: s, census: c, deletes: s.indexDeletes(c.deleteEntries()), baseID: baseID, claimed: map[string]bool{},
		runChanges: map[runPair]*runChange{},
	}
	if !overwritesChecked && slices.ContainsFunc(rewrites, func(r table.Rewrite) bool { return r.Into != nil }) {
		v.overwrite = s.partitionOverwrite(0)
	}
	followed := s.Snapshot(baseID) != nil && s.Follows(baseID)
	outcome.Lost = map[int]string{}
	for i := range rewrites {
		if cause := broken[i]; cause != nil {
			outcome.Fail(i, cause)
			continue
		}
		if !followed {
			outcome.Lost[i] = "the snapshot that it was planned from was rolled back or has expired"
			continue
		}
		rewrite := validRewrite{Rewrite: &rewrites[i], position: i, changes: map[int]deletes.Change{}}
		var reason string
		rewrite.inputs, reason, err = v.check(ctx, rewrite.Rewrite, rewrite.changes)
		if err != nil {
			return nil, outcome, err
		}
		if reason != "" {
			outcome.Lost[i] = reason
		} else if len(rewrite.inputs) > 0 {
			valid = append(valid, rewrite)
		}
	}
	err = v.forgiveCommitted(ctx, rewrites, outcome.Lost)
	maps.DeleteFunc(outcome.Failed, func(i int, _ error) bool { return outcome.Lost[i] == "" })
	return valid, outcome, err
}

// check returns the entries of a rewrite's inputs, or why it is stale.
// It adds to changes the inputs whose new deletes may be carried forward.
func (v *validator) check(
	ctx context.Context, rewrite *table.Rewrite, changes map[int]deletes.Change,
) (inputs []*located, reason string, err error) {
	// A table may list one file twice, and then has its rows twice.
	copies := map[string]int{}
	for i := range rewrite.Removed {
		copies[rewrite.Removed[i].Path]++
	}
	for i := range rewrite.Removed {
		file := &rewrite.Removed[i]
		entries := v.census.found[file.Path]
		switch {
		case file.Handle != v.handle():
			return nil, "the schema changed", nil
		case len(entries) == 0:
			return nil, file.Path + " was removed by another writer", nil
		case len(entries) != copies[file.Path] || v.claimed[file.Path]:
			return nil, file.Path + " is listed more than once", nil
		}
		at := slices.IndexFunc(entries, func(e *located) bool {
			return unchanged(file, &e.Entry) && (rewrite.Into != nil || e.Partition.Key == rewrite.Partition) &&
				(len(entries) == 1 || !slices.Contains(inputs, e))
		})
		if at < 0 {
			return nil, file.Path + " was added anew by another writer", nil
		}
		deleted, err := v.hasNewDeletes(ctx, file, &entries[at].Entry)
		if err != nil {
			return nil, "", err
		}
		if deleted {
			now, obstacle := v.deletes.positional(&entries[at].Entry).describe()
			if obstacle != "" || !rewrite.KeepsOrder() {
				return nil, "another writer deleted rows of " + file.Path, nil
			}
			changes[i] = deletes.Change{Deletes: now}
		}
		inputs = append(inputs, entries[at])
	}
	if v.deletesByDroppedColumn(rewrite.Partition) {
		return nil, "another writer deleted rows by a column that the schema has dropped", nil
	}
	if rewrite.Into != nil && v.overwrite != nil {
		return nil, v.overwrite.OverwriteHazard(), nil
	}
	if rewrite.Into != nil && v.movedPastDeletes(inputs, rewrite.Into) {
		return nil, "another writer deleted rows by key in a partition that rows were to leave or enter", nil
	}
	if slices.ContainsFunc(rewrite.Into, func(p *table.Partition) bool { return v.partitionOf(p) == nil }) {
		return nil, "its partition spec was removed", nil
	}
	for path := range copies {
		v.claimed[path] = true
	}
	return inputs, "", v.checkRows(rewrite)
}

func unchanged(file *table.File, e *manifest.Entry) bool {
	lineage := lineageOf(e)
	sameLineage := lineage == file.Lineage || lineage != nil && file.Lineage != nil && *lineage == *file.Lineage
	return sameLineage && e.Sequence == file.Sequence && e.Size == file.Size
}

// deletesByDroppedColumn reports whether a new equality delete needs a column that the new files lack.
func (v *validator) deletesByDroppedColumn(partitionKey string) (found bool) {
	dropped := func(id int32) bool { return v.Schema.Chain(id) == nil }
	v.deletes.equalitiesAfter(partitionKey, v.Snapshot(v.baseID).Sequence, func(_ string, run *deleteRun, first int) {
		for _, e := range run.entries[first:] {
			found = found || slices.ContainsFunc(e.EqualityIDs, dropped)
		}
	})
	return found
}

func (v *validator) checkRows(rewrite *table.Rewrite) error {
	var before, after int64
	deletes := false
	for i := range rewrite.Removed {
		if rewrite.Removed[i].Rows < 0 {
			return nil
		}
		before += rewrite.Removed[i].Rows
		deletes = deletes || len(rewrite.Removed[i].Deletes) > 0
	}
	for i := range rewrite.Added {
		after += rewrite.Added[i].Rows
	}
	if after > before || after < before && !deletes {
		return fmt.Errorf("%s: the new files of %s hold %d rows where the manifests list %d; nothing was committed",
			v.owner.name, rewrite.Partition, after, before)
	}
	return nil
}

// forgiveCommitted finds lost rewrites whose files are in the table, because a
// repeated call lost to its own first commit. Their files must not be deleted.
func (v *validator) forgiveCommitted(ctx context.Context, rewrites []table.Rewrite, lost map[int]string) error {
	if len(lost) == 0 {
		return nil
	}
	var ours []*metadata.Snapshot
	for _, s := range v.Snapshots {
		if base := v.Snapshot(v.baseID); s.Summary["engine-name"] == engineName && (base == nil || s.Time > base.Time) {
			ours = append(ours, s)
		}
	}
	added := map[string]bool{}
	err := v.eachAdded(ctx, ours, func(e *manifest.Entry) { added[store.LocalPath(e.Path)] = true })
	committed := func(file table.NewFile) bool { return added[file.Path] || v.census.found[file.Path] != nil }
	maps.DeleteFunc(lost, func(i int, _ string) bool { return slices.ContainsFunc(rewrites[i].Added, committed) })
	return err
}
