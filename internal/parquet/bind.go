package parquet

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// binder walks a projection's fields and a file's at once, and notes where each leaf comes from.
type binder struct {
	matcher
	projection *Projection
	stored     *storedSchema
	sources    []source
	variants   shreddedVariants
}

func (p *Projection) bind(stored *storedSchema) (*Binding, error) {
	aliased := func(f schema.Field) bool { return len(f.Aliases) > 0 }
	if p.Mapped && !stored.hasIDs && !slices.ContainsFunc(p.fields, aliased) {
		return nil, obstaclef(
			"it has no field ids and the table has no name mapping, so its columns cannot be identified")
	}
	binding := &Binding{Fields: stored.root.field().Fields, columns: len(stored.columns)}
	if len(p.fields) == 0 {
		binding.Shredding = ownShredding(stored.root)
		return binding, nil
	}
	b := binder{
		matcher:    matcher{byID: p.byID && stored.hasIDs, mapped: p.Mapped},
		projection: p,
		stored:     stored,
		variants:   shreddedVariants{},
	}
	row := schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: p.fields}}
	if err := b.bindChildren(&row, stored.root, nil, source{defs: []uint8{0}}); err != nil {
		return nil, err
	}
	binding.Shredding = b.variants.encode()
	binding.sources = b.sources
	return binding, nil
}

// bindChildren binds the leaves below a nested field. above holds the levels down to that field.
func (b *binder) bindChildren(field *schema.Field, stored *node, path []string, above source) error {
	wanted := Children(field)
	paired, err := b.pair(wanted, stored)
	if err != nil {
		return err
	}
	if b.projection.Audit != nil {
		if err := b.audit(field, wanted, stored, paired); err != nil {
			return err
		}
	}
	for i, child := range paired {
		below := append(slices.Clip(path), wanted[i].StoredName())
		if child == nil || child.Kind == schema.Null {
			err = b.bindMissing(&wanted[i], stored, below, above, child == nil)
		} else {
			err = b.bindField(&wanted[i], child, below, above)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindField(wanted *schema.Field, stored *node, path []string, s source) error {
	if !sameShape(wanted, stored) {
		return obstaclef("column %s: %w", strings.Join(path, "."), mismatch(&stored.Type, &wanted.Type))
	}
	s.descend(wanted, stored)
	b.variants.note(path, wanted, stored)
	if wanted.Kind == schema.Variant {
		if audit := b.projection.Audit; stored.shredded() && audit != nil && !audit.Shredded {
			return obstaclef("%w, which the table does not allow in new files", ErrShredded)
		}
		if !sameParts(wanted, stored) {
			b.bindUnreadable(wanted, s)
			return nil
		}
	}
	if wanted.Nested() {
		return b.bindChildren(wanted, stored, path, s)
	}
	return b.bindLeaf(wanted, stored, path, s)
}

func (b *binder) bindLeaf(wanted *schema.Field, stored *node, path []string, s source) (err error) {
	s.column = stored.first
	s.stored = b.stored.columns[stored.first]
	s.sameDefs = true
	for level, def := range s.defs {
		s.sameDefs = s.sameDefs && int(def) == level
	}
	s.convert, err = newConverter(&s.stored, &wanted.Type)
	if err != nil {
		return obstaclef("column %s: %w", strings.Join(path, "."), err)
	}
	b.sources = append(b.sources, s)
	return nil
}

// bindUnreadable binds the leaves of a variant that the file shreds in another way. The other columns can be read.
func (b *binder) bindUnreadable(variant *schema.Field, s source) {
	s.unreadable = true
	s.column = -1
	s.missing = true
	s.lacking = variant
	for range Leaves([]schema.Field{*variant}) {
		b.sources = append(b.sources, s)
	}
}

// bindMissing binds the leaves of a field that the file lacks, or holds with the type of nulls.
func (b *binder) bindMissing(wanted *schema.Field, parent *node, path []string, s source, absent bool) error {
	if absent && wanted.UnknownDefault != "" {
		return obstaclef("it lacks the column %s, whose default %s Desilt cannot evaluate",
			wanted.Name, wanted.UnknownDefault)
	}
	s.missing = true
	s.column = -1
	// If a field above may be null or repeated, the levels of a sibling say where it is.
	if len(s.defs) > 1 {
		s.column = parent.first
		s.stored = b.stored.columns[parent.first]
	}
	if absent {
		s.fill = wanted.Default
	}
	for range Leaves([]schema.Field{*wanted}) {
		s.lacking = b.projection.Leaves[len(b.sources)].Steps[len(path)-1]
		b.sources = append(b.sources, s)
	}
	return nil
}

func sameShape(wanted *schema.Field, stored *node) bool {
	switch wanted.Kind {
	case schema.Variant:
		return stored.Kind == schema.Variant || stored.Kind == schema.Struct
	case schema.Map:
		return stored.Kind == schema.Map || stored.Annotation == schema.KeySet
	case schema.Struct, schema.List:
		return stored.Kind == wanted.Kind
	}
	return !stored.Nested()
}
