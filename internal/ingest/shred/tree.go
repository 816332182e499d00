// Package shred spreads records over the columns of a schema, and works out a schema from records.
package shred

import (
	"strings"
	"unicode"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Target is where records go.
type Target struct {
	Fields []schema.Field
	Rules  []table.ColumnRule
	// Drop names the fields to leave out, as dotted paths.
	Drop []string
	// Untyped are the paths of fields whose type is a placeholder, so that any value is an error.
	Untyped [][]string
	// Budget bounds the size of one row.
	Budget record.Budget
}

type shape uint8

const (
	primitive shape = iota
	structure
	list
	mapping
	variant
)

var shapes = map[schema.Kind]shape{
	schema.Struct:  structure,
	schema.List:    list,
	schema.Map:     mapping,
	schema.Variant: variant,
}

// node is one field of the target.
type node struct {
	name  string
	shape shape
	// def is the level at which the field is present, and rep that at which it or its elements repeat.
	def, rep uint8
	// isText says that text needs no conversion, and guarded that some rule applies to each value.
	required, isText, guarded bool
	dropped, untyped          bool
	// visit tells which object last gave the field a value.
	visit uint64
	// next is the field that followed this one in the last record, and first the member that came first.
	next, first successor
	children    []*node
	leaves      []leaf
	typ         *schema.Type
	convert     scalar.Converter
	evidence    scalar.Evidence
	// shortcut, if set, converts most cells, and most JSON values of the kind plainKind.
	shortcut  scalar.Shortcut
	plainKind record.Kind
	// sameAs is a Parquet type whose values are known to need no conversion.
	sameAs *schema.Type
	path   []string
	rule   table.ColumnRule
	byName map[string]*node
	keys   map[string]bool
}

// successor is the field that is expected next.
type successor struct {
	field *node
	// lead, if not empty, is the JSON that last led up to its value, such as ,"id":.
	lead []byte
}

type leaf struct {
	column.Buffer
	width          int
	maxDef, maxRep uint8
	// rows counts the rows begun, for a repeated leaf.
	rows int
}

// newTree builds the nodes over leaves, which it consumes from the front.
func newTree(target *Target, field *schema.Field, path []string, parent parquet.Levels, leaves *[]leaf) *node {
	def, inner := parent.Enter(field)
	n := &node{
		name:     field.Name,
		shape:    shapes[field.Kind],
		def:      def,
		rep:      inner.Rep,
		required: field.Required,
		typ:      &field.Type,
		isText:   field.Kind == schema.String,
		path:     path,
		byName:   map[string]*node{},
	}
	n.applyRules(target)
	all := *leaves
	if n.shape == primitive {
		n.convert = scalar.ConverterFor(n.typ)
		*leaves = all[1:]
	}
	if !n.guarded {
		n.shortcut, n.plainKind = scalar.ShortcutFor(n.typ)
	}
	children := parquet.Children(field)
	for i := range children {
		name := children[i].Name
		if n.shape != structure {
			name = children[i].StoredName()
		}
		child := newTree(target, &children[i], below(path, name), inner, leaves)
		n.children = append(n.children, child)
		n.byName[name] = child
	}
	n.leaves = all[:len(all)-len(*leaves)]
	return n
}

func (n *node) applyRules(target *Target) {
	for _, rule := range target.Rules {
		if samePath(rule.Path, n.path) {
			n.rule = rule
		}
	}
	for _, path := range target.Untyped {
		n.untyped = n.untyped || samePath(path, n.path)
	}
	n.dropped = isListed(target.Drop, n.path)
	n.guarded = n.untyped || n.rule.MaxLength > 0 || n.rule.NotEmpty
}

func samePath(a, b []string) bool { return strings.Join(a, "\x00") == strings.Join(b, "\x00") }

// isListed reports whether one of the dotted names is that of the path.
func isListed(dotted []string, path []string) bool {
	for _, name := range dotted {
		if strings.EqualFold(name, strings.Join(path, ".")) {
			return true
		}
	}
	return false
}

// fold gives equal keys to names of one field: those that differ in case, and if loose, in what is between words.
func fold(name string, loose bool) string {
	return strings.Map(func(r rune) rune {
		if loose && (unicode.IsSpace(r) || r == '-') {
			return '_'
		}
		return unicode.ToLower(r)
	}, name)
}

// Match returns the position of the field that a name in a file stands for, or -1.
func Match(fields []schema.Field, name string, loose bool) int {
	found := schema.Index(fields, name)
	for i := 0; found < 0 && loose && i < len(fields); i++ {
		if fold(fields[i].Name, true) == fold(name, true) {
			found = i
		}
	}
	if found >= 0 && fields[found].Name != name {
		if twin := twinOf(fields, name); twin >= 0 {
			return twin
		}
	}
	return found
}
