package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	defaultTargetSize = 512 << 20
	codecProperty     = "write.parquet.compression-codec"
	targetProperty    = "write.target-file-size-bytes"
)

var lineageColumns = []schema.Field{
	{Name: "_row_id", ID: 2147483540, Type: schema.Type{Kind: schema.Int, Bits: 64}},
	{Name: "_last_updated_sequence_number", ID: 2147483539, Type: schema.Type{Kind: schema.Int, Bits: 64}},
}

// snapshot is the table as one version of its metadata has it.
type snapshot struct {
	*metadata.Table
	owner *Table
	state *catalog.State
	store store.Store
}

func (t *Table) at(state *catalog.State) *snapshot {
	return &snapshot{state.Metadata, t, state, state.Store}
}

// current returns the head of the main branch, or nil for an empty table.
func (s *snapshot) current() *metadata.Snapshot { return s.Snapshot(s.Head()) }

func version(snapshotID int64) string { return strconv.FormatInt(snapshotID, 10) }

func (s *snapshot) Info() *table.Info {
	info := &table.Info{
		Format: "iceberg", Location: store.LocalPath(s.Location), ID: s.UUID, Version: version(s.Head()),
		Modified: time.UnixMilli(s.Updated), Schema: s.Schema.Columns, PartitionColumns: s.Spec.Columns,
		Properties: s.Properties, Features: []string{fmt.Sprint("format-version-", s.Version)},
	}
	info.TargetSize, _ = s.Number(targetProperty, defaultTargetSize) // Permit reports a bad value.
	info.Order, _ = s.Order()
	for ancestor := range s.Ancestors(s.Head()) {
		if ancestor.ID == s.Head() {
			info.Modified = time.UnixMilli(ancestor.Time)
		}
		if ancestor.Parent == nil {
			info.Created = time.UnixMilli(ancestor.Time)
		}
	}
	return info
}

func (s *snapshot) Permit(ctx context.Context, operation table.Operation) error {
	if reason := s.obstacle(operation); reason != "" {
		return failure.Refusef("cannot %s %s: %s", operation, s.owner.name, reason)
	}
	return s.permitOwner(ctx, operation)
}

func (s *snapshot) obstacle(operation table.Operation) string {
	const elsewhere = "; use the engine that writes the table"
	if s.state.ReadOnly != "" {
		return s.state.ReadOnly
	}
	if s.Properties["encryption.key-id"] != "" || len(s.EncryptionKeys) > 0 {
		return "encryption is not supported" + elsewhere
	}
	for _, spec := range s.Specs {
		if len(spec.Unknown) > 0 {
			return "the partition transform " + spec.Unknown[0] + " is not supported" + elsewhere
		}
	}
	if operation == table.Append && schema.Any(s.Schema.Columns, (*schema.Field).Spatial) {
		return "it has a geometry or geography column, whose values Desilt cannot check" + elsewhere
	}
	switch operation {
	case table.Vacuum:
		if gc, set := s.Properties["gc.enabled"]; set && !strings.EqualFold(gc, "true") {
			return "gc.enabled is " + gc + ", so its files may belong to another table too; set it to true if they do not"
		}
	case table.Compact, table.Append, table.Analyze:
		if len(s.Schema.Unsupported) > 0 {
			return s.Schema.Unsupported[0] + ", which is not supported" + elsewhere
		}
		if _, err := s.Number(targetProperty, 0); err != nil {
			return err.Error()
		}
		if _, err := s.parquetSettings(); err != nil {
			return err.Error()
		}
		if name := s.Properties[codecProperty]; name != "" {
			if _, err := codec.Parse(name); err != nil {
				return codecProperty + ": " + err.Error()
			}
		}
	}
	return ""
}

func (s *snapshot) Layout(context.Context) (*table.Layout, error) {
	layout := s.newRowsLayout()
	layout.LastID = s.LastColumnID
	layout.Dropped = s.DroppedNames()
	layout.Shredded = s.Version >= 3
	layout.IgnoresCalendars = true
	if s.Version >= 3 {
		layout.Fields = append(layout.Fields, lineageColumns...)
		layout.RowID = lineageColumns[0].Name
		layout.RowVersion = lineageColumns[1].Name
	}
	return layout, nil
}

// newRowsLayout has no lineage columns, since new rows inherit their lineage.
func (s *snapshot) newRowsLayout() *table.Layout {
	settings, _ := s.parquetSettings() // Permit reports a bad value.
	return &table.Layout{
		Fields:  stored(s.Schema.Columns),
		ByID:    true,
		Mapped:  true,
		Codec:   strings.ToLower(s.Properties[codecProperty]),
		Parquet: settings,
	}
}

// stored leaves out the columns of type unknown, which files do not hold.
func stored(columns []schema.Field) []schema.Field {
	kept := slices.DeleteFunc(slices.Clone(columns), func(column schema.Field) bool { return column.Kind == schema.Null })
	if len(kept) == 0 {
		return columns
	}
	for i := range kept {
		kept[i].Type = storedType(kept[i].Type)
	}
	return kept
}

func storedType(t schema.Type) schema.Type {
	if t.Kind == schema.Struct {
		t.Fields = stored(t.Fields)
		return t
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = storedType(t.Fields[i].Type)
	}
	return t
}

// spelled gives a new data file's path the scheme that the table's own paths have.
func (s *snapshot) spelled(path string) string {
	dir := s.Dir("data")
	if below, inside := strings.CutPrefix(path, store.LocalPath(dir)); inside {
		return dir + below
	}
	return path
}
