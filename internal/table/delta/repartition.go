package delta

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

const (
	clusteringFeature    = "clustering"
	clusterOperation     = "CLUSTER BY"
	maxClusteringColumns = 4
)

// repartition changes the partition or clustering columns. All files of a Delta table share its partition
// columns, so these change in the one commit that replaces every file.
type repartition struct {
	*Table
	wanted table.Arrangement
	// write has the table as it was planned on, and as it will be.
	write *pendingAppend
	info  table.Info
	// rows and layout read the old files and write the new ones.
	rows, layout *table.Layout
	// settled holds the files that are no part of the move, by the path of their keys.
	settled map[uint64]bool
}

// BeginRepartition implements table.Table.
func (t *Table) BeginRepartition(ctx context.Context, wanted table.Arrangement) (table.Repartition, error) {
	if !wanted.Stated() {
		return nil, nil
	}
	base, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	if err := base.Permit(ctx, table.Compact); err != nil {
		return nil, err
	}
	target, err := base.arranged(wanted)
	if err != nil {
		return nil, err
	}
	r := &repartition{Table: t, wanted: wanted, write: &pendingAppend{base: base, target: target}, info: target.info}
	if !r.Atomic() && target.info.Order.String() == base.info.Order.String() {
		return nil, nil
	}
	r.info.PartitionColumns = slices.Clone(target.partitionColumns)
	for _, generated := range r.addedColumns() {
		r.info.PartitionColumns[target.partitionIndex(&generated.Field)] = generated
	}
	if err := r.check(); err != nil {
		return nil, failure.Refusef("cannot repartition %s: %w", t.location, err)
	}
	if err := r.checkHistory(ctx, base, -1); err != nil {
		return nil, err
	}
	r.describeFiles(ctx)
	return r, nil
}

// checkHistory refuses if the commits after a version depend on the old partitions.
func (r *repartition) checkHistory(ctx context.Context, s *snapshot, after int64) error {
	if err := r.checkOverwrites(ctx, s, after); err != nil {
		return err
	}
	return r.checkFeed(ctx, s, after, restartFeed)
}

// arranged returns the snapshot with the definition and the clustering that an arrangement asks for.
func (s *snapshot) arranged(wanted table.Arrangement) (*snapshot, error) {
	order := s.info.Order
	if wanted.ClusterBy != nil {
		order = table.Order{}
		for _, key := range wanted.ClusterBy.Keys {
			if key.Descending || key.NullsLast {
				return nil, failure.Usagef("Delta's clustering columns have no direction; give only their names")
			}
			order.Curve = table.Hilbert
			order.Keys = append(order.Keys, key)
		}
	}
	clustered := len(order.Keys) > 0
	switch {
	case len(order.Keys) > maxClusteringColumns:
		return nil, failure.Usagef("a Delta table has at most %d clustering columns", maxClusteringColumns)
	case len(wanted.PartitionBy) > 0 && (clustered || s.supports(clusteringFeature)):
		return nil, failure.Usagef("cannot partition %s: a Delta table is either clustered or partitioned",
			s.table.location)
	}
	terms := wanted.PartitionBy
	if terms == nil && !clustered {
		terms = s.metadata.PartitionColumns
	}
	target, err := s.partitionedBy(terms)
	if err == nil && clustered {
		target, err = s.redefined(s.protocol.withWriterFeatures("domainMetadata", clusteringFeature), target.metadata)
	}
	if err != nil {
		return nil, err
	}
	target.info.Order = order
	target.partitionedBefore = s.metadata.PartitionColumns
	return target, nil
}

// addedColumns returns the generated columns that the table does not have yet.
func (r *repartition) addedColumns() []table.PartitionColumn {
	return slices.DeleteFunc(r.write.target.generatedColumns(nil), func(c table.PartitionColumn) bool {
		return schema.Index(r.write.base.fields, c.Name) >= 0
	})
}

// describeFiles gives each old partition column an id, by which File.Constants fills it in.
func (r *repartition) describeFiles(ctx context.Context) {
	base := r.write.base
	target := r.write.target
	r.rows, _ = base.Layout(ctx) // It cannot fail.
	isColumn := func(f schema.Field) bool { return schema.Index(base.fields, f.Name) >= 0 }
	lineage := slices.DeleteFunc(r.rows.Fields, isColumn)
	fields := optional(prune(base.fields, func(f *schema.Field) bool { return f.Kind != schema.Null }), false)
	base.setExistsDefaults(fields)
	for i, column := range base.partitionColumns {
		field := &fields[schema.Index(fields, column.Name)]
		field.ID = base.constantID(i)
		field.Default = nil
		field.UnknownDefault = ""
		// Readers take the log's value even where a file has another, as after CONVERT TO DELTA.
		field.Aliases = []string{parquet.NoMatch}
	}
	// An undo drops the generated columns that the repartitioning added.
	fields = slices.DeleteFunc(fields, func(f schema.Field) bool { return schema.Index(target.fields, f.Name) < 0 })
	r.rows.Fields = slices.Concat(fields, lineage)
	r.layout = new(*r.rows)
	r.layout.Fields = slices.DeleteFunc(slices.Clone(r.rows.Fields), func(f schema.Field) bool {
		return target.partitionIndex(&f) >= 0 && !target.storesPartitionColumns()
	})
}

