package parquet

import (
	"fmt"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// forbidden is the definition level that stands for a null where the wanted field allows none.
const forbidden = 255

// Projection reads any file as if it had the given fields. It is safe for concurrent use.
type Projection struct {
	Leaves []Leaf
	// Mapped, if set before first use, matches files without ids by exact alias alone.
	Mapped bool
	// Audit, if set before first use, makes Bind refuse a file that would lose a column.
	Audit *Audit

	fields   []schema.Field
	byID     bool
	mutex    sync.RWMutex
	bindings map[string]*Binding
}

// Binding is how the files of one schema provide a projection's leaves.
type Binding struct {
	// Fields is the files' own schema, with no variant shredded.
	Fields []schema.Field
	// Shredding is that of the projection's variants or, if it has no fields, of the files' own.
	Shredding Shredding
	sources   []source
	columns   int
}

// source is where one leaf comes from.
type source struct {
	// column is -1 if nothing needs to be read.
	column int
	stored storedColumn
	// missing means that the file lacks the leaf. Then column is another leaf of the same parent. Its levels,
	// up to the repetition level keepRep, say where that parent is null or repeats.
	missing bool
	keepRep uint8
	// lacking is the field that the file lacks: the leaf or one above it.
	lacking *schema.Field
	// fill is the value of a missing leaf, or nil for null.
	fill []byte
	// unreadable means that the leaf is part of a variant that the file shreds in another way.
	unreadable bool
	// defs gives the wanted definition level for each stored one. sameDefs means that they are all equal.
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

// HasBloomFilter reports whether a file's first row group has a bloom filter for a leaf.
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
		return nil, f.wrap(err)
	}
	for _, group := range f.RowGroups {
		if group.Rows > 0 && len(group.chunks) != b.columns {
			return nil, f.wrap(fmt.Errorf("%w: a row group does not have the schema's columns", errFooter))
		}
	}
	f.bound.projection = p
	f.bound.binding = b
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
	b = p.bindings[string(rawSchema)]
	if b != nil {
		return b, nil
	}
	stored, err := parseSchema(rawSchema)
	if err != nil {
		return nil, err
	}
	if b, err = p.bind(stored); err != nil {
		return nil, err
	}
	p.bindings[string(rawSchema)] = b
	return b, nil
}

// descend adds the levels of one more field to defs. The last entry of defs is always the level
// at which every field so far is present.
func (s *source) descend(wanted *schema.Field, stored *node) {
	s.defs = slices.Clone(s.defs)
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
