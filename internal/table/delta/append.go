package delta

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	defaultCheckpointInterval = 10
	// mergeSchemaParameter marks an append that added columns.
	mergeSchemaParameter = "mergeSchema"
)

// Progress implements table.Logged.
func (t *Table) Progress(ctx context.Context, writer string) (table.Marker, error) {
	s, err := t.refresh(ctx)
	if isMissingTable(err) {
		return table.Marker{}, nil
	}
	if err != nil {
		return table.Marker{}, err
	}
	txn, found := s.transactions[writer]
	if !found {
		return table.Marker{}, nil
	}
	return table.Marker{Writer: txn.AppID, Sequence: txn.Version, TableID: s.metadata.ID}, nil
}

// pendingAppend is a write that was planned on base, and leaves the table as target defines it.
type pendingAppend struct {
	base, target *snapshot
	info         table.Info
	// values gives the partitionValues by the partition's Key.
	values sync.Map
}

// BeginAppend implements table.Logged.
func (t *Table) BeginAppend(ctx context.Context, request table.AppendRequest) (table.PendingAppend, error) {
	base, err := t.refresh(ctx)
	if isMissingTable(err) {
		base, err = t.newTable(request)
	}
	if err == nil {
		err = base.Permit(ctx, table.Append)
	}
	if err != nil {
		return nil, err
	}
	p := &pendingAppend{base: base, target: base}
	if base.version >= 0 && request.Schema != nil {
		p.target, err = base.withSchema(request.Schema)
	}
	if err != nil {
		return nil, err
	}
	p.info = p.target.info
	p.info.Generated = p.target.generatedColumns(request.Zone)
	return p, nil
}

func (p *pendingAppend) Info() *table.Info         { return &p.info }
func (p *pendingAppend) Store() store.Store        { return p.target.table.store }
func (p *pendingAppend) Layout() *table.Layout     { return p.target.appendLayout() }
func (p *pendingAppend) Rules() []table.ColumnRule { return p.target.rules() }

func (p *pendingAppend) Partition(values []schema.Value) (*table.Partition, error) {
	logged, err := p.target.spellPartition(values)
	if err != nil {
		return nil, err
	}
	found := p.target.partitions.find(spellingKey{values: logged})
	if found.problem != "" {
		return nil, fmt.Errorf("a row cannot be stored, because %s", found.problem)
	}
	p.values.Store(found.Key, logged)
	return found.Partition, nil
}

// spellPartition returns the partitionValues of an add action.
func (d *definition) spellPartition(values []schema.Value) (string, error) {
	logged := map[string]*string{}
	for i, column := range d.partitionColumns {
		logged[column.StoredName()] = nil
		if values[i] == nil {
			continue
		}
		text := spellPartitionValue(&column.Type, values[i])
		newlyEmpty := text == "" && !slices.Contains(d.partitionedBefore, column.Name)
		if newlyEmpty || !utf8.ValidString(text) {
			return "", fmt.Errorf(
				"the partition column %s cannot hold %q, because Delta reads an empty value as null and logs only text",
				column.Name, text)
		}
		logged[column.StoredName()] = &text
	}
	return string(marshal(logged)), nil
}

func spellPartitionValue(typ *schema.Type, value schema.Value) string {
	switch {
	case typ.Kind == schema.Timestamp && typ.UTC:
		return typ.Instant(value.(int64)).Format("2006-01-02T15:04:05.000000Z")
	case typ.Kind == schema.Timestamp:
		return typ.Instant(value.(int64)).Format("2006-01-02 15:04:05.000000")
	}
	return typ.Format(value)
}

