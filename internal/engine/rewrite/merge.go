package rewrite

import (
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// mergeFields returns a schema that holds the rows of both exactly, or says why there is none.
func mergeFields(a, b []schema.Field) ([]schema.Field, error) {
	merged := slices.Clone(a)
	for i := range merged {
		merged[i].Required = merged[i].Required &&
			slices.ContainsFunc(b, func(f schema.Field) bool { return f.Name == merged[i].Name })
	}
	seen := map[string]bool{}
	for _, field := range b {
		if seen[field.Name] {
			return nil, fmt.Errorf("column %s appears twice", field.Name)
		}
		seen[field.Name] = true
		var err error
		if i := schema.Index(a, field.Name); i < 0 {
			field.Required = false
			merged = append(merged, field)
		} else if a[i].Name != field.Name {
			err = fmt.Errorf("columns %s and %s differ only in case", a[i].Name, field.Name)
		} else {
			merged[i], err = mergeField(a[i], field)
		}
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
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
