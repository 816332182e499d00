package rewrite

import (
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

// auditOf makes a projection prove that no column of an input is lost. Where no
// table gives the schema, nothing can have been dropped from it.
func auditOf(layout *table.Layout) *parquet.Audit {
	if len(layout.Fields) == 0 {
		return &parquet.Audit{Complete: true, Shredded: true}
	}
	return &parquet.Audit{LastID: layout.LastID, Dropped: layout.Dropped, Shredded: layout.Shredded}
}
