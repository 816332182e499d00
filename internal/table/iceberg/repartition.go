package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	// arrangedKey, in a snapshot's summary, has the ids of the spec and sort order before its run, and after.
	arrangedKey    = "desilt.arranged"
	arrangedFormat = "spec %d, order %d to spec %d, order %d"
	// upsertPause is how long after its last commit a writer of equality deletes counts as running.
	upsertPause = time.Hour
)

// repartition makes a spec and a sort order the table's defaults, and takes files of other specs to that one.
type repartition struct {
	*Table
	wanted table.Arrangement
	// write has the table before the change, and after it.
	write  *pendingAppend
	layout *table.Layout
	// moves is false if files stay in their specs, for the sake of a writer of equality deletes.
	moves bool
}

// BeginRepartition implements table.Table.
func (t *Table) BeginRepartition(ctx context.Context, wanted table.Arrangement) (table.Repartition, error) {
	// Most tables have only ever had one spec, and a plain compaction of them should not load them again.
	if state := t.newest.Load(); !wanted.Stated() && state != nil && len(state.Metadata.Specs) == 1 {
		return nil, nil
	}
	s, err := t.permitted(ctx, table.Compact)
	if err != nil {
		return nil, err
	}
	change, err := s.Arrange(wanted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	after, err := s.after(change)
	if err != nil {
		return nil, err
	}
	manifests, err := s.liveManifests(ctx)
	if err != nil {
		return nil, err
	}
	misplaced := slices.ContainsFunc(manifests, func(file manifest.File) bool {
		live := !file.Counted() || file.Files[manifest.Added]+file.Files[manifest.Existing] > 0
		return holdsData(&file) && live && file.SpecID != after.SpecID
	})
	if misplaced && wanted.PartitionBy != nil && s.upsertedSince(time.Now().Add(-upsertPause)) {
		return nil, failure.Refusef("cannot repartition %s: a writer such as Flink added equality deletes in the last "+
			"hour, and its deletes would miss the rows that move; stop it, and restart it afterwards", t.name)
	}
	r := &repartition{Table: t, wanted: wanted, write: &pendingAppend{snapshot: after, before: s, change: change}}
	r.moves = wanted.PartitionBy != nil || !s.upsertedSince(time.Unix(0, 0))
	if !r.changesDefaults() && (!misplaced || !r.moves) {
		return nil, nil
	}
	r.layout, err = after.Layout(ctx)
	return r, err
}

// upsertedSince reports whether a snapshot since then added equality deletes. Those name a partition of their
// writer's spec, and apply to no file of another.
func (s *snapshot) upsertedSince(since time.Time) bool {
	for ancestor := range s.Ancestors(s.Head()) {
		count, _ := strconv.Atoi(ancestor.Summary["added-equality-delete-files"])
		if count > 0 && ancestor.Time >= since.UnixMilli() {
			return true
		}
	}
	return false
}

func (r *repartition) changesDefaults() bool {
	return r.write.change.Spec != nil || r.write.change.SortOrder != nil
}

func (r *repartition) Info() *table.Info        { return r.write.Info() }
func (r *repartition) Layout() *table.Layout    { return r.layout }
func (r *repartition) RowLayout() *table.Layout { return r.layout }
func (r *repartition) Atomic() bool             { return false }

func (r *repartition) Partition(values []schema.Value) (*table.Partition, error) {
	return r.write.Partition(values)
}

func (r *repartition) Misplaced(p *table.Partition) bool {
	return !r.write.Spec.Owns(p.Key) && r.moves
}

func (r *repartition) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := r.refresh(ctx)
	if err != nil {
		return nil, err
	}
	change, err := r.changeOf(s)
	if err != nil {
		return nil, err
	}
	return s.after(change)
}

// changeOf returns what is left to record. It is a conflict if that would not lead to the planned spec and schema.
func (r *repartition) changeOf(s *snapshot) (*metadata.Change, error) {
	conflict := failure.Conflictf("%s: another writer changed the schema or the partitioning; run again", r.name)
	if s.UUID != r.write.UUID || s.SchemaID != r.write.SchemaID || s.Version != r.write.Version {
		return nil, conflict
	}
	change, err := s.Arrange(r.wanted)
	if err != nil {
		return nil, err
	}
	spec := s.Spec
	if change.Spec != nil {
		spec = change.Spec
	}
	if spec.ID != r.write.SpecID || !slices.Equal(spec.Fields, r.write.Spec.Fields) {
		return nil, conflict
	}
	return change, nil
}

