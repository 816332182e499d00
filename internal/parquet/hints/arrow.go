package hints

import (
	"fmt"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

// arrowField is a column in the schema that PyArrow, pandas, Polars and other Arrow writers leave in a footer.
// It alone holds time zones, durations, list sizes, categoricals, 128-bit integers and extension types.
type arrowField struct {
	name     string
	nullable bool
	arrowType
	// codes is the type of a dictionary's indices, or the zero type.
	codes    arrowType
	ordered  bool
	children []arrowField
	metadata map[string]string
}

func (f *arrowField) isDictionary() bool { return f.codes.id != 0 }

// parts returns the fields that stand for the Fields of the Parquet column, one for one.
func (f *arrowField) parts() []arrowField {
	if f.id == arrowMap && len(f.children) == 1 {
		return f.children[0].children
	}
	return f.children
}

func (f *arrowField) setParts(parts []arrowField) {
	if f.id == arrowMap {
		entries := f.children[0]
		entries.children = parts
		parts = []arrowField{entries}
	}
	f.children = parts
}

// arrowDescribes reports whether the fields have the names and the shape of a file's columns.
func arrowDescribes(fields []arrowField, stored []schema.Field) bool {
	return slices.EqualFunc(fields, stored, func(f arrowField, s schema.Field) bool {
		return f.name == s.Name && hasShapeOf(f, s)
	})
}

func hasShapeOf(field arrowField, stored schema.Field) bool {
	switch stored.Kind {
	case schema.Struct:
		return field.id == arrowStruct && arrowDescribes(field.children, stored.Fields)
	case schema.List, schema.Map:
		sameKind := field.id != arrowStruct && (field.id == arrowMap) == (stored.Kind == schema.Map)
		return sameKind && slices.EqualFunc(field.parts(), stored.Fields, hasShapeOf)
	}
	return len(field.children) == 0 && field.id != arrowMap && (field.id == arrowNull) == (stored.Kind == schema.Null)
}

func mergeArrow(a, b *Footer, fields []schema.Field) ([]arrowField, error) {
	first, err := a.arrowFields()
	if err != nil {
		return nil, err
	}
	second, err := b.arrowFields()
	if err != nil {
		return nil, err
	}
	return mergeArrowStructs(first, second, fields)
}

func (f *Footer) arrowFields() ([]arrowField, error) {
	if f.arrow != nil {
		return f.arrow, nil
	}
	return impliedFields(f.fields)
}

// mergeArrowStructs returns a field for each of the merged columns. Readers match them by position.
func mergeArrowStructs(a, b []arrowField, columns []schema.Field) ([]arrowField, error) {
	inA := fieldsByName(a)
	inB := fieldsByName(b)
	fields := make([]arrowField, len(columns))
	for i := range columns {
		var err error
		name := columns[i].Name
		fields[i], err = mergeArrowFields(name, inA[name], inB[name], &columns[i])
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func fieldsByName(fields []arrowField) map[string]*arrowField {
	index := make(map[string]*arrowField, len(fields))
	for i := range fields {
		index[fields[i].name] = &fields[i]
	}
	return index
}

// mergeArrowFields takes nil for a column that one side lacks.
func mergeArrowFields(name string, a, b *arrowField, column *schema.Field) (field arrowField, err error) {
	if a == nil || a.id == arrowNull && b != nil {
		a, b = b, a
	}
	field = *a
	field.nullable = !column.Required
	if b == nil || b.id == arrowNull {
		if hasFixedList(a) {
			return field, fmt.Errorf("column %s would gain null fixed-size lists, which some readers reject", name)
		}
		return field, nil
	}
	if !a.readsAs(b.arrowType) || a.isDictionary() != b.isDictionary() || a.ordered != b.ordered {
		return field, fmt.Errorf("column %s is both %s and %s to Arrow", name, a.describe(), b.describe())
	}
	if key, found := firstDifference(withoutFieldID(a.metadata), withoutFieldID(b.metadata)); found {
		return field, fmt.Errorf("the Arrow metadata of column %s differs in %q", name, key)
	}
	if capacity(b.codes) > capacity(a.codes) {
		field.codes = b.codes
	}
	if column.Kind == schema.Struct {
		field.children, err = mergeArrowStructs(a.children, b.children, column.Fields)
		return field, err
	}
	parts := make([]arrowField, len(column.Fields))
	for i := range parts {
		parts[i], err = mergeArrowFields(name, &a.parts()[i], &b.parts()[i], &column.Fields[i])
		if err != nil {
			return field, err
		}
	}
	field.setParts(parts)
	return field, nil
}

func hasFixedList(f *arrowField) bool {
	inChild := slices.ContainsFunc(f.children, func(child arrowField) bool { return hasFixedList(&child) })
	return f.id == arrowFixedList || f.id == arrowStruct && inChild
}

// withoutFieldID leaves out what Parquet's own schema says too.
func withoutFieldID(metadata map[string]string) map[string]string {
	metadata = maps.Clone(metadata)
	delete(metadata, "PARQUET:field_id")
	return metadata
}

func (f *arrowField) describe() string {
	switch {
	case f.ordered:
		return "ordered categories of " + f.String()
	case f.isDictionary():
		return "categories of " + f.String()
	}
	return f.String()
}

// capacity returns how many categories codes of a type can number, up to more than any file has.
func capacity(codes arrowType) int {
	width := codes.bits()
	if codes.signed() {
		width--
	}
	return 1 << max(0, min(width, 31))
}

// partPath extends a path as parquet.Leaves does.
func partPath(path []string, parent *schema.Field, part int) []string {
	name := parent.Fields[part].Name
	switch parent.Kind {
	case schema.List:
		name = "element"
	case schema.Map:
		name = []string{"key", "value"}[part]
	}
	return append(slices.Clip(path), name)
}

// withWiderCodes widens the codes of each dictionary below a column that now has too many categories for them.
func withWiderCodes(categories *Categories, fields []arrowField, column *schema.Field, path []string) []arrowField {
	fields = slices.Clone(fields)
	for i := range fields {
		field := &fields[i]
		fieldPath := partPath(path, column, i)
		if count := categories.codesNeeded(fieldPath); field.isDictionary() && count > capacity(field.codes) {
			field.codes = integerType(codeBits(count, field.codes.signed()), field.codes.signed())
		}
		field.setParts(withWiderCodes(categories, field.parts(), &column.Fields[i], fieldPath))
	}
	return fields
}
