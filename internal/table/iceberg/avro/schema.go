// Package avro reads and writes the Avro files that hold Iceberg's manifests.
// Callers walk a record field by field, so that they match fields by Iceberg's
// ids and carry column statistics over as raw bytes, without decoding them.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Kind is one of Avro's types.
type Kind uint8

// The kinds. Int also stands for long and enum, and Bytes for string, which are encoded alike.
const (
	Null Kind = iota
	Boolean
	Int
	Float
	Double
	Bytes
	Fixed
	Record
	Array
	Map
	Union
)

// maxNodes bounds the work of skipping one value, since named types can nest exponentially.
const maxNodes = 10_000

// Type is a node of a writer's schema.
type Type struct {
	Kind Kind
	// Size is the length of a Fixed.
	Size int
	// Fields are a record's fields, a union's branches, or the items of an array or map.
	Fields []Field
	nodes  int
}

// Field is a part of a Type. ID is Iceberg's field id, or -1.
type Field struct {
	ID   int
	Type *Type
}

var primitives = map[string]Kind{
	"null": Null, "boolean": Boolean, "int": Int, "long": Int, "enum": Int,
	"float": Float, "double": Double, "bytes": Bytes, "string": Bytes,
}

func parseSchema(text []byte) (*Type, error) {
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return namedTypes{}.parse(tree)
}

type namedTypes map[string]*Type

func (named namedTypes) parse(node any) (*Type, error) {
	switch x := node.(type) {
	case string:
		if kind, ok := primitives[x]; ok {
			return &Type{Kind: kind, nodes: 1}, nil
		}
		if known := named[shortName(x)]; known != nil {
			return known, nil
		}
		return nil, fmt.Errorf("the type %q is unknown", x)
	case []any:
		return named.compose(Union, x)
	case map[string]any:
		parsed, err := named.parseObject(x)
		if name, ok := x["name"].(string); ok && err == nil {
			named[shortName(name)] = parsed
		}
		return parsed, err
	}
	return nil, errors.New("a type is missing")
}

func (named namedTypes) parseObject(object map[string]any) (*Type, error) {
	switch kind, _ := object["type"].(string); kind {
	case "array":
		return named.compose(Array, []any{object["items"]})
	case "map":
		return named.compose(Map, []any{object["values"]})
	case "fixed":
		size, _ := object["size"].(float64)
		return &Type{Kind: Fixed, Size: int(size), nodes: 1}, nil
	case "record":
		fields, _ := object["fields"].([]any)
		types := make([]any, len(fields))
		ids := make([]any, len(fields))
		for i := range fields {
			field, _ := fields[i].(map[string]any)
			types[i] = field["type"]
			ids[i] = field["field-id"]
		}
		record, err := named.compose(Record, types)
		for i := range ids {
			if id, ok := ids[i].(float64); ok && err == nil {
				record.Fields[i].ID = int(id)
			}
		}
		return record, err
	}
	return named.parse(object["type"])
}

func (named namedTypes) compose(kind Kind, parts []any) (*Type, error) {
	composed := &Type{Kind: kind, nodes: 1}
	for _, part := range parts {
		parsed, err := named.parse(part)
		if err != nil {
			return nil, err
		}
		composed.Fields = append(composed.Fields, Field{ID: -1, Type: parsed})
		composed.nodes += parsed.nodes
		if composed.nodes > maxNodes {
			return nil, fmt.Errorf("it has over %d parts", maxNodes)
		}
	}
	return composed, nil
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
