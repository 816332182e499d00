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
	write    *pendingAppend
	layout   *table.Layout
	obstacle string
	// filesMove says that some files were in another spec at the start.
	filesMove bool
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
	r := &repartition{Table: t, wanted: wanted, write: &pendingAppend{snapshot: after, before: s, change: change}}
	r.filesMove = misplaced
	if !r.changesDefaults() && !misplaced {
		return nil, nil
	}
	if wanted.PartitionBy == nil {
		r.obstacle = r.whyFilesStay()
	} else if err := r.checkWriters(); err != nil {
		return nil, err
	}
	r.layout, err = after.Layout(ctx)
	return r, err
}

// whyFilesStay returns what stands against moving files that nobody asked to move, or "".
func (r *repartition) whyFilesStay() string {
	if r.write.before.upsertedSince(time.Unix(0, 0)) {
		return "the table has had equality deletes, and their writer would miss rows that move"
	}
	return r.overwriteHazard(r.write.before)
}

// checkWriters refuses a partitioning under which one of the table's writers would leave other rows than it means to.
func (r *repartition) checkWriters() error {
	if r.filesMove && r.write.before.upsertedSince(time.Now().Add(-upsertPause)) {
		return failure.Refusef("cannot repartition %s: a writer such as Flink added equality deletes in the last "+
			"hour, and its deletes would miss the rows that move; stop it, and restart it afterwards", r.name)
	}
	return r.checkOverwrites(r.write.before)
}

// checkOverwrites refuses the partitioning that was asked for if a snapshot shows a job that depends on the old one.
func (r *repartition) checkOverwrites(s *snapshot) error {
	newSpec := r.write.change.Spec != nil
	if r.wanted.PartitionBy == nil || !r.filesMove && !newSpec {
		return nil
	}
	hazard := r.overwriteHazard(s)
	switch {
	case hazard == "":
		return nil
	case newSpec && s.SpecID == r.write.SpecID:
		return failure.Refusef("%s has its new partitioning already, but no more files move: %s", r.name, hazard)
	}
	return failure.Refusef("cannot repartition %s: %s", r.name, hazard)
}

// overwriteHazard is empty unless a job may overwrite by partition. Such a job replaces the files of its own spec
// that share a partition with its rows, so both a new spec and a file that moves change what it deletes.
func (r *repartition) overwriteHazard(s *snapshot) string {
	found := s.partitionOverwrite(0)
	if found == nil || r.wanted.OverwritesChecked {
		return ""
	}
	return found.OverwriteHazard() + "; " + table.OverwriteRemedy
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
func (r *repartition) Obstacle() string         { return r.obstacle }
func (r *repartition) Atomic() bool             { return false }

func (r *repartition) CheckPartitions([]*table.Partition) error { return nil }

func (r *repartition) Partition(values []schema.Value) (*table.Partition, error) {
	return r.write.Partition(values)
}

func (r *repartition) Misplaced(p *table.Partition) bool {
	return !r.write.Spec.Owns(p.Key)
}

// Snapshot comes before each plan, and so looks again for what stands against the moves.
func (r *repartition) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := r.refresh(ctx)
	if err != nil {
		return nil, err
	}
	change, err := r.changeOf(s)
	if err != nil {
		return nil, err
	}
	if r.wanted.PartitionBy == nil && r.obstacle == "" {
		r.obstacle = r.overwriteHazard(s)
	}
	return s.after(change)
}

func (r *repartition) Replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	return r.commitRewrites(ctx, base, replacement, r.wanted.OverwritesChecked)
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
	return change, r.checkOverwrites(s)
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
	if r.write.before.partitionOverwrite(0) != nil {
		effects = append(effects, "a job that overwrites by partition (overwritePartitions, or a dynamic INSERT "+
			"OVERWRITE) would now replace whole new partitions and so delete other rows: it must overwrite by a filter")
	}
	return effects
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
	x.equalitiesAfter(partitionKey, sequence, func(scope string, run *deleteRun, first int) {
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
