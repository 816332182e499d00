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
}

func (p *Projection) bind(stored *storedSchema) (*Binding, error) {
	aliased := func(f schema.Field) bool { return len(f.Aliases) > 0 }
	if p.Mapped && !stored.hasIDs && !slices.ContainsFunc(p.fields, aliased) {
		return nil, obstaclef("it has no field ids and the table has no name mapping, so its columns cannot be identified")
	}
	own := stored.root.field()
	row := schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: p.fields}}
	if len(p.fields) == 0 {
		return &Binding{Fields: own.Fields, Shredding: ownShredding(stored.root), columns: len(stored.columns)}, nil
	}
	b := binder{matcher: matcher{byID: p.byID && stored.hasIDs, mapped: p.Mapped}, projection: p, stored: stored}
	variants := shreddedVariants{}
	if err := b.bindChildren(&row, stored.root, nil, source{defs: []uint8{0}}, variants); err != nil {
		return nil, err
	}
	return &Binding{
		Fields:    own.Fields,
		Shredding: variants.spell(),
		sources:   b.sources,
		columns:   len(stored.columns),
	}, nil
}

// bindChildren binds the leaves below a nested field. above holds the levels down to that field.
func (b *binder) bindChildren(
	field *schema.Field, stored *node, path []string, above source, v shreddedVariants,
) error {
	wanted := Children(field)
	paired, err := b.pair(wanted, stored)
	if err == nil && b.projection.Audit != nil {
		err = b.audit(field, wanted, stored, paired)
	}
	for i := 0; i < len(wanted) && err == nil; i++ {
		below := append(slices.Clip(path), wanted[i].StoredName())
		if paired[i] == nil || paired[i].Kind == schema.Null {
			err = b.bindMissing(&wanted[i], stored, below, above, paired[i] == nil)
		} else {
			err = b.bindField(&wanted[i], paired[i], below, above, v)
		}
	}
	return err
}

func (b *binder) bindField(
	wanted *schema.Field, stored *node, path []string, s source, v shreddedVariants,
) (err error) {
	if !sameShape(wanted, stored) {
		return obstaclef("column %s: %w", strings.Join(path, "."), mismatch(&stored.Type, &wanted.Type))
	}
	s.descend(wanted, stored)
	if wanted.Kind == schema.Variant {
		if audit := b.projection.Audit; stored.shredded() && audit != nil && !audit.Shredded {
			return obstaclef("%w, which the table does not allow in new files", ErrShredded)
		}
		if !sameParts(wanted, stored) {
			s.unreadable = true
		}
	}
	v.note(path, wanted, stored)
	if s.unreadable {
		s.column = -1
		s.missing = true
		s.lacking = wanted
		for range Leaves([]schema.Field{*wanted}) {
			b.sources = append(b.sources, s)
		}
		return nil
	}
	if wanted.Nested() {
		return b.bindChildren(wanted, stored, path, s, v)
	}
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

// bindMissing binds the leaves of a field that the file lacks, or holds with the type of nulls.
func (b *binder) bindMissing(wanted *schema.Field, parent *node, path []string, s source, absent bool) error {
	if absent && wanted.UnknownDefault != "" {
		return obstaclef("it lacks the column %s, whose default %s Desilt cannot evaluate",
			wanted.Name, wanted.UnknownDefault)
	}
	s.missing = true
	s.column = -1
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
	return wanted.Kind == stored.Kind || !wanted.Nested() && !stored.Nested() ||
		wanted.Kind == schema.Variant && stored.Kind == schema.Struct ||
		wanted.Kind == schema.Map && stored.Annotation == schema.KeySet
}
