package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/schema"
)

// ErrShredded means that a file holds a variant split into typed columns.
var ErrShredded = errors.New("it holds a shredded variant")

// forbidden is the translation of a null that the wanted field does not allow.
const forbidden = 255

// Projection reads any file as if it had the given fields. It is safe for concurrent use.
type Projection struct {
	Leaves []Leaf
	// Mapped, if set before first use, matches files without ids by exact alias alone.
	Mapped bool

	fields   []schema.Field
	byID     bool
	mutex    sync.RWMutex
	bindings map[string]*Binding
}

// Binding is how the files of one schema provide a projection's leaves.
type Binding struct {
	// Fields is the files' own schema.
	Fields  []schema.Field
	sources []source
	columns int
}

// source is where one leaf comes from.
type source struct {
	// column is -1 if nothing needs to be read.
	column int
	stored storedColumn
	// missing means that the file lacks the leaf. Then column is a relative of it,
	// whose levels down to keepRep tell the shape of what they share.
	missing bool
	keepRep uint8
	// lacking is the field that the file lacks: the leaf or one above it.
	lacking *schema.Field
	// defs translates the stored definition levels.
	defs     []uint8
	sameDefs bool
	convert  converter
}

// NewProjection matches by field id if byID is set and the file has ids, and otherwise by name.
func NewProjection(fields []schema.Field, byID bool) *Projection {
	return &Projection{Leaves: Leaves(fields), fields: fields, byID: byID, bindings: map[string]*Binding{}}
}

// Stored returns the type in which the files hold a leaf, or nil if they lack it.
func (b *Binding) Stored(leaf int) *schema.Type {
	if b.sources[leaf].missing {
		return nil
	}
	return &b.sources[leaf].stored.logical
}

// HasBloomFilter reports whether one of the binding's files begins with a bloom filter for a leaf.
func (b *Binding) HasBloomFilter(f *File, leaf int) bool {
	s := &b.sources[leaf]
	return !s.missing && len(f.RowGroups) > 0 && f.RowGroups[0].Rows > 0 && f.RowGroups[0].chunks[s.column].bloom
}

// Bind matches a file's columns to the leaves. Files with one schema share one Binding.
func (p *Projection) Bind(f *File) (*Binding, error) {
	f.bound.Lock()
	defer f.bound.Unlock()
	if f.bound.projection == p {
		return f.bound.binding, nil
	}
	b, err := p.binding(f.rawSchema)
	if err != nil {
		return nil, f.blame(err)
	}
	for _, group := range f.RowGroups {
		if group.Rows > 0 && len(group.chunks) != b.columns {
			return nil, f.blame(fmt.Errorf("%w: a row group does not have the schema's columns", errFooter))
		}
	}
	f.bound.projection, f.bound.binding = p, b
	return b, nil
}

func (p *Projection) binding(rawSchema []byte) (*Binding, error) {
	p.mutex.RLock()
	b := p.bindings[string(rawSchema)]
	p.mutex.RUnlock()
	if b != nil {
		return b, nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if b = p.bindings[string(rawSchema)]; b != nil {
		return b, nil
	}
	stored, err := parseSchema(rawSchema)
	if err != nil {
		return nil, err
	}
	if p.Mapped && !stored.hasIDs && !slices.ContainsFunc(p.fields, func(f schema.Field) bool { return len(f.Aliases) > 0 }) {
		return nil, failure.Refusef("it has no field ids and the table has no name mapping, so its columns cannot be identified")
	}
	b = &Binding{Fields: stored.root.field().Fields, columns: len(stored.columns)}
	for i := range p.Leaves {
		s, err := p.locate(&p.Leaves[i], stored)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", strings.Join(p.Leaves[i].Path, "."), err)
		}
		b.sources = append(b.sources, s)
	}
	p.bindings[string(rawSchema)] = b
	return b, nil
}

// locate walks down to a leaf in both schemas at once, and notes what each stored level means for the wanted one.
func (p *Projection) locate(leaf *Leaf, stored *storedSchema) (s source, err error) {
	at, siblings := stored.root, p.fields
	s.defs = []uint8{0}
	for _, wanted := range leaf.Steps {
		child := match(wanted, siblings, at, p.byID && stored.hasIDs, p.Mapped && !stored.hasIDs)
		if child == nil || child.Kind == schema.Null {
			return s.missingBelow(at, wanted, stored), nil
		}
		if err := checkShape(wanted, child); err != nil {
			return s, err
		}
		s.descend(wanted, child)
		at, siblings = child, wanted.Fields
	}
	s.column, s.stored = at.first, stored.columns[at.first]
	s.sameDefs = true
	for level, def := range s.defs {
		s.sameDefs = s.sameDefs && int(def) == level
	}
	s.convert, err = newConverter(&s.stored, &leaf.Field.Type)
	return s, err
}

// descend extends defs, whose last entry stands for "present so far", by one field.
func (s *source) descend(wanted *schema.Field, stored *node) {
	last := len(s.defs) - 1
	present := s.defs[last]
	if !wanted.Required {
		present++
	}
	if stored.Required {
		s.defs[last] = present
	} else {
		if wanted.Required {
			s.defs[last] = forbidden
		}
		s.defs = append(s.defs, present)
	}
	if wanted.Kind == schema.List || wanted.Kind == schema.Map {
		s.defs = append(s.defs, present+1)
		s.keepRep++
	}
}

func (s source) missingBelow(parent *node, wanted *schema.Field, stored *storedSchema) source {
	s.missing, s.lacking, s.column = true, wanted, -1
	if len(s.defs) > 1 {
		s.column, s.stored = parent.first, stored.columns[parent.first]
	}
	return s
}

// missingDefs completes defs for a missing leaf, which is null or has a default.
func (s *source) missingDefs(dst []uint8, leaf *Leaf, filled bool) []uint8 {
	last := len(s.defs) - 1
	level := s.defs[last]
	if filled {
		level = leaf.MaxDef
	} else if s.lacking.Required {
		level = forbidden
	}
	dst = append(dst[:0], s.defs[:last]...)
	column.Fill(column.Extend(&dst, max(1, int(s.stored.maxDef)+1-last)), level)
	return dst
}

func checkShape(wanted *schema.Field, stored *node) error {
	variant := wanted.Kind == schema.Variant && (stored.Kind == schema.Struct || stored.Kind == schema.Variant)
	if variant && slices.ContainsFunc(stored.children, func(n *node) bool { return n.Name == "typed_value" }) {
		return failure.Refusef("%w", ErrShredded)
	}
	if !variant && wanted.Kind != stored.Kind && (wanted.Nested() || stored.Nested()) {
		return mismatch(&stored.Type, &wanted.Type)
	}
	return nil
}

func match(wanted *schema.Field, siblings []schema.Field, parent *node, byID, mapped bool) *node {
	if parent.Kind == schema.List || parent.Kind == schema.Map && wanted.Physical == "key" {
		return parent.children[0]
	} else if parent.Kind == schema.Map {
		return parent.children[1]
	}
	names := wanted.Aliases
	if len(names) == 0 && (!mapped || wanted.ID == 0) {
		names = []string{wanted.StoredName()}
	}
	var loose *node
	for _, child := range parent.children {
		switch {
		case byID && wanted.ID != 0:
			if child.ID == wanted.ID {
				return child
			}
		case slices.Contains(names, child.Name):
			return child
		case !mapped && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, child.Name) }) &&
			!slices.ContainsFunc(siblings, func(f schema.Field) bool { return f.StoredName() == child.Name }):
			loose = child
		}
	}
	return loose
}
