package sorting

import (
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Picker takes rows of a vector in any order. The zero Picker is ready for Set.
type Picker struct {
	held     heldColumn
	gatherer gatherer
}

// Set makes v the vector to take rows from. It has no dictionary, and must not change while it is used.
func (p *Picker) Set(leaf *parquet.Leaf, v *column.Vector) {
	p.held.view(leaf, v)
	p.held.warm(p.held.rows)
}

// Pick returns the given rows. They are valid until the next call.
func (p *Picker) Pick(rows []int32) *column.Vector { return p.gatherer.stored(&p.held, rows) }
