package metadata

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

// NameMapping is the property that identifies the columns of files without field ids.
const NameMapping = "schema.name-mapping.default"

// Schema is one version of the table's columns, as the metadata file has it.
type Schema struct {
	Type        string  `json:"type"`
	ID          int     `json:"schema-id"`
	Identifiers []int32 `json:"identifier-field-ids,omitempty"`
	Fields      []Field `json:"fields"`

	// Columns are Fields in our terms.
	Columns []schema.Field `json:"-"`
	// Unsupported names the columns that we can neither read nor write, and why.
	Unsupported []string `json:"-"`
}

// Field is a column, or a part of one.
type Field struct {
	ID             int32           `json:"id"`
	Name           string          `json:"name"`
	Required       bool            `json:"required"`
	Type           Type            `json:"type"`
	Doc            string          `json:"doc,omitempty"`
	InitialDefault json.RawMessage `json:"initial-default,omitempty"`
	WriteDefault   json.RawMessage `json:"write-default,omitempty"`
}

// Type is a primitive, or a struct, list or map with its parts as Fields.
type Type struct {
	Name   string
	Fields []Field
}

type nestedType struct {
	Name            string  `json:"type"`
	Fields          []Field `json:"fields,omitzero"`
	ElementID       int32   `json:"element-id,omitempty"`
	Element         *Type   `json:"element,omitempty"`
	ElementRequired *bool   `json:"element-required,omitempty"`
	KeyID           int32   `json:"key-id,omitempty"`
	Key             *Type   `json:"key,omitempty"`
	ValueID         int32   `json:"value-id,omitempty"`
	Value           *Type   `json:"value,omitempty"`
	ValueRequired   *bool   `json:"value-required,omitempty"`
}

// UnmarshalJSON reads a primitive's name or a nested type's object.
func (t *Type) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, &t.Name)
	}
	n := nestedType{ElementRequired: new(bool), ValueRequired: new(bool)}
	if err := json.Unmarshal(text, &n); err != nil {
		return err
	}
	t.Name = n.Name
	switch {
	case n.Name == "struct":
		t.Fields = n.Fields
	case n.Name == "list" && n.Element != nil && n.ElementRequired != nil:
		t.Fields = []Field{{ID: n.ElementID, Name: "element", Required: *n.ElementRequired, Type: *n.Element}}
	case n.Name == "map" && n.Key != nil && n.Value != nil && n.ValueRequired != nil:
		t.Fields = []Field{
			{ID: n.KeyID, Name: "key", Required: true, Type: *n.Key},
			{ID: n.ValueID, Name: "value", Required: *n.ValueRequired, Type: *n.Value},
		}
	default:
		return fmt.Errorf("a type %q is incomplete or unknown", n.Name)
	}
	return nil
}

// MarshalJSON is the inverse of UnmarshalJSON.
func (t Type) MarshalJSON() ([]byte, error) {
	n := nestedType{Name: t.Name}
	switch f := t.Fields; {
	case t.Name == "struct":
		n.Fields = append([]Field{}, f...)
	case len(f) == 1:
		n.ElementID = f[0].ID
		n.Element = &f[0].Type
		n.ElementRequired = &f[0].Required
	case len(f) == 2:
		n.KeyID = f[0].ID
		n.Key = &f[0].Type
		n.ValueID = f[1].ID
		n.Value = &f[1].Type
		n.ValueRequired = &f[1].Required
	default:
		return json.Marshal(t.Name)
	}
	return json.Marshal(n)
}

func (t *Table) bindSchemas() error {
	aliases, err := parseNameMapping(t.Properties[NameMapping])
	if err != nil {
		return err
	}
	for _, s := range t.Schemas {
		if s == nil {
			return errors.New("a schema is null")
		}
		s.Columns = s.convert(s.Fields, aliases)
		if s.ID == t.SchemaID {
			t.Schema = s
		}
	}
	if t.Schema == nil {
		return fmt.Errorf("its current schema, %d, is missing", t.SchemaID)
	}
	return nil
}

func (s *Schema) convert(fields []Field, aliases map[int32][]string) []schema.Field {
	var columns []schema.Field
	for _, field := range fields {
		column := schema.Field{Name: field.Name, ID: field.ID, Required: field.Required, Aliases: aliases[field.ID]}
		var known bool
		column.Type, known = parseType(field.Type)
		if !known {
			s.Unsupported = append(s.Unsupported, fmt.Sprintf("the column %s has type %s", field.Name, field.Type.Name))
		}
		column.Fields = s.convert(field.Type.Fields, aliases)
		value, err := ParseDefault(&column.Type, field.InitialDefault)
		if err != nil {
			column.UnknownDefault = string(field.InitialDefault)
		} else if value != nil {
			column.Default = column.Encode([]byte{}, value)
		}
		columns = append(columns, column)
	}
	return columns
}

type mappedField struct {
	ID     int32         `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

func decodeNameMapping(text string) (mapping []mappedField, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(text, "[]")), &mapping); err != nil {
		return nil, fmt.Errorf("its %s is invalid: %w", NameMapping, err)
	}
	return mapping, nil
}

func eachMapped(fields []mappedField, parent int32, visit func(parent int32, field *mappedField)) {
	for i := range fields {
		visit(parent, &fields[i])
		eachMapped(fields[i].Fields, fields[i].ID, visit)
	}
}

func parseNameMapping(text string) (map[int32][]string, error) {
	mapping, err := decodeNameMapping(text)
	aliases := map[int32][]string{}
	eachMapped(mapping, 0, func(_ int32, field *mappedField) { aliases[field.ID] = field.Names })
	return aliases, err
}

// Chain returns the structs that lead to the column with this id, and then the column. It is nil if there is none.
func (s *Schema) Chain(id int32) []*schema.Field { return chain(s.Columns, id) }

func chain(fields []schema.Field, id int32) []*schema.Field {
	for i := range fields {
		if fields[i].ID == id {
			return []*schema.Field{&fields[i]}
		}
		if fields[i].Kind == schema.Struct {
			if inner := chain(fields[i].Fields, id); inner != nil {
				return append([]*schema.Field{&fields[i]}, inner...)
			}
		}
	}
	return nil
}

// Path returns the names that lead to the column with this id, or nil.
func (s *Schema) Path(id int32) []string {
	var path []string
	for _, field := range s.Chain(id) {
		path = append(path, field.Name)
	}
	return path
}

// Chain is like Schema.Chain, but finds a dropped column too, as it last was.
func (t *Table) Chain(id int32) []*schema.Field {
	found := t.Schema.Chain(id)
	for _, older := range slices.Backward(t.Schemas) {
		if found != nil {
			break
		}
		found = older.Chain(id)
	}
	return found
}
