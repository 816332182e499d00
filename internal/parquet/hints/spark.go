package hints

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

// sparkHint is Spark's schema, which it trusts over Parquet's. It alone holds intervals, varchar
// lengths, collations, user-defined types and column defaults.
type sparkHint struct {
	// root is a struct type, as Spark spells it in JSON.
	root object
}

// sparkPart is a member of an array or map type, with the member that says whether it may be null.
type sparkPart struct{ name, nullable string }

var sparkParts = map[string][]sparkPart{
	"array": {{"elementType", "containsNull"}},
	"map":   {{"keyType", ""}, {"valueType", "valueContainsNull"}},
}

func readSpark(text string, fields []schema.Field) (*sparkHint, error) {
	root, err := decodeObject(text)
	// Other writers pass on the hint of a file that they read, even if they change the columns.
	if err != nil || textAt(root, "type") != "struct" || !sparkDescribes(root, &schema.Type{Fields: fields}) {
		return nil, errUnreadable
	}
	return &sparkHint{root}, nil
}

func sparkDescribes(sparkType any, stored *schema.Type) bool {
	nested, _ := sparkType.(object)
	kind := textAt(nested, "type")
	if kind == "struct" {
		members, ok := objectsIn(nested["fields"])
		return ok && slices.EqualFunc(members, stored.Fields, func(member object, field schema.Field) bool {
			return textAt(member, "name") == field.Name && sparkDescribes(member["type"], &field.Type)
		})
	}
	parts := sparkParts[kind]
	return parts == nil || slices.EqualFunc(parts, stored.Fields, func(part sparkPart, field schema.Field) bool {
		return sparkDescribes(nested[part.name], &field.Type)
	})
}

func mergeSpark(a, b *sparkHint) (*sparkHint, error) {
	if a == nil {
		a, b = b, a
	}
	if a == nil {
		return nil, nil
	}
	if b == nil {
		if !isPlainSparkType(a.root) {
			return nil, errors.New("only one has Spark's schema, which says more about its columns than Parquet's does")
		}
		return nil, nil
	}
	root, err := mergeSparkStructs(a.root, b.root)
	if err != nil {
		return nil, err
	}
	return &sparkHint{root}, nil
}

// isPlainSparkType reports whether Spark infers the type from Parquet's own schema.
func isPlainSparkType(sparkType any) bool {
	if name, ok := sparkType.(string); ok {
		t, known := schema.ParseSpark(name)
		return known && t.Kind != schema.Null && t.Kind != schema.Variant
	}
	nested, _ := sparkType.(object)
	if members, ok := objectsIn(nested["fields"]); ok {
		return !slices.ContainsFunc(members, func(member object) bool {
			return len(objectAt(member, "metadata")) > 0 || !isPlainSparkType(member["type"])
		})
	}
	parts := sparkParts[textAt(nested, "type")]
	special := func(part sparkPart) bool { return !isPlainSparkType(nested[part.name]) }
	return parts != nil && !slices.ContainsFunc(parts, special)
}

func mergeSparkStructs(a, b object) (object, error) {
	aMembers, _ := objectsIn(a["fields"])
	bMembers, _ := objectsIn(b["fields"])
	inA := byMember(aMembers, "name")
	inB := byMember(bMembers, "name")
	var members []any
	for i, member := range slices.Concat(aMembers, bMembers) {
		name := textAt(member, "name")
		var err error
		switch {
		case inA[name] == nil || inB[name] == nil:
			if objectAt(member, "metadata")["EXISTS_DEFAULT"] != nil {
				return nil, fmt.Errorf("only one has column %s, for which Spark fills in a default", name)
			}
			member = with(member, "nullable", true)
		case i >= len(aMembers):
			continue
		default:
			member, err = mergeSparkMembers(member, inB[name])
		}
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return with(a, "fields", members), nil
}

func byMember(objects []object, key string) map[string]object {
	index := make(map[string]object, len(objects))
	for _, o := range objects {
		index[textAt(o, key)] = o
	}
	return index
}

func mergeSparkMembers(a, b object) (object, error) {
	name := textAt(a, "name")
	// A comment changes no value, so the first one stands, as it does when Spark merges schemas.
	if !reflect.DeepEqual(without(objectAt(a, "metadata"), "comment"), without(objectAt(b, "metadata"), "comment")) {
		return nil, fmt.Errorf("the Spark metadata of column %s differs", name)
	}
	sparkType, err := mergeSparkTypes(name, a["type"], b["type"])
	member := with(a, "type", sparkType)
	member["nullable"] = a["nullable"] != false || b["nullable"] != false
	return member, err
}

func mergeSparkTypes(column string, a, b any) (any, error) {
	if reflect.DeepEqual(a, b) {
		return a, nil
	}
	first, _ := a.(object)
	second, _ := b.(object)
	kind := textAt(first, "type")
	if kind != textAt(second, "type") || kind != "struct" && sparkParts[kind] == nil {
		return nil, fmt.Errorf("column %s is both %s and %s to Spark", column, encodeJSON(a), encodeJSON(b))
	}
	if kind == "struct" {
		return mergeSparkStructs(first, second)
	}
	for _, part := range sparkParts[kind] {
		inner, err := mergeSparkTypes(column, first[part.name], second[part.name])
		if err != nil {
			return nil, err
		}
		first = with(first, part.name, inner)
		if part.nullable != "" {
			first[part.nullable] = first[part.nullable] != false || second[part.nullable] != false
		}
	}
	return first, nil
}

func (h *sparkHint) encode(fields []schema.Field) string {
	return encodeJSON(inStoredOrder(h.root, fields))
}

// inStoredOrder arranges the members of each struct as the file has them.
func inStoredOrder(sparkType any, fields []schema.Field) any {
	nested, _ := sparkType.(object)
	kind := textAt(nested, "type")
	if kind == "struct" {
		members, _ := objectsIn(nested["fields"])
		named := byMember(members, "name")
		var arranged []any
		for _, field := range fields {
			member := named[field.Name]
			arranged = append(arranged, with(member, "type", inStoredOrder(member["type"], field.Fields)))
		}
		return with(nested, "fields", arranged)
	}
	for i, part := range sparkParts[kind] {
		nested = with(nested, part.name, inStoredOrder(nested[part.name], fields[i].Fields))
		sparkType = nested
	}
	return sparkType
}