func (r *repartition) Info() *table.Info               { return &r.info }
func (r *repartition) Layout() *table.Layout           { return r.layout }
func (r *repartition) RowLayout() *table.Layout        { return r.rows }
func (r *repartition) Obstacle() string                { return "" }
func (r *repartition) Misplaced(*table.Partition) bool { return r.Atomic() }

func (r *repartition) Atomic() bool {
	return !slices.Equal(storedPartitionNames(r.write.base), storedPartitionNames(r.write.target))
}

func (r *repartition) Partition(values []schema.Value) (*table.Partition, error) {
	partition, err := r.write.Partition(values)
	if err != nil {
		return nil, failure.Refusef("cannot repartition %s: %w; update such rows to null or to another value first, "+
			"or use --cluster-by", r.location, err)
	}
	return partition, nil
}

func (r *repartition) CheckPartitions([]*table.Partition) error { return nil }

func (r *repartition) isSettled(a *fileAction) bool {
	return r.settled != nil && r.settled[r.keyOf(a).path]
}

func (r *repartition) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := r.refresh(ctx)
	if err != nil {
		return nil, err
	}
	info := r.info
	info.Version = s.info.Version
	return &movingSnapshot{snapshot: s, of: r, described: info}, r.checkUnchanged(s)
}

func (r *repartition) checkUnchanged(s *snapshot) error {
	base := r.write.base
	if base.sameMeaning(s.metadata) && reflect.DeepEqual(base.protocol, s.protocol) &&
		base.domains[clusteringDomain] == s.domains[clusteringDomain] {
		return nil
	}
	return failure.Conflictf("another writer changed the schema or properties of %s; run the command again", r.location)
}

// movingSnapshot shows the old files under the new definition.
type movingSnapshot struct {
	*snapshot
	of        *repartition
	described table.Info
}

func (s *movingSnapshot) Info() *table.Info { return &s.described }

func (s *movingSnapshot) Layout(context.Context) (*table.Layout, error) { return s.of.layout, nil }

func (s *movingSnapshot) Files(ctx context.Context, scan table.Scan, visit func(*table.File) error) error {
	builder := s.newFileBuilder(scan)
	constants := map[*table.Partition]map[int32][]byte{}
	var file table.File
	return s.replay(ctx, needs{paths: true, details: true, stats: len(scan.Bounds) > 0}, func(a *fileAction) error {
		if s.of.isSettled(a) {
			return nil
		}
		if kept, err := builder.build(a, &file); !kept || err != nil {
			return err
		}
		if constants[file.Partition] == nil {
			constants[file.Partition] = s.constantsOf(file.Partition)
		}
		file.Constants = constants[file.Partition]
		if builder.last.zoneUnknown {
			file.Pinned = "the log has its partition's timestamp in a time zone that it does not record"
		}
		if column := s.of.droppedEmptyColumn(file.Partition); column != "" {
			file.Pinned = "its partition value of " + column + " is empty, which only some readers take for null; " +
				"update such rows to null or to another value first, or keep partitioning by " + column
		}
		return visit(&file)
	})
}

// droppedEmptyColumn names a column whose empty value would move from the log into the files, or returns "".
// Readers disagree on such a value in the log (see isNull), so no value in a file reads the same to all of them.
func (r *repartition) droppedEmptyColumn(partition *table.Partition) string {
	for i, value := range partition.Values {
		column := &partition.Columns[i].Field
		if value == "" && r.write.target.partitionIndex(column) < 0 {
			return column.Name
		}
	}
	return ""
}

func (d *definition) constantsOf(partition *table.Partition) map[int32][]byte {
	constants := map[int32][]byte{}
	for i, value := range partition.Values {
		if value != nil {
			constants[d.constantID(i)] = d.partitionColumns[i].Encode([]byte{}, value)
		}
	}
	return constants
}

func (r *repartition) Record(ctx context.Context, run table.Run) (table.Outcome, error) {
	return r.Replace(ctx, "", table.Replacement{Run: run})
}

