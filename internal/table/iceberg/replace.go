package iceberg

import (
	"context"
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// Replace implements table.Table. New files take the data sequence number of
// base, so equality deletes that land meanwhile apply to them too.
func (t *Table) Replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	return t.commitRewrites(ctx, base, replacement, false)
}

// commitRewrites is Replace. Unless overwritesChecked, a job that overwrites by partition stops the moves.
func (t *Table) commitRewrites(
	ctx context.Context, base string, replacement table.Replacement, overwritesChecked bool,
) (table.Outcome, error) {
	baseID, err := strconv.ParseInt(base, 10, 64)
	if err != nil {
		return table.Outcome{}, failure.Usagef("%s: %q is not a snapshot id; plan again", t.name, base)
	}
	c := newCensus()
	for _, rewrite := range replacement.Rewrites {
		for i := range rewrite.Removed {
			c.wanted[rewrite.Removed[i].Path] = true
		}
		for i := range rewrite.Added {
			c.wanted[rewrite.Added[i].Path] = true
		}
	}
	var recheck table.Recheck
	var broken map[int]error
	var carrier carrier
	build := func(s *snapshot, d *draft) (*metadata.Change, table.Outcome, error) {
		if err := c.take(ctx, s); err != nil {
			return nil, table.Outcome{}, err
		}
		err := recheck.Do(table.CountOutputs(replacement.Rewrites), func() (err error) {
			broken, err = table.BrokenOutputs(ctx, s.store, replacement.Rewrites)
			return err
		})
		if err != nil {
			return nil, table.Outcome{}, err
		}
		valid, outcome, err := validate(ctx, s, c, baseID, replacement.Rewrites, broken, overwritesChecked)
		if err == nil {
			valid, err = carrier.translate(ctx, s, valid, &outcome)
		}
		if err != nil || len(valid) == 0 {
			return nil, outcome, err
		}
		outcome.Version = version(d.snapshotID)
		details := map[string]string{orderKey: replacement.Order.String(), whereKey: replacement.Where}
		undo.MarkRun(details, replacement.Run)
		if arranged, found := t.arranged.Load(replacement.Run.ID); found {
			details[arrangedKey] = arranged.(string)
		}
		outputs := s.outputsOf(valid, baseID, replacement.Order)
		carried, err := carrier.write(ctx, s, d, outputs)
		if err != nil {
			return nil, table.Outcome{}, err
		}
		next, err := d.replace(ctx, s, c, valid, outputs, carried, details)
		if err != nil {
			return nil, table.Outcome{}, err
		}
		return &metadata.Change{Snapshot: next}, outcome, replacement.CheckTime()
	}
	return commit(ctx, t.refresh, table.Compact, build)
}

func (s *snapshot) outputsOf(valid []validRewrite, baseID int64, order table.Order) (added []manifest.Entry) {
	columns := s.measuredColumns()
	declared, exact := s.Order()
	for _, rewrite := range valid {
		for i := range rewrite.Added {
			partition := rewrite.inputs[0].Partition
			if rewrite.Into != nil {
				partition = s.partitionOf(rewrite.Into[i])
			}
			e := s.newEntry(&rewrite.Added[i], partition, columns)
			e.Sequence = s.Snapshot(baseID).Sequence
			if exact && !rewrite.Unordered && e.Partition.SpecID == s.SpecID && order.String() == declared.String() {
				e.SortOrderID = int64(s.SortOrderID)
			}
			added = append(added, e)
		}
	}
	return added
}

// replace builds the snapshot that swaps the inputs for the added data files, whose deletes are carried.
func (d *draft) replace(
	ctx context.Context, s *snapshot, c *census, valid []validRewrite, added, carried []manifest.Entry,
	details map[string]string,
) (*metadata.Snapshot, error) {
	changes := edits{}
	tally := newTally()
	for _, rewrite := range valid {
		for _, input := range rewrite.inputs {
			changes.set(input, edit{})
			tally.remove(&input.Entry)
		}
	}
	dead, err := c.deadDeletes(ctx, s, changes, added, func(partition string) bool { return tally.partitions[partition] })
	if err != nil {
		return nil, err
	}
	for _, entry := range dead {
		changes.set(entry, edit{})
		tally.remove(&entry.Entry)
	}
	added = slices.Concat(added, carried)
	for i := range added {
		tally.add(&added[i])
	}
	fresh, err := d.addFiles(ctx, s, added)
	if err != nil {
		return nil, err
	}
	rewritten, kept, err := d.apply(ctx, s, c.manifests, changes)
	if err != nil {
		return nil, err
	}
	next, err := d.snapshot(ctx, s, slices.Concat(fresh, rewritten, kept), tally.summary(s.current(), "replace", details))
	for i := range carried {
		d.needed = append(d.needed, carried[i].Path)
	}
	return next, err
}
