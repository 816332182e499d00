package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// mergeFields returns a schema that holds the rows of both exactly, or says why there is none.
func mergeFields(a, b []schema.Field) ([]schema.Field, error) {
	merged := slices.Clone(a)
	inA := indexFields(a)
	inB := make(map[string]bool, len(b))
	for _, field := range b {
		if inB[field.Name] {
			return nil, fmt.Errorf("column %s appears twice", field.Name)
		}
		inB[field.Name] = true
		var err error
		if i, found := inA.positions[field.Name]; found {
			merged[i], err = mergeField(a[i], field)
		} else {
			err = inA.checkNew(&field)
			field.Required = false
			merged = append(merged, field)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range a {
		merged[i].Required = merged[i].Required && inB[a[i].Name]
	}
	return merged, nil
}

// fieldIndex finds the fields of one struct, so that merging wide schemas takes linear time.
type fieldIndex struct {
	positions map[string]int
	// byLowerCase and byID give names.
	byLowerCase map[string]string
	byID        map[int32]string
}

func indexFields(fields []schema.Field) fieldIndex {
	index := fieldIndex{positions: map[string]int{}, byLowerCase: map[string]string{}, byID: map[int32]string{}}
	for i := range fields {
		name := fields[i].Name
		index.positions[name] = i
		index.byLowerCase[strings.ToLower(name)] = name
		index.byID[fields[i].ID] = name
	}
	return index
}

// checkNew refuses a field with a new name that some readers would take for one of the others.
func (x fieldIndex) checkNew(field *schema.Field) error {
	if other, found := x.byLowerCase[strings.ToLower(field.Name)]; found {
		return fmt.Errorf("columns %s and %s differ only in case", other, field.Name)
	}
	if other, found := x.byID[field.ID]; found && field.ID != 0 {
		return fmt.Errorf("columns %s and %s both have the field id %d", other, field.Name, field.ID)
	}
	return nil
}

func mergeField(a, b schema.Field) (_ schema.Field, err error) {
	a.Required = a.Required && b.Required
	switch {
	case a.ID != b.ID:
		err = fmt.Errorf("column %s has the field ids %d and %d", a.Name, a.ID, b.ID)
	case b.Kind == schema.Null:
	case a.Kind == schema.Null:
		a.Type = b.Type
	case a.Kind == b.Kind && a.Kind == schema.Struct:
		a.Fields, err = mergeFields(a.Fields, b.Fields)
	case a.Kind == b.Kind && a.Nested() && a.Annotation == b.Annotation:
		a.Fields = slices.Clone(a.Fields)
		for i := 0; i < len(a.Fields) && err == nil; i++ {
			a.Fields[i], err = mergeField(a.Fields[i], b.Fields[i])
		}
	case parquet.SameType(&a.Type, &b.Type):
	default:
		err = fmt.Errorf("column %s is both %s and %s", a.Name, a.Describe(), b.Describe())
	}
	return a, err
}

// withInt96 returns the schema with every instant stored as INT96.
func withInt96(fields []schema.Field) []schema.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		f := &fields[i]
		f.Fields = withInt96(f.Fields)
		if f.Kind == schema.Timestamp && f.UTC && f.Default == nil {
			f.Unit = schema.Nanos
			f.Annotation = schema.Int96
		}
	}
	return fields
}
