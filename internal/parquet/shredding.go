package parquet

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// ErrShredded means that a file holds a variant split into typed columns, other than those that are asked for.
var ErrShredded = errors.New("it holds a shredded variant")

// Shredding says which variants of a file are split into which typed columns. It is empty
// if none is. Files can share an output exactly when their shreddings are equal once Sorted.
type Shredding string

// shreddedVariants holds the parts of each shredded variant, by its path.
type shreddedVariants map[string][]schema.Field

// note records a field if it is a shredded variant. Before Parquet had an annotation for them, they were bare structs.
func (v shreddedVariants) note(path []string, wanted *schema.Field, stored *node) {
	if wanted.Nested() && stored.shredded() {
		v[schema.PathKey(path)] = stored.parts()
	}
}

func (v shreddedVariants) encode() Shredding {
	if len(v) == 0 {
		return ""
	}
	text, _ := json.Marshal(v) // Fields are plain data.
	return Shredding(text)
}

// ownShredding is the shredding of a file that is read with its own schema.
func ownShredding(root *node) Shredding {
	variants := shreddedVariants{}
	var walk func(field *schema.Field, stored *node, path []string)
	walk = func(field *schema.Field, stored *node, path []string) {
		if len(path) > 0 {
			variants.note(path, field, stored)
		}
		if field.Kind == schema.Variant {
			return
		}
		children := Children(field)
		for i := range children {
			walk(&children[i], stored.children[i], append(slices.Clip(path), children[i].StoredName()))
		}
	}
	walk(new(root.field()), root, nil)
	return variants.encode()
}

// Apply returns the fields with their variants shredded in this way.
func (s Shredding) Apply(fields []schema.Field) []schema.Field {
	if s == "" {
		return fields
	}
	return s.decode().apply(schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: fields}}, nil)
}

// Sorted leaves out the order of the parts, since readers of variants find them by name.
func (s Shredding) Sorted() Shredding {
	variants := s.decode()
	for path, parts := range variants {
		variants[path] = sortedParts(parts)
	}
	return variants.encode()
}

func (s Shredding) decode() (variants shreddedVariants) {
	_ = json.Unmarshal([]byte(s), &variants) // It is empty, or what encode wrote.
	return variants
}

// apply returns the new children of a field.
func (v shreddedVariants) apply(field schema.Field, path []string) []schema.Field {
	if field.Kind == schema.Variant {
		return v[schema.PathKey(path)]
	}
	children := slices.Clone(field.Fields)
	for i, child := range Children(&field) {
		children[i].Fields = v.apply(child, append(slices.Clip(path), child.StoredName()))
	}
	return children
}

func (n *node) shredded() bool {
	metadata := n.child("metadata")
	return metadata != nil && metadata.Kind == schema.Binary && n.child("typed_value") != nil
}

// parts returns the fields below a shredded variant, without their ids and with the standard name for an element.
// They keep their order, because readers that know no variants see them as a struct.
func (n *node) parts() []schema.Field {
	var parts []schema.Field
	for _, child := range n.children {
		part := schema.Field{Name: child.Name, Required: child.Required, Type: child.Type}
		part.Fields = child.parts()
		if n.Kind == schema.List {
			part.Name = "element"
		}
		parts = append(parts, part)
	}
	return parts
}

// sortedParts returns a copy in which the fields are ordered by name, at every depth.
func sortedParts(parts []schema.Field) []schema.Field {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Fields = sortedParts(parts[i].Fields)
	}
	slices.SortStableFunc(parts, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
	return parts
}

// sameParts reports whether a stored variant is shredded as the wanted one is, or neither is.
func sameParts(wanted *schema.Field, stored *node) bool {
	if len(wanted.Fields) == 0 {
		return stored.child("typed_value") == nil
	}
	return reflect.DeepEqual(sortedParts(wanted.Fields), sortedParts(stored.parts()))
}
