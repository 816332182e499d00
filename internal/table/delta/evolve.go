package delta

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const maxColumnIDProperty = "delta.columnMapping.maxColumnId"

// typeFeatures are the table features that types need.
var typeFeatures = map[string]string{"timestamp_ntz": "timestampNtz", "variant": "variantType"}

// newTable returns the table that a request would create, as a snapshot of version -1.
func (t *Table) newTable(request table.AppendRequest) (*snapshot, error) {
	if request.Schema == nil {
		return nil, fmt.Errorf("%s: %w", t.location, table.ErrSchemaNeeded)
	}
	var w schemaWriter
	root := w.typeOf(&schema.Type{Kind: schema.Struct, Fields: request.Schema})
	if w.err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", t.location, w.err)
	}
	m := metadata{
		ID:           uuid.NewString(),
		SchemaString: string(marshal(root)),
		CreatedTime:  new(t.options.Now().UnixMilli()),
	}
	m.Format.Provider = "parquet"
	p := &protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	if w.features != nil {
		p = &protocol{3, 7, w.features, slices.Concat(impliedFeatures[2], w.features)}
	}
	s := &snapshot{table: t, version: -1, checkpoint: &checkpoint{checkpointFiles: checkpointFiles{version: -1}}}
	s, err := s.redefined(p, m.with(nil))
	if err != nil {
		return nil, err
	}
	return s.partitionedBy(request.PartitionBy)
}

// redefined returns a snapshot that describes a write, and has no files of its own.
func (s *snapshot) redefined(p *protocol, m *metadata) (_ *snapshot, err error) {
	changed := *s
	changed.definition, err = define(p, m)
	if err != nil {
		return nil, failure.Refusef("cannot write to %s: %w", s.table.location, err)
	}
	changed.partitions = newPartitions(s.table, changed.definition)
	changed.info = changed.describe(s.table.location)
	changed.info.Version = s.info.Version
	changed.info.Order = s.info.Order
	return &changed, nil
}

// withSchema adds the fields that wanted has beyond the table's own.
func (s *snapshot) withSchema(wanted []schema.Field) (*snapshot, error) {
	root, err := decodeSchema(s.metadata.SchemaString)
	if err != nil {
		return nil, err
	}
	w := s.newSchemaWriter()
	oldRow := &schema.Type{Kind: schema.Struct, Fields: s.fields}
	wantedRow := &schema.Type{Kind: schema.Struct, Fields: wanted}
	compatible := w.extend(root, oldRow, wantedRow)
	if !compatible {
		return nil, failure.Conflictf("another writer created %s or changed its schema; run the command again",
			s.table.location)
	}
	if w.err != nil {
		return nil, fmt.Errorf("cannot add columns to %s: %w", s.table.location, w.err)
	}
	for _, feature := range w.features {
		if !s.supports(feature) && !s.supports(feature+"-preview") {
			return nil, failure.Refusef(
				"a new column of %s needs the table feature %s, which would lock out older readers; "+
					"enable it with the engine that owns the table",
				s.table.location, feature)
		}
	}
	if w.added == 0 {
		return s, nil
	}
	m := s.metadata.with(nil)
	m.SchemaString = string(marshal(root))
	if w.mapped {
		m.Configuration[maxColumnIDProperty] = strconv.FormatInt(w.lastID, 10)
	}
	return s.redefined(s.protocol, m)
}

// columnCounter returns the property that new columns advance, if the table has it.
func (d *definition) columnCounter() map[string]string {
	if d.mapping == "" {
		return nil
	}
	return map[string]string{maxColumnIDProperty: d.property(maxColumnIDProperty)}
}

// schemaWriter spells types in Delta's JSON. The first error stays in err.
type schemaWriter struct {
	mapped   bool
	lastID   int64
	added    int
	features []string
	err      error
}

// newSchemaWriter returns a writer of columns that are added to the table.
func (d *definition) newSchemaWriter() *schemaWriter {
	w := &schemaWriter{mapped: d.mapping != ""}
	w.lastID, _ = strconv.ParseInt(d.property(maxColumnIDProperty), 10, 32)
	anyField(d.fields, func(f *schema.Field) bool {
		w.lastID = max(w.lastID, int64(f.ID))
		return false
	})
	return w
}

// extend adds new fields to the JSON of an old type, and reports whether wanted otherwise equals it.
func (w *schemaWriter) extend(written any, old, wanted *schema.Type) bool {
	if old.Kind != wanted.Kind || len(wanted.Fields) < len(old.Fields) || old.Describe() != wanted.Describe() {
		return false
	}
	object, _ := written.(jsonObject)
	if object["type"] == "udt" {
		return w.extend(object["sqlType"], old, wanted)
	}
	switch old.Kind {
	case schema.List:
		return w.extend(object["elementType"], &old.Fields[0].Type, &wanted.Fields[0].Type)
	case schema.Map:
		return w.extend(object["keyType"], &old.Fields[0].Type, &wanted.Fields[0].Type) &&
			w.extend(object["valueType"], &old.Fields[1].Type, &wanted.Fields[1].Type)
	case schema.Struct:
		list := object["fields"].([]any)
		for i := range old.Fields {
			if old.Fields[i].Name != wanted.Fields[i].Name ||
				!w.extend(list[i].(jsonObject)["type"], &old.Fields[i].Type, &wanted.Fields[i].Type) {
				return false
			}
		}
		fields := slices.Clone(wanted.Fields)
		for i := len(list); i < len(fields); i++ {
			fields[i].Required = false
		}
		object["fields"] = w.appendFields(list, fields)
	}
	return true
}

// appendFields spells the fields that the list does not have yet.
func (w *schemaWriter) appendFields(list []any, fields []schema.Field) []any {
	for i := len(list); i < len(fields); i++ {
		field := &fields[i]
		metadata := jsonObject{}
		if k := schema.Index(fields[:i], field.Name); k >= 0 && w.err == nil {
			w.err = failure.Refusef("Delta cannot tell the columns %q and %q apart; rename one", fields[k].Name, field.Name)
		}
		w.added++
		if w.mapped {
			w.lastID++
			metadata[columnIDKey] = w.lastID
			metadata[physicalNameKey] = "col-" + uuid.NewString()
		}
		list = append(list,
			jsonObject{"name": field.Name, "type": w.typeOf(&field.Type), "nullable": !field.Required, "metadata": metadata})
	}
	return list
}

func (w *schemaWriter) typeOf(typ *schema.Type) any {
	switch typ.Kind {
	case schema.Struct:
		return jsonObject{"type": "struct", "fields": w.appendFields([]any{}, typ.Fields)}
	case schema.List:
		return jsonObject{
			"type":         "array",
			"elementType":  w.typeOf(&typ.Fields[0].Type),
			"containsNull": !typ.Fields[0].Required,
		}
	case schema.Map:
		key := w.typeOf(&typ.Fields[0].Type)
		value := w.typeOf(&typ.Fields[1].Type)
		return jsonObject{"type": "map", "keyType": key, "valueType": value, "valueContainsNull": !typ.Fields[1].Required}
	}
	name := typ.SparkName()
	if _, known := parsePrimitive(name); !known && w.err == nil {
		w.err = failure.Refusef("Delta has no type for %s; convert the column first", name)
	}
	if feature := typeFeatures[name]; feature != "" && !slices.Contains(w.features, feature) {
		w.features = append(w.features, feature)
	}
	return name
}
