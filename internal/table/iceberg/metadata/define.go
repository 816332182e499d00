package metadata

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Definition describes a table that is to be created.
type Definition struct {
	Version      int
	Schema       *Schema
	LastColumnID int32
	Spec         *Spec
}

// Define assigns ids to columns, and reads partitioning such as "region", "day(ts)" or "bucket(16, id)".
func Define(columns []schema.Field, partitionBy []string) (*Definition, error) {
	builder := schemaBuilder{version: 2}
	fields, err := builder.extend(nil, columns)
	if err != nil {
		return nil, err
	}
	d := &Definition{
		builder.version,
		&Schema{Type: "struct", Fields: fields},
		builder.lastID,
		&Spec{Fields: []PartitionField{}},
	}
	d.Schema.Columns = d.Schema.convert(fields, nil)
	d.Spec.Fields, err = parsePartitionFields(d.Schema.Columns, partitionBy)
	for i := range d.Spec.Fields {
		d.Spec.Fields[i].ID = firstPartitionID + int32(i)
	}
	return d, err
}

func parsePartitionField(columns []schema.Field, text string) (PartitionField, error) {
	term := table.ParsePartitionTerm(text, columns)
	name := term.Column
	transform := term.Transform
	suffix := ""
	if transform != "identity" {
		suffix = "_" + strings.Replace(transform, "truncate", "trunc", 1)
	}
	if term.Argument > 0 {
		transform += "[" + strconv.Itoa(term.Argument) + "]"
	}
	source := cmp.Or(schema.Find(columns, []string{name}), schema.Find(columns, strings.Split(name, ".")))
	if source == nil {
		return PartitionField{}, failure.Usagef("cannot partition by %s: there is no column %s", text, name)
	}
	if _, known := parseTransform(transform, &source.Type); !known {
		return PartitionField{}, failure.Usagef(
			"cannot partition a column of type %s by %s; "+
				"use COLUMN, year, month, day or hour(COLUMN), or bucket or truncate(N, COLUMN)",
			source.Describe(),
			text,
		)
	}
	path := (&Schema{Columns: columns}).Path(source.ID)
	return PartitionField{SourceID: source.ID, Name: strings.Join(path, ".") + suffix, Transform: transform}, nil
}

// Table returns the metadata of the empty table.
func (d *Definition) Table(location string, now time.Time) (*Table, error) {
	fields := map[string]any{
		"format-version":       d.Version,
		"table-uuid":           uuid.NewString(),
		"location":             location,
		"last-sequence-number": 0,
		"last-updated-ms":      now.UnixMilli(),
		"last-column-id":       d.LastColumnID,
		"schemas":              []*Schema{d.Schema},
		"current-schema-id":    0,
		"partition-specs": []*Spec{
			d.Spec,
		},
		"default-spec-id":       0,
		"last-partition-id":     firstPartitionID - 1 + len(d.Spec.Fields),
		"sort-orders":           []SortOrder{{Fields: []SortField{}}},
		"default-sort-order-id": 0,
		"properties":            map[string]string{"write.parquet.compression-codec": "zstd"},
	}
	if d.Version >= 3 {
		fields["next-row-id"] = 0
	}
	return Parse(JSON(fields))
}

// Extend returns the change that adds those of the columns that the table lacks. It is empty if there are none.
func (t *Table) Extend(columns []schema.Field) (*Change, error) {
	builder := schemaBuilder{version: t.Version, lastID: t.LastColumnID}
	fields, err := builder.extend(t.Schema.Fields, columns)
	if err != nil || builder.lastID == t.LastColumnID {
		return &Change{}, err
	}
	if builder.version > t.Version {
		return nil, failure.Refusef("a new column's type needs Iceberg format version %d; upgrade the table first",
			builder.version)
	}
	next := &Schema{Type: "struct", Identifiers: t.Schema.Identifiers, Fields: fields}
	for _, older := range t.Schemas {
		next.ID = max(next.ID, older.ID+1)
	}
	return &Change{Schema: next, LastColumnID: builder.lastID}, nil
}

type schemaBuilder struct {
	// version is the lowest format version that has every type so far.
	version int
	lastID  int32
}

func (b *schemaBuilder) extend(fields []Field, columns []schema.Field) ([]Field, error) {
	fields = slices.Clone(fields)
	for _, column := range columns {
		i := slices.IndexFunc(fields, func(field Field) bool { return field.Name == column.Name })
		if i < 0 {
			name := TypeName(&column.Type)
			if name == "" {
				return nil, failure.Refusef("the column %s has type %s, which Iceberg lacks", column.Name, column.Describe())
			}
			if column.Kind == schema.Variant || column.Kind == schema.Null || column.Unit == schema.Nanos {
				b.version = max(b.version, 3)
			}
			b.lastID++
			i = len(fields)
			fields = append(fields, Field{ID: b.lastID, Name: column.Name, Required: column.Required, Type: Type{Name: name}})
		}
		var err error
		fields[i].Type.Fields, err = b.extend(fields[i].Type.Fields, namedParts(&column.Type))
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// namedParts gives the parts of a list or map the names that Iceberg fixes.
func namedParts(t *schema.Type) []schema.Field {
	parts := slices.Clone(t.Fields)
	switch t.Kind {
	case schema.List:
		parts[0].Name = "element"
	case schema.Map:
		parts[0].Name = "key"
		parts[0].Required = true
		parts[1].Name = "value"
	}
	return parts
}
