package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// markerProperty holds a writer's progress. A property outlives snapshots, which expire.
func markerProperty(writer string) string { return writer + ".sequence" }

// Progress implements table.Logged.
func (t *Table) Progress(ctx context.Context, writer string) (table.Marker, error) {
	s, err := t.refresh(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return table.Marker{}, nil
	}
	if err != nil {
		return table.Marker{}, err
	}
	sequence, err := s.Number(markerProperty(writer), 0)
	if err != nil || sequence == 0 {
		return table.Marker{}, err
	}
	return table.Marker{Writer: writer, Sequence: sequence, TableID: s.UUID}, nil
}

// pendingAppend embeds the table as it will be, with any new columns.
type pendingAppend struct {
	*snapshot
	before *snapshot
	change *metadata.Change
	rules  []table.ColumnRule
	// partitions holds each *table.Partition by its key.
	partitions sync.Map
}

// BeginAppend implements table.Logged.
func (t *Table) BeginAppend(ctx context.Context, request table.AppendRequest) (table.PendingAppend, error) {
	s, err := t.permitted(ctx, table.Append)
	if errors.Is(err, fs.ErrNotExist) {
		s, err = t.stage(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	if request.Schema != nil && !extends(request.Schema, s.Schema.Columns) {
		return nil, failure.Conflictf("%s: another writer changed the schema; run again", t.name)
	}
	p := &pendingAppend{snapshot: s, before: s}
	p.change, err = s.Extend(request.Schema)
	if err == nil && p.change.Schema != nil {
		p.snapshot, err = s.after(p.change)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	p.rules = writeDefaults(p.Schema.Fields, p.Schema.Columns, nil)
	return p, nil
}

func (t *Table) stage(ctx context.Context, request table.AppendRequest) (*snapshot, error) {
	if request.Schema == nil {
		return nil, fmt.Errorf("%s: %w", t.name, table.ErrSchemaNeeded)
	}
	definition, err := metadata.Define(request.Schema, request.PartitionBy)
	var state *catalog.State
	if err == nil {
		state, err = t.handle.Stage(ctx, definition)
	}
	if errors.Is(err, catalog.ErrNoStaging) {
		if request.DryRun {
			// The catalog has yet to choose the location.
			preview, err := definition.Table(t.name, time.Now())
			if err != nil {
				return nil, err
			}
			return t.at(&catalog.State{Metadata: preview}), nil
		}
		if request.Provisional {
			return nil, table.ErrFinalSchemaNeeded
		}
		state, err = t.handle.(catalog.Creator).Create(ctx, definition)
	}
	if errors.Is(err, catalog.ErrStale) {
		return nil, failure.Conflictf("%s: another writer created the table; run again", t.name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	staged := t.at(state)
	return staged, staged.permitOwner(ctx, table.Append)
}

func (s *snapshot) after(change *metadata.Change) (*snapshot, error) {
	state := *s.state
	text, err := s.Apply(change, "", time.Now())
	if err == nil {
		state.Metadata, err = metadata.Parse(text)
	}
	return s.owner.at(&state), err
}

// extends reports whether wanted is current with optional fields added at the end of structs.
func extends(wanted, current []schema.Field) bool {
	if len(wanted) < len(current) ||
		slices.ContainsFunc(wanted[len(current):], func(added schema.Field) bool { return added.Required }) {
		return false
	}
	for i, column := range current {
		isPart := len(current) <= 2 && slices.Contains([]string{"element", "key", "value"}, column.Name)
		if wanted[i].Name != column.Name && !isPart ||
			metadata.TypeName(&wanted[i].Type) != metadata.TypeName(&column.Type) ||
			!extends(wanted[i].Fields, column.Fields) {
			return false
		}
	}
	return true
}

func writeDefaults(fields []metadata.Field, columns []schema.Field, above []string) (rules []table.ColumnRule) {
	for i, field := range fields {
		path := append(slices.Clip(above), field.Name)
		if value, err := metadata.ParseDefault(&columns[i].Type, field.WriteDefault); err != nil {
			rules = append(rules, table.ColumnRule{Path: path, Expression: string(field.WriteDefault)})
		} else if value != nil {
			rules = append(rules, table.ColumnRule{Path: path, Default: columns[i].Encode([]byte{}, value)})
		}
		rules = append(rules, writeDefaults(field.Type.Fields, columns[i].Fields, path)...)
	}
	return rules
}

func (p *pendingAppend) Store() store.Store        { return p.store }
func (p *pendingAppend) Layout() *table.Layout     { return p.newRowsLayout() }
func (p *pendingAppend) Rules() []table.ColumnRule { return p.rules }

func (p *pendingAppend) Partition(values []schema.Value) (*table.Partition, error) {
	if len(values) != len(p.Spec.Fields) {
		return nil, fmt.Errorf("%s has %d partition fields, not %d", p.owner.name, len(p.Spec.Fields), len(values))
	}
	source := p.Spec.Partition(slices.Clone(values))
	partition, _ := p.partitions.LoadOrStore(source.Key, p.partition(source))
	return partition.(*table.Partition), nil
}

func (p *pendingAppend) Commit(
	ctx context.Context, files []table.PartitionFiles, marker table.Marker,
) (table.Outcome, error) {
	var entries []manifest.Entry
	var outputs []table.NewFile
	columns := p.measuredColumns()
	tally := newTally()
	for _, group := range files {
		outputs = append(outputs, group.Files...)
		partition := p.Spec.Partition(group.Partition.Values)
		for i := range group.Files {
			entries = append(entries, p.newEntry(&group.Files[i], partition, columns))
			tally.add(&entries[len(entries)-1])
		}
	}
	var recheck table.Recheck
	build := func(s *snapshot, d *draft) (_ *metadata.Change, none table.Outcome, _ error) {
		if err := p.check(s, marker); err != nil {
			return nil, none, err
		}
		err := recheck.Do(len(outputs), func() error { return table.CheckOutputs(ctx, s.store, outputs) })
		if err != nil {
			return nil, none, err
		}
		kept, err := s.liveManifests(ctx)
		if err != nil {
			return nil, none, err
		}
		fresh, err := d.addFiles(ctx, p.snapshot, entries)
		if err != nil {
			return nil, none, err
		}
		summary := tally.summary(s.current(), "append", map[string]string{writerKey: marker.Writer})
		change := *p.change
		change.Properties = map[string]string{markerProperty(marker.Writer): strconv.FormatInt(marker.Sequence, 10)}
		change.Snapshot, err = d.snapshot(ctx, s, slices.Concat(fresh, kept), summary)
		if err != nil {
			return nil, none, err
		}
		change.Snapshot.SchemaID = &p.SchemaID
		return &change, table.Outcome{Version: version(d.snapshotID)}, nil
	}
	return commit(ctx, p.load, table.Append, build)
}

// load returns the staged table for as long as there is no real one.
func (p *pendingAppend) load(ctx context.Context) (*snapshot, error) {
	s, err := p.owner.refresh(ctx)
	if errors.Is(err, fs.ErrNotExist) && p.before.state.File == "" {
		return p.before, nil
	}
	return s, err
}

func (p *pendingAppend) check(s *snapshot, marker table.Marker) error {
	last, err := s.Number(markerProperty(marker.Writer), 0)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", p.owner.name, err)
	case s.UUID != p.UUID:
		return failure.Conflictf("%s: another writer created the table; run again", p.owner.name)
	case s.SchemaID != p.before.SchemaID || len(s.Schemas) > len(p.before.Schemas) || s.Version != p.Version:
		return failure.Conflictf("%s: another writer changed the schema or the format version; run again", p.owner.name)
	case last != marker.Previous:
		return failure.Conflictf("%s: another run of %s has committed; run again", p.owner.name, marker.Writer)
	}
	return nil
}
