package parquet

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
)

// maxDepth keeps every level within a byte, even after translation.
const maxDepth = 100

// node is a field of a file, with every way of spelling a list reduced to one.
type node struct {
	schema.Field
	children []*node
	// first is the first primitive column at or below the node.
	first int
}

// storedColumn is a primitive column as a file holds it.
type storedColumn struct {
	logical        schema.Type
	physical       format.Type
	width          int
	maxDef, maxRep uint8
	// leastDef gives, for each repetition level, the definition level that it implies.
	leastDef         []uint8
	hasLogicalType   bool
	hasConvertedType bool
}

type storedSchema struct {
	root    *node
	columns []storedColumn
	// hasIDs says that some field has an id, and lacksIDs that some field outside a variant has none.
	hasIDs, lacksIDs bool
	// pending are the elements not yet parsed.
	pending []format.SchemaElement
}

// place is how deep in a schema a field lies.
type place struct {
	depth    int
	def      uint8
	leastDef []uint8
}

func (p place) repeated() place {
	p.def++
	p.leastDef = append(slices.Clip(p.leastDef), p.def)
	return p
}

func (n *node) field() schema.Field {
	field := n.Field
	for _, child := range n.children {
		if n.Kind != schema.Variant {
			field.Fields = append(field.Fields, child.field())
		}
	}
	return field
}

func parseSchema(raw []byte) (*storedSchema, error) {
	var wrapper struct {
		Elements thrift.Slice[format.SchemaElement] `thrift:"1,required"`
	}
	framed := slices.Concat([]byte{1<<4 | wireList}, raw, []byte{0})
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), framed, &wrapper); err != nil || len(wrapper.Elements) == 0 {
		return nil, fmt.Errorf("%w: the schema cannot be decoded", errFooter)
	}
	s := &storedSchema{pending: wrapper.Elements[1:], root: &node{}}
	s.root.Kind = schema.Struct
	s.root.Required = true
	err := s.parseChildren(s.root, wrapper.Elements[0].NumChildren.V, place{leastDef: []uint8{0}})
	if err == nil && len(s.pending) > 0 {
		err = fmt.Errorf("%w: the schema has stray elements", errFooter)
	}
	s.lacksIDs = s.hasIDs && s.root.lacksIDs()
	return s, err
}

func (n *node) lacksIDs() bool {
	return n.Kind != schema.Variant &&
		slices.ContainsFunc(n.children, func(child *node) bool { return child.ID == 0 || child.lacksIDs() })
}

func (s *storedSchema) next(at place) (*format.SchemaElement, error) {
	if at.depth > maxDepth {
		return nil, failure.Refusef("its columns are nested more than %d deep, which is not supported", maxDepth)
	}
	if len(s.pending) == 0 {
		return nil, fmt.Errorf("%w: the schema ends early", errFooter)
	}
	e := &s.pending[0]
	s.pending = s.pending[1:]
	s.hasIDs = s.hasIDs || e.FieldID != 0
	return e, nil
}

func (s *storedSchema) parseChildren(parent *node, count int32, at place) error {
	at.depth++
	for range count {
		e, err := s.next(at)
		if err != nil {
			return err
		}
		child := s.newNode(e)
		parent.children = append(parent.children, child)
		switch e.RepetitionType.V {
		case format.Repeated:
			child.Kind = schema.List
			err = s.parseBareElement(child, e, at.repeated())
		case format.Optional:
			child.Required = false
			err = s.parseType(child, e, place{at.depth, at.def + 1, at.leastDef})
		default:
			err = s.parseType(child, e, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storedSchema) newNode(e *format.SchemaElement) *node {
	return &node{Field: schema.Field{Name: e.Name, ID: e.FieldID, Required: true}, first: len(s.columns)}
}

// parseBareElement reads a repeated field that is itself the element of its list.
func (s *storedSchema) parseBareElement(list *node, e *format.SchemaElement, at place) error {
	element := s.newNode(e)
	if element.ID == list.ID {
		element.ID = 0
	}
	list.children = []*node{element}
	return s.parseType(element, e, at)
}

func (s *storedSchema) parseType(n *node, e *format.SchemaElement, at place) (err error) {
	if e.NumChildren.V <= 0 {
		return s.parsePrimitive(n, e, at)
	}
	n.Kind = groupKind(e)
	if n.Kind == schema.Struct || n.Kind == schema.Variant {
		return s.parseChildren(n, e.NumChildren.V, at)
	}
	at.depth++
	repeated, err := s.next(at)
	if err != nil {
		return err
	}
	fields := repeated.NumChildren.V
	mapParts := fields == 1 || fields == 2
	if e.NumChildren.V != 1 || repeated.RepetitionType.V != format.Repeated || n.Kind == schema.Map && !mapParts {
		return failure.Refusef("column %s is a %s of a shape that is not supported", e.Name, n.Kind)
	}
	if n.Kind == schema.Map && fields == 1 {
		n.Kind = schema.List
		n.Annotation = schema.KeySet
		return s.parseChildren(n, fields, at.repeated())
	}
	twoLevel := fields != 1 || repeated.Name == "array" || repeated.Name == e.Name+"_tuple" ||
		len(s.pending) > 0 && s.pending[0].RepetitionType.V == format.Repeated
	if n.Kind == schema.List && twoLevel {
		return s.parseBareElement(n, repeated, at.repeated())
	}
	return s.parseChildren(n, fields, at.repeated())
}

func groupKind(e *format.SchemaElement) schema.Kind {
	switch e.LogicalType.Value.(type) {
	case *format.ListType:
		return schema.List
	case *format.MapType:
		return schema.Map
	case *format.VariantType:
		return schema.Variant
	}
	converted, ok := e.ConvertedType.Get()
	if ok && converted == deprecated.List {
		return schema.List
	}
	if ok && (converted == deprecated.Map || converted == deprecated.MapKeyValue) {
		return schema.Map
	}
	return schema.Struct
}

func (s *storedSchema) parsePrimitive(n *node, e *format.SchemaElement, at place) (err error) {
	if !e.Type.Valid {
		return failure.Refusef("column %s is a struct with no fields, which is not supported", e.Name)
	}
	n.Type, err = primitiveType(e)
	if err != nil {
		return err
	}
	widths := [...]int{format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4,
		format.Double: 8, format.ByteArray: 0, format.FixedLenByteArray: int(e.TypeLength.V)}
	s.columns = append(s.columns, storedColumn{
		logical: n.Type, physical: e.Type.V, width: widths[e.Type.V],
		hasLogicalType: e.LogicalType.Value != nil, hasConvertedType: e.ConvertedType.Valid,
		maxDef: at.def, maxRep: uint8(len(at.leastDef) - 1), leastDef: at.leastDef,
	})
	return nil
}
