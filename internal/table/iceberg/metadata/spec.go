package metadata

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// longestDirName keeps a folder's name within what file systems allow. Iceberg reads nothing from it.
const longestDirName = 200

// Spec is one way of partitioning the table.
type Spec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`

	// Columns are Fields in our terms. The values of an unknown transform are text.
	Columns []table.PartitionColumn `json:"-"`
	// Unknown lists the transforms that we cannot compute.
	Unknown []string `json:"-"`
}

// PartitionField is one level of a Spec.
type PartitionField struct {
	SourceID  int32  `json:"source-id"`
	ID        int32  `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}

func (t *Table) bindSpecs() error {
	for _, spec := range t.Specs {
		if spec == nil {
			return errors.New("a partition spec is null")
		}
		spec.Fields = append([]PartitionField{}, spec.Fields...)
		for i := range spec.Fields {
			if spec.Fields[i].ID == 0 {
				spec.Fields[i].ID = firstPartitionID + int32(i)
			}
			column, known := t.partitionColumn(spec.Fields[i])
			spec.Columns = append(spec.Columns, column)
			if !known {
				spec.Unknown = append(spec.Unknown, spec.Fields[i].Transform)
			}
		}
	}
	t.Spec = t.SpecByID(t.SpecID)
	if t.Spec == nil {
		return fmt.Errorf("its default partition spec, %d, is missing", t.SpecID)
	}
	return nil
}

func (t *Table) partitionColumn(field PartitionField) (table.PartitionColumn, bool) {
	column := table.PartitionColumn{Transform: field.Transform}
	column.Field = schema.Field{Name: field.Name, ID: field.ID, Type: plainTypes["string"]}
	chain := t.Chain(field.SourceID)
	if chain == nil {
		return column, field.Transform == "void"
	}
	parsed, known := parseTransform(field.Transform, &chain[len(chain)-1].Type)
	if !known {
		return column, false
	}
	column.Type = parsed.result
	column.Transform = parsed.name
	column.Argument = parsed.argument
	column.Source = t.Schema.Path(field.SourceID)
	if parsed.apply != nil {
		column.Apply = func(value schema.Value) schema.Value {
			if value == nil {
				return nil
			}
			return parsed.apply(value)
		}
	}
	return column, true
}

// SpecByID returns the spec with this id, or nil.
func (t *Table) SpecByID(id int) *Spec {
	if i := slices.IndexFunc(t.Specs, func(spec *Spec) bool { return spec.ID == id }); i >= 0 {
		return t.Specs[i]
	}
	return nil
}

// Unpartitioned reports whether all rows fall into one partition.
func (s *Spec) Unpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(field PartitionField) bool { return field.Transform != "void" })
}

// Partition is one combination of a spec's values.
type Partition struct {
	SpecID int
	Values []schema.Value
	// Key is equal exactly for equal specs and values, whatever types were promoted since.
	Key string
}

// Partition returns the partition with these values.
func (s *Spec) Partition(values []schema.Value) *Partition {
	key := "spec-" + strconv.Itoa(s.ID)
	for i, value := range values {
		key += "/" + url.QueryEscape(s.Fields[i].Name)
		if value != nil {
			widest := s.Columns[i].Type
			widest.Bits = 64
			key += "=" + url.QueryEscape(widest.Format(value))
		}
	}
	return &Partition{s.ID, values, key}
}

// Owns reports whether a partition's Key is of this spec.
func (s *Spec) Owns(key string) bool {
	name, _, _ := strings.Cut(key, "/")
	return name == s.Partition(nil).Key
}

// Dir returns the folder of a partition below dir, spelled as other engines spell it.
func (s *Spec) Dir(dir string, values []schema.Value) string {
	for i, value := range values {
		name := url.QueryEscape(s.Fields[i].Name) + "=" + url.QueryEscape(spell(&s.Columns[i], value))
		if len(name) > longestDirName {
			name = strings.ReplaceAll(name[:longestDirName], "%", "_")
		}
		dir += "/" + name
	}
	return dir
}

func spell(column *table.PartitionColumn, value schema.Value) string {
	number, _ := value.(int64)
	text, _ := value.(string)
	switch {
	case value == nil:
		return "null"
	case column.Transform == "year":
		return strconv.FormatInt(1970+number, 10)
	case column.Transform == "month":
		return time.Unix(0, 0).UTC().AddDate(0, int(number), 0).Format("2006-01")
	case column.Transform == "hour":
		return time.Unix(3600*number, 0).UTC().Format("2006-01-02-15")
	case column.Annotation == schema.UUID:
		return uuid.UUID([]byte(text)).String()
	case column.Kind == schema.Binary || column.Kind == schema.Fixed:
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return column.Format(value)
}

// SchemaFor returns the newest schema that has all of a spec's source columns, or else the current one.
func (t *Table) SchemaFor(spec *Spec) *Schema {
	for _, candidate := range slices.Backward(append(slices.Clip(t.Schemas), t.Schema)) {
		lacks := func(field PartitionField) bool { return candidate.Chain(field.SourceID) == nil }
		if !slices.ContainsFunc(spec.Fields, lacks) {
			return candidate
		}
	}
	return t.Schema
}
