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
// if none is. Files can share an output exactly when their shreddings are equal.
type Shredding string

// shreddedVariants holds the parts of each shredded variant, by its path.
type shreddedVariants map[string][]schema.Field

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// note records a field if it is a shredded variant. Before Parquet had an annotation for them, they were bare structs.
func (v shreddedVariants) note(path []string, wanted *schema.Field, stored *node) {
	if wanted.Nested() && stored.shredded() {
		v[pathKey(path)] = stored.parts()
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
	var variants shreddedVariants
	_ = json.Unmarshal([]byte(s), &variants) // It is what encode wrote.
	return variants.apply(schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: fields}}, nil)
}

// apply returns the new children of a field.
func (v shreddedVariants) apply(field schema.Field, path []string) []schema.Field {
	if field.Kind == schema.Variant {
		return v[pathKey(path)]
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

// parts returns the fields below a shredded variant. Readers find them by name, so
// their order and ids are left out of account, as is what a writer calls a list's element.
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
	if n.Kind != schema.Map {
		slices.SortStableFunc(parts, comparePartNames)
	}
	return parts
}

// comparePartNames keeps the customary order of metadata, value and typed_value.
func comparePartNames(a, b schema.Field) int {
	const last = "typed_value"
	switch {
	case a.Name == b.Name:
		return 0
	case a.Name == last:
		return 1
	case b.Name == last:
		return -1
	}
	return strings.Compare(a.Name, b.Name)
}

// sameParts reports whether a stored variant is shredded as the wanted one is, or neither is.
func sameParts(wanted *schema.Field, stored *node) bool {
	if len(wanted.Fields) == 0 {
		return stored.child("typed_value") == nil
	}
	return reflect.DeepEqual(wanted.Fields, stored.parts())
}