// Record adds no snapshot. The run's snapshots say what it changed, so that an undo can change it back.
func (r *repartition) Record(ctx context.Context, run table.Run) (table.Outcome, error) {
	var outcome table.Outcome
	if !r.changesDefaults() {
		return outcome, nil
	}
	_, err := commit(ctx, r.refresh, table.Configure, func(s *snapshot, _ *draft) (*metadata.Change, struct{}, error) {
		change, err := r.changeOf(s)
		if err != nil || change.Spec == nil && change.SortOrder == nil {
			return nil, struct{}{}, err
		}
		outcome.Version = version(s.Head())
		return change, struct{}{}, nil
	})
	if err != nil {
		return table.Outcome{}, err
	}
	before := r.write.before
	r.arranged.Store(run.ID, fmt.Sprintf(arrangedFormat,
		before.SpecID, before.SortOrderID, r.write.SpecID, r.write.SortOrderID))
	return outcome, nil
}

// Effects implements table.Repartition. Writers take the default spec when they start, so few need a change.
func (r *repartition) Effects(history []table.Commit) []string {
	if r.write.change.Spec == nil {
		return nil
	}
	did := func(kind table.CommitKind) bool {
		return slices.ContainsFunc(history, func(c table.Commit) bool { return c.Kind == kind })
	}
	var effects []string
	if did(table.Streamed) {
		effects = append(effects, "a running stream may go on writing the old partitions until it is restarted")
	}
	if r.write.before.upsertedSince(time.Unix(0, 0)) {
		effects = append(effects, "start the writer of equality deletes only once every file has moved, "+
			"since its deletes apply to one partitioning alone")
	}
	if did(table.Overwritten) {
		effects = append(effects, "a job that overwrites by partition (overwritePartitions, or a dynamic INSERT "+
			"OVERWRITE) would now replace whole new partitions and so delete other rows: it must overwrite by a filter")
	}
	return effects
}

// restoreDefaults adds to an undo's change the spec and sort order that the run replaced, if they are still its own.
func (s *snapshot) restoreDefaults(change *metadata.Change, versions []string) *metadata.Change {
	var oldSpec, oldOrder, newSpec, newOrder int
	summary := s.snapshotsOf(versions)[0].Summary[arrangedKey]
	if _, err := fmt.Sscanf(summary, arrangedFormat, &oldSpec, &oldOrder, &newSpec, &newOrder); err != nil {
		return change
	}
	dropped := func(id int32) bool { return s.Schema.Chain(id) == nil }
	if spec := s.SpecByID(oldSpec); spec != nil && s.SpecID == newSpec && oldSpec != newSpec {
		// Version 1 has no way back, since its specs only grow.
		lost := slices.ContainsFunc(spec.Fields, func(f metadata.PartitionField) bool { return dropped(f.SourceID) })
		if !lost && s.Version > 1 {
			change.Spec = spec
		}
	}
	if order := s.SortOrderByID(oldOrder); order != nil && s.SortOrderID == newOrder && oldOrder != newOrder {
		if !slices.ContainsFunc(order.Fields, func(f metadata.SortField) bool { return dropped(f.SourceID) }) {
			change.SortOrder = order
		}
	}
	return change
}

// movedPastDeletes reports whether equality deletes since the plan would treat a move's inputs and outputs differently.
func (v *validator) movedPastDeletes(inputs []*located, into []*table.Partition) bool {
	planned := v.Snapshot(v.baseID).Sequence
	return slices.ContainsFunc(inputs, func(e *located) bool { return v.deletes.scopedAfter(e.Partition.Key, planned) }) ||
		slices.ContainsFunc(into, func(p *table.Partition) bool { return v.deletes.scopedAfter(p.Key, planned) })
}

// scopedAfter reports whether an equality delete of just this partition came after a sequence number.
func (x *deleteIndex) scopedAfter(partitionKey string, sequence int64) bool {
	found := false
	x.equalitiesAfter(partitionKey, sequence, func(scope string, run *equalityRun, first int) {
		found = found || scope != everywhere && first < len(run.entries)
	})
	return found
}

// partitionOf finds the spec of a partition that a Repartition gave out.
func (s *snapshot) partitionOf(p *table.Partition) *metadata.Partition {
	for _, spec := range s.Specs {
		if spec.Owns(p.Key) {
			return spec.Partition(p.Values)
		}
	}
	return nil
}
