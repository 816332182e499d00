package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
)

const (
	physicalNameKey = "delta.columnMapping.physicalName"
	columnIDKey     = "delta.columnMapping.id"
	maxSchemaDepth  = 60
)

var charType = lazyregexp.New(`^(?:var)?char\((\d+)\)$`)

// jsonObject is a struct type, a field or a field's metadata. Schemas stay in
// this generic form so that a changed one keeps all that we do not understand.
type jsonObject = map[string]any

// columnNotes is what the schema says of a column beyond its type.
type columnNotes struct {
	path     []string
	typ      schema.Type
	metadata jsonObject
	// unknownType is the name of a type that we cannot handle. The column then passes as binary.
	unknownType string
}

func (c *columnNotes) name() string { return strings.Join(c.path, ".") }

type schemaParser struct {
	mapped bool
	notes  []columnNotes
}

func decodeSchema(text string) (root jsonObject, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&root)
	return root, err
}

func parseSchema(text string, mapped bool) ([]schema.Field, []columnNotes, error) {
	root, err := decodeSchema(text)
	if err != nil {
		return nil, nil, err
	}
	p := schemaParser{mapped: mapped}
	fields, err := p.structFields(root, nil)
	return fields, p.notes, err
}

func (p *schemaParser) structFields(parent jsonObject, path []string) ([]schema.Field, error) {
	list, ok := parent["fields"].([]any)
	if !ok {
		return nil, errors.New("a struct has no list of fields")
	}
	fields := make([]schema.Field, len(list))
	for i, item := range list {
		object, _ := item.(jsonObject)
		name, named := object["name"].(string)
		if !named {
			return nil, errors.New("a field has no name")
		}
		field, err := p.field(name, object["type"], object["nullable"], path)
		if err != nil {
			return nil, err
		}
		metadata, _ := object["metadata"].(jsonObject)
		if len(metadata) > 0 {
			p.notes = append(p.notes, columnNotes{path: extend(path, name), typ: field.Type, metadata: metadata})
		}
		if p.mapped {
			number, _ := metadata[columnIDKey].(json.Number)
			id, err := strconv.ParseInt(string(number), 10, 32)
			field.ID = int32(id)
			field.Physical, _ = metadata[physicalNameKey].(string)
			if err != nil || field.Physical == "" {
				return nil, fmt.Errorf("the column %q lacks its column mapping id or physical name", name)
			}
		}
		fields[i] = field
	}
	return fields, nil
}

func extend(path []string, name string) []string { return append(slices.Clip(path), name) }

func (p *schemaParser) field(name string, typ, nullable any, parent []string) (field schema.Field, err error) {
	field = schema.Field{Name: name, Required: nullable == false}
	field.Type, err = p.typeOf(typ, extend(parent, name))
	return field, err
}

func (p *schemaParser) typeOf(typ any, path []string) (schema.Type, error) {
	if len(path) > maxSchemaDepth {
		return schema.Type{}, fmt.Errorf("the column %q nests more than %d levels deep", path[0], maxSchemaDepth)
	}
	object, _ := typ.(jsonObject)
	switch object["type"] {
	case "struct":
		fields, err := p.structFields(object, path)
		return schema.Type{Kind: schema.Struct, Fields: fields}, err
	case "array":
		element, err := p.field("element", object["elementType"], object["containsNull"], path)
		return schema.Type{Kind: schema.List, Fields: []schema.Field{element}}, err
	case "map":
		key, keyErr := p.field("key", object["keyType"], false, path)
		value, err := p.field("value", object["valueType"], object["valueContainsNull"], path)
		return schema.Type{Kind: schema.Map, Fields: []schema.Field{key, value}}, errors.Join(keyErr, err)
	case "udt":
		return p.typeOf(object["sqlType"], path)
	}
	name, _ := typ.(string)
	parsed, known := parsePrimitive(name)
	if !known {
		p.notes = append(p.notes, columnNotes{path: path, unknownType: string(marshal(typ))})
		return schema.Type{Kind: schema.Binary}, nil
	}
	if charType.MatchString(name) {
		p.notes = append(p.notes, columnNotes{path: path, typ: parsed, metadata: jsonObject{charTypeKey: name}})
	}
	return parsed, nil
}

// charTypeKey is where Spark records that a string has a limited length.
const charTypeKey = "__CHAR_VARCHAR_TYPE_STRING"

func parsePrimitive(name string) (schema.Type, bool) {
	if spatial, ok := schema.ParseSpatial(name); ok {
		return spatial, true
	}
	if charType.MatchString(name) {
		name = "string"
	}
	return schema.ParseSpark(name)
}

// prune returns a copy of fields without those that keep rejects, at any depth
// of structs, and without the structs that are left empty.
func prune(fields []schema.Field, keep func(*schema.Field) bool) (kept []schema.Field) {
	for _, field := range fields {
		if field.Kind == schema.Struct {
			field.Fields = prune(field.Fields, keep)
			if len(field.Fields) > 0 {
				kept = append(kept, field)
			}
		} else if keep(&field) {
			kept = append(kept, field)
		}
	}
	return kept
}

// anyField reports whether a field at any depth passes the test.
func anyField(fields []schema.Field, test func(*schema.Field) bool) bool {
	return slices.ContainsFunc(fields, func(f schema.Field) bool { return test(&f) || anyField(f.Fields, test) })
}
