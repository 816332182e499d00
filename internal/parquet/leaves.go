package parquet

import (
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

// Leaf is a primitive column of a schema, with the levels of the standard layout.
type Leaf struct {
	// Path holds stored names. Lists and maps add "element", "key" or "value".
	Path           []string
	Field          *schema.Field
	MaxDef, MaxRep uint8
	// Steps are the fields from the top-level column down to Field.
	Steps []*schema.Field
}

// Flat reports whether the leaf is reached through structs alone, so that it has one plain value a row.
func (l *Leaf) Flat() bool {
	return !slices.ContainsFunc(l.Steps[:len(l.Steps)-1], func(f *schema.Field) bool { return f.Kind != schema.Struct })
}

// Leaves returns the primitive columns of a schema, depth first.
func Leaves(fields []schema.Field) []Leaf { return appendLeaves(nil, fields, Leaf{}) }

func appendLeaves(leaves []Leaf, fields []schema.Field, parent Leaf) []Leaf {
	for i := range fields {
		leaf, field := parent, &fields[i]
		leaf.Field = field
		leaf.Path = append(slices.Clip(parent.Path), field.StoredName())
		leaf.Steps = append(slices.Clip(parent.Steps), field)
		_, levels := Levels{Def: parent.MaxDef, Rep: parent.MaxRep}.Enter(field)
		leaf.MaxDef = levels.Def
		leaf.MaxRep = levels.Rep
		if field.Nested() {
			leaves = appendLeaves(leaves, Children(field), leaf)
		} else {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

// Children returns the parts of a nested field, named as the standard layout demands.
func Children(field *schema.Field) []schema.Field {
	children := field.Fields
	switch field.Kind {
	case schema.Variant:
		if len(children) > 0 {
			break
		}
		bytes := schema.Type{Kind: schema.Binary}
		return []schema.Field{{Name: "metadata", Required: true, Type: bytes}, {Name: "value", Required: true, Type: bytes}}
	case schema.List:
		children = slices.Clone(children)
		children[0].Physical = "element"
		if field.Annotation == schema.KeySet {
			children[0].Physical = "key"
		}
	case schema.Map:
		children = slices.Clone(children)
		children[0].Physical = "key"
		children[0].Required = true
		children[1].Physical = "value"
	}
	return children
}
