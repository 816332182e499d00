package writer

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// fileSchema is a schema as a footer holds it.
type fileSchema struct {
	elements []format.SchemaElement
	// leaves has the place of each leaf in elements.
	leaves           []int
	paths            [][]string
	annotateVariants bool
}

func newFileSchema(fields []schema.Field, annotateVariants bool) (*fileSchema, error) {
	s := &fileSchema{annotateVariants: annotateVariants}
	return s, s.addGroup(format.SchemaElement{Name: "schema"}, fields, nil)
}

func (s *fileSchema) addGroup(group format.SchemaElement, fields []schema.Field, path []string) error {
	if len(fields) == 0 {
		return failure.Refusef("%s has no columns, which Parquet cannot store", group.Name)
	}
	group.NumChildren.Set(int32(len(fields)))
	s.elements = append(s.elements, group)
	for i := range fields {
		if err := s.addField(&fields[i], append(slices.Clip(path), fields[i].StoredName())); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSchema) addField(field *schema.Field, path []string) (err error) {
	var e format.SchemaElement
	if !field.Nested() {
		e, err = parquet.Spell(&field.Type)
		if err != nil {
			return err
		}
	}
	e.Name = field.StoredName()
	e.FieldID = field.ID
	e.RepetitionType.Set(format.Optional)
	if field.Required {
		e.RepetitionType.Set(format.Required)
	}
	repeated := format.SchemaElement{RepetitionType: thrift.New(format.Repeated)}
	kind := field.Kind
	if field.Annotation == schema.KeySet {
		kind = schema.Map
	}
	switch kind {
	case schema.List:
		e.LogicalType.Value = &format.ListType{}
		e.ConvertedType = thrift.New(deprecated.List)
		repeated.Name = "list"
	case schema.Map:
		e.LogicalType.Value = &format.MapType{}
		e.ConvertedType = thrift.New(deprecated.Map)
		repeated.Name = "key_value"
	case schema.Variant, schema.Struct:
		if field.Kind == schema.Variant && s.annotateVariants {
			e.LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
		}
		return s.addGroup(e, parquet.Children(field), path)
	default:
		s.leaves = append(s.leaves, len(s.elements))
		s.paths = append(s.paths, path)
		s.elements = append(s.elements, e)
		return nil
	}
	e.NumChildren.Set(1)
	s.elements = append(s.elements, e)
	return s.addGroup(repeated, parquet.Children(field), append(slices.Clip(path), repeated.Name))
}

func (s *fileSchema) leaf(i int) *format.SchemaElement { return &s.elements[s.leaves[i]] }
