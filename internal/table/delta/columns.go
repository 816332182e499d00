package delta

import (
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// The columns of a checkpoint.
var (
	vectorField = structOf("deletionVector", typed("string", "storageType", "pathOrInlineDv"),
		typed("integer", "offset", "sizeInBytes"), typed("long", "cardinality"))
	sharedFileFields = slices.Concat(typed("string", "path"), textMapOf("partitionValues"), typed("long", "size"),
		typed("boolean", "dataChange"), vectorField, typed("long", "baseRowId", "defaultRowCommitVersion"))
	addField = structOf("add", sharedFileFields, typed("long", "modificationTime"),
		textMapOf("tags"), typed("string", "clusteringProvider", "stats"))[0]
	removeField = structOf("remove", sharedFileFields, typed("long", "deletionTimestamp"),
		typed("boolean", "extendedFileMetadata"))[0]

	stateFields = slices.Concat(
		structOf("protocol", typed("integer", "minReaderVersion", "minWriterVersion"),
			textListOf("readerFeatures"), textListOf("writerFeatures")),
		structOf("metaData", typed("string", "id", "name", "description"),
			structOf("format", typed("string", "provider"), textMapOf("options")), typed("string", "schemaString"),
			textListOf("partitionColumns"), textMapOf("configuration"), typed("long", "createdTime")),
		structOf("txn", typed("string", "appId"), typed("long", "version", "lastUpdated")),
		structOf("domainMetadata", typed("string", "domain", "configuration"), typed("boolean", "removed")),
	)
	sidecarField = structOf("sidecar", typed("string", "path"), typed("long", "sizeInBytes"))
)

func typed(typ string, names ...string) []schema.Field {
	fields := make([]schema.Field, len(names))
	for i, name := range names {
		fields[i] = schema.Field{Name: name, Type: schema.SparkTypes[typ]}
	}
	return fields
}

func nestedOf(kind schema.Kind, name string, fields []schema.Field) []schema.Field {
	return optional([]schema.Field{{Name: name, Type: schema.Type{Kind: kind, Fields: fields}}}, false)
}

func structOf(name string, fields ...[]schema.Field) []schema.Field {
	return nestedOf(schema.Struct, name, slices.Concat(fields...))
}

func textMapOf(name string) []schema.Field {
	return nestedOf(schema.Map, name, typed("string", "key", "value"))
}

func textListOf(name string) []schema.Field {
	return nestedOf(schema.List, name, typed("string", "element"))
}

// node is a field of a checkpoint, with a batch of its columns. It is read or written a row at a time.
type node struct {
	*schema.Field
	// def is the least definition level at which the field is not null, and rep the level of its repeats.
	def, rep uint8
	children []*node
	leaves   []*leaf
	// written and scratch serve a writer.
	written bool
	scratch []byte
}

type leaf struct {
	parquet.Leaf
	column.Buffer
	// entry and value are the positions of a reader.
	entry, value int
}

// newTree returns a struct node that holds the fields.
func newTree(fields []schema.Field) *node {
	var leaves []*leaf
	for _, l := range parquet.Leaves(fields) {
		leaves = append(leaves, &leaf{Leaf: l})
	}
	row := &schema.Field{Required: true, Type: schema.Type{Kind: schema.Struct, Fields: fields}}
	root := newNode(row, parquet.Levels{}, leaves)
	root.reset()
	return root
}

// newNode takes the first of the leaves, as many as the field has.
func newNode(field *schema.Field, parent parquet.Levels, leaves []*leaf) *node {
	def, inner := parent.Enter(field)
	n := &node{Field: field, def: def, rep: inner.Rep}
	count := 0
	for i := range field.Fields {
		child := newNode(&field.Fields[i], inner, leaves[count:])
		n.children = append(n.children, child)
		count += len(child.leaves)
	}
	if !field.Nested() {
		count = 1
	}
	n.leaves = leaves[:count]
	return n
}

// child returns nil if there is none of that name.
func (n *node) child(name string) *node {
	for _, child := range n.children {
		if child.Name == name {
			return child
		}
	}
	return nil
}

func (n *node) reset() {
	for _, l := range n.leaves {
		l.Reset(l.Field.Width(), l.MaxDef, l.MaxRep)
		l.entry = 0
		l.value = 0
	}
}
