package iceberg

import (
	"context"
	"math"
	"strconv"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func (s *snapshot) Files(ctx context.Context, scan table.Scan, visit func(*table.File) error) error {
	return s.scan(ctx, scan, func(file *table.File, _ *manifest.Entry) error { return visit(file) })
}

func (s *snapshot) scan(ctx context.Context, scan table.Scan, visit func(*table.File, *manifest.Entry) error) error {
	manifests, err := s.liveManifests(ctx)
	if err != nil {
		return err
	}
	read := s.readCached
	data := selectManifests(manifests, holdsData)
	if scan.Summary {
		read = s.read
	}
	d := s.newDescriber(scan)
	if err := d.loadDeletes(ctx, selectManifests(manifests, holdsDeletes), data, read); err != nil {
		return err
	}
	var file table.File
	return s.each(ctx, data, read, func(_ *manifest.File, m *manifest.Manifest) error {
		for i := range m.Live {
			if !d.describe(&file, &m.Live[i]) {
				continue
			}
			if err := visit(&file, &m.Live[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// describer turns manifest entries into files.
type describer struct {
	*snapshot
	keep       func(*table.Partition) bool
	bounds     []*schema.Field
	partitions map[string]*partition
	deletes    *deleteIndex
	rowsIn     map[string]int64
	// handle is the schema that files are planned with, which Replace checks.
	handle  string
	ordered string
	// oldest stands in for the time of an expired snapshot.
	oldest int64
}

type partition struct {
	*table.Partition
	constants map[int32][]byte
	kept      bool
}

func (s *snapshot) newDescriber(scan table.Scan) *describer {
	d := &describer{
		snapshot:   s,
		keep:       scan.Keep,
		partitions: map[string]*partition{},
		handle:     s.handle(),
		oldest:     s.Updated,
	}
	for _, path := range scan.Bounds {
		d.bounds = append(d.bounds, schema.Find(s.Schema.Columns, path))
	}
	if order, exact := s.Order(); exact {
		d.ordered = order.String()
	}
	for ancestor := range s.Ancestors(s.Head()) {
		d.oldest = min(d.oldest, ancestor.Time)
	}
	return d
}

func (s *snapshot) handle() string { return "schema " + strconv.Itoa(s.SchemaID) }

func (d *describer) loadDeletes(ctx context.Context, deletes, data []manifest.File, read manifestReader) error {
	var entries []*manifest.Entry
	err := d.each(ctx, deletes, read, func(_ *manifest.File, m *manifest.Manifest) error {
		for _, e := range m.Live {
			e.Metrics = manifest.Metrics{}
			entries = append(entries, &e)
		}
		return nil
	})
	if err != nil || len(entries) == 0 {
		return err
	}
	d.deletes = d.indexDeletes(entries)
	d.rowsIn = map[string]int64{}
	if len(d.deletes.positions)+len(d.deletes.equalities) == 0 {
		return nil
	}
	return d.each(ctx, data, read, func(_ *manifest.File, m *manifest.Manifest) error {
		for i := range m.Live {
			d.rowsIn[m.Live[i].Partition.Key] += m.Live[i].Rows
			d.rowsIn[everywhere] += m.Live[i].Rows
		}
		return nil
	})
}

// describe fills in file, unless the scan leaves out its partition.
func (d *describer) describe(file *table.File, e *manifest.Entry) bool {
	p := d.partitionOf(e.Partition)
	if !p.kept {
		return false
	}
	*file = table.File{
		Path: store.LocalPath(e.Path), Size: e.Size, Modified: d.oldest, Sequence: e.Sequence, Rows: e.Rows,
		Lineage: lineageOf(e), Constants: p.constants, Handle: d.handle, Partition: p.Partition,
	}
	if added := d.Snapshot(e.SnapshotID); added != nil {
		file.Modified = added.Time
	}
	if e.SortOrderID == int64(d.SortOrderID) && e.Partition.SpecID == d.SpecID {
		file.Ordered = d.ordered
	}
	if e.Encrypted {
		file.Pinned = "it is encrypted"
	} else if e.Format != manifest.Parquet {
		file.Pinned = "it is in " + e.Format + " format; rewrite it with Spark"
	}
	if d.deletes != nil {
		d.deletes.attach(file, e, d.rowsIn)
	}
	for _, column := range d.bounds {
		file.Bounds = append(file.Bounds, rangeOf(column, &e.Metrics))
	}
	return true
}

func lineageOf(e *manifest.Entry) *table.Lineage {
	if e.FirstRowID == manifest.None {
		return nil
	}
	return &table.Lineage{FirstRowID: e.FirstRowID, Version: e.Sequence}
}

func (d *describer) partitionOf(source *metadata.Partition) *partition {
	if known := d.partitions[source.Key]; known != nil {
		return known
	}
	p := &partition{Partition: d.partition(source)}
	p.kept = d.keep == nil || d.keep(p.Partition)
	// Files imported from Hive tables lack their partition columns.
	spec := d.SpecByID(source.SpecID)
	for i, column := range spec.Columns {
		if column.Transform != "identity" {
			continue
		}
		if p.constants == nil {
			p.constants = map[int32][]byte{}
		}
		p.constants[spec.Fields[i].SourceID] = nil
		if source.Values[i] != nil {
			p.constants[spec.Fields[i].SourceID] = column.Encode([]byte{}, source.Values[i])
		}
	}
	d.partitions[source.Key] = p
	return p
}

func (s *snapshot) partition(source *metadata.Partition) *table.Partition {
	spec := s.SpecByID(source.SpecID)
	return &table.Partition{
		Key:     source.Key,
		Columns: spec.Columns,
		Values:  source.Values,
		Dir:     s.partitionDir(source),
	}
}

func rangeOf(column *schema.Field, metrics *manifest.Metrics) table.Range {
	if column == nil {
		return table.Range{Nulls: -1}
	}
	r := table.Range{
		Min:   metadata.DecodeBound(&column.Type, metrics.Bound(manifest.LowerBounds, column.ID)),
		Max:   metadata.DecodeBound(&column.Type, metrics.Bound(manifest.UpperBounds, column.ID)),
		Nulls: metrics.Count(manifest.NullCounts, column.ID),
	}
	// Bounds leave out NaN, which sorts highest.
	if column.Kind == schema.Float && metrics.Count(manifest.NaNCounts, column.ID) > 0 {
		r.Max = math.NaN()
	}
	return r
}