func (p *pendingAppend) Commit(
	ctx context.Context, files []table.PartitionFiles, marker table.Marker,
) (table.Outcome, error) {
	t := p.base.table
	var outputs []table.NewFile
	for _, group := range files {
		outputs = append(outputs, group.Files...)
	}
	var recheck table.Recheck
	var follows *snapshot
	version, err := t.commit(ctx, p.latest, func(s *snapshot) (*draft, error) {
		follows = s
		d, err := p.draftDefinition(s)
		if err == nil {
			err = s.Permit(ctx, table.Append)
		}
		if err != nil {
			return nil, err
		}
		if s.lostSequence(marker.Writer) != 0 {
			return nil, t.overwrittenConflict()
		}
		if err := s.draftMarker(ctx, d, marker); err != nil {
			return nil, err
		}
		if err := p.draftFiles(d, files); err != nil {
			return nil, err
		}
		d.info = s.appendInfo(d)
		return d, recheck.Do(len(outputs), func() error { return table.CheckOutputs(ctx, t.store, outputs) })
	})
	if err != nil {
		return table.Outcome{}, err
	}
	follows.pruneCopies(ctx, marker)
	if follows.checkpointDue() {
		// The rows are in. If this fails, the next append tries again.
		_, _ = t.Checkpoint(ctx)
	}
	return outcomeOf(version), nil
}

// latest stands the planned table in for one that does not exist yet.
func (p *pendingAppend) latest(ctx context.Context) (*snapshot, error) {
	s, err := p.base.table.refresh(ctx)
	if isMissingTable(err) && p.base.version < 0 {
		return p.base, nil
	}
	return s, err
}

// checkpointDue reports whether the version after s should get a checkpoint.
func (s *snapshot) checkpointDue() bool {
	interval, _ := strconv.ParseInt(s.property("delta.checkpointInterval"), 10, 64)
	return s.version+1-max(s.checkpoint.version, 0) >= cmp.Or(interval, defaultCheckpointInterval)
}

// draftDefinition creates the table or adds columns, unless the table no longer suits the files.
func (p *pendingAppend) draftDefinition(s *snapshot) (*draft, error) {
	switch {
	case s.version < 0:
		return &draft{header: header{protocol: s.protocol, metadata: s.metadata}}, nil
	case s.takesFilesOf(p.target.definition):
		return &draft{}, nil
	case s.takesFilesOf(p.base.definition) && s.metadata.SchemaString == p.base.metadata.SchemaString &&
		s.property(maxColumnIDProperty) == p.base.property(maxColumnIDProperty):
		changed := s.metadata.with(p.target.columnCounter())
		changed.SchemaString = p.target.metadata.SchemaString
		return &draft{header: header{metadata: changed}}, nil
	}
	return nil, failure.Conflictf("another writer created %s or changed its schema; run the command again",
		s.table.location)
}

func (d *definition) takesFilesOf(other *definition) bool {
	return d.metadata.ID == other.metadata.ID && d.mapping == other.mapping &&
		d.storesPartitionColumns() == other.storesPartitionColumns() &&
		slices.Equal(d.metadata.PartitionColumns, other.metadata.PartitionColumns) &&
		reflect.DeepEqual(d.fields, other.fields) && reflect.DeepEqual(d.rules(), other.rules())
}

func (p *pendingAppend) draftFiles(d *draft, files []table.PartitionFiles) error {
	t := p.base.table
	stats := p.target.newStatsWriter(table.Order{})
	for _, group := range files {
		values, known := p.values.Load(group.Partition.Key)
		if !known {
			return fmt.Errorf("the partition %s is not from this write to %s", group.Partition.Key, t.location)
		}
		for i := range group.Files {
			add := t.newAdd(&group.Files[i], values.(string), stats)
			add.dataChange = true
			d.adds = append(d.adds, add)
		}
	}
	return nil
}

// appendInfo describes a draft that adds files, and perhaps columns.
func (s *snapshot) appendInfo(d *draft) commitInfo {
	var rows, size int64
	for i := range d.adds {
		rows += d.adds[i].rows
		size += d.adds[i].size
	}
	parameters := map[string]string{
		"mode":        "Append",
		"partitionBy": string(marshal(s.metadata.with(nil).PartitionColumns)),
	}
	if d.metadata != nil && s.version >= 0 {
		parameters[mergeSchemaParameter] = "true"
	}
	return commitInfo{
		Operation:      "WRITE",
		Parameters:     parameters,
		IsolationLevel: "Serializable",
		IsBlindAppend:  d.removes == nil,
		Metrics: metrics(map[string]int64{
			"numFiles": int64(len(d.adds)), "numOutputRows": rows, "numOutputBytes": size,
		}),
	}
}
