package rewrite

import (
	"unsafe"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// projection is shared by all layouts that share their fields, as the jobs of one plan do.
func (e *Engine) projection(layout *table.Layout) *parquet.Projection {
	return shared(&e.projections, unsafe.SliceData(layout.Fields), func() *parquet.Projection {
		return newProjection(layout, layout.Fields)
	})
}

func newProjection(layout *table.Layout, fields []schema.Field) *parquet.Projection {
	p := parquet.NewProjection(fields, layout.ByID)
	p.Mapped = layout.Mapped
	p.Audit = auditOf(layout)
	return p
}

// auditOf makes a projection prove that no column of an input is lost. Where no
// table gives the schema, only columns that move into the names of folders are dropped.
func auditOf(layout *table.Layout) *parquet.Audit {
	if len(layout.Fields) == 0 {
		return &parquet.Audit{Complete: true, Dropped: layout.Dropped, Shredded: true}
	}
	return &parquet.Audit{LastID: layout.LastID, Dropped: layout.Dropped, Shredded: layout.Shredded}
}