// Replace needs no base version, since it compares its inputs with all the live files.
func (r *repartition) Replace(ctx context.Context, _ string, replacement table.Replacement) (table.Outcome, error) {
	outputs := outputsOf(replacement.Rewrites)
	version, err := r.commit(ctx, r.refresh, func(s *snapshot) (*draft, error) {
		if err := r.checkUnchanged(s); err != nil {
			return nil, err
		}
		if err := s.Permit(ctx, table.Compact); err != nil {
			return nil, err
		}
		if err := r.checkHistory(ctx, s, r.write.base.version); err != nil {
			return nil, err
		}
		if r.Atomic() {
			if err := r.checkCovers(ctx, s, replacement.Rewrites); err != nil {
				return nil, err
			}
		}
		if err := table.CheckOutputs(ctx, r.store, outputs); err != nil {
			return nil, err
		}
		if err := replacement.CheckTime(); err != nil {
			return nil, err
		}
		return r.draft(s, replacement)
	})
	return outcomeOf(version), err
}

func outputsOf(rewrites []table.Rewrite) []table.NewFile {
	var outputs []table.NewFile
	for _, rewrite := range rewrites {
		outputs = append(outputs, rewrite.Added...)
	}
	return outputs
}

// checkCovers returns ErrBehind unless the rewrites replace exactly the live files, with their deletion vectors.
func (r *repartition) checkCovers(ctx context.Context, s *snapshot, rewrites []table.Rewrite) error {
	unseen := map[fileKey]bool{}
	err := r.eachInput(rewrites, func(_ int, a *fileAction) error {
		if unseen[r.keyOf(a)] {
			return fmt.Errorf("the plan for %s names %s twice; plan again", r.location, a.path)
		}
		unseen[r.keyOf(a)] = true
		return nil
	})
	if err != nil {
		return err
	}
	behind := false
	err = s.replay(ctx, needs{paths: true, details: true}, func(a *fileAction) error {
		if r.isSettled(a) {
			return nil
		}
		key := r.keyOf(a)
		behind = behind || !unseen[key]
		delete(unseen, key)
		return nil
	})
	if err == nil && (behind || len(unseen) > 0) {
		return table.ErrBehind
	}
	return err
}

func (r *repartition) draft(s *snapshot, replacement table.Replacement) (*draft, error) {
	// Comments and identity counters may have changed since the plan.
	target, err := s.arranged(r.wanted)
	if err != nil {
		return nil, err
	}
	d := &draft{info: target.optimizeInfo(replacement)}
	if !reflect.DeepEqual(target.protocol, s.protocol) {
		d.protocol = target.protocol
	}
	if r.wanted.ClusterBy != nil && target.supports(clusteringFeature) {
		d.domains = []domain{target.clusteringDomain()}
	}
	if !r.Atomic() {
		d.info.Operation = clusterOperation
		d.info.Metrics = nil
		d.info.Parameters = undo.MarkRun(map[string]string{"clusterBy": columnList(target.info.Order)}, replacement.Run)
		return d, nil
	}
	d.metadata = target.metadata
	d.info.Parameters["partitionBy"] = string(marshal(target.metadata.PartitionColumns))
	d.adds, err = target.movedAdds(replacement)
	if err != nil {
		return nil, err
	}
	d.removes = func(visit func(*fileAction) error) error {
		return r.eachInput(replacement.Rewrites, func(_ int, a *fileAction) error { return visit(a) })
	}
	return d, nil
}

// movedAdds returns the add actions of files that have moved to the snapshot's partitions.
func (s *snapshot) movedAdds(replacement table.Replacement) ([]fileAction, error) {
	var adds []fileAction
	stats := s.newStatsWriter(replacement.Order)
	marks := s.marksFor(replacement.Order)
	for _, rewrite := range replacement.Rewrites {
		for i := range rewrite.Added {
			values, err := s.spellPartition(rewrite.Into[i].Values)
			if err != nil {
				return nil, err
			}
			add := s.table.newAdd(&rewrite.Added[i], values, stats)
			if !rewrite.Unordered {
				add.setExtras(marks)
			}
			adds = append(adds, add)
		}
	}
	return adds, nil
}

// clusteringDomain records the snapshot's order as Spark does, by stored names.
func (s *snapshot) clusteringDomain() domain {
	columns := [][]string{}
	for _, key := range s.info.Order.Keys {
		stored, _ := storedPath(s.fields, key.Path)
		columns = append(columns, stored)
	}
	config := marshal(jsonObject{"clusteringColumns": columns, "domainName": clusteringDomain})
	return domain{Domain: clusteringDomain, Configuration: string(config)}
}
