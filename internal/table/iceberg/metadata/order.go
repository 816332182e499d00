package metadata

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/table"
)

// SortOrder is an arrangement of rows that the table declares.
type SortOrder struct {
	ID     int         `json:"order-id"`
	Fields []SortField `json:"fields"`
}

// SortField is one key of a SortOrder.
type SortField struct {
	SourceID  int32  `json:"source-id"`
	Transform string `json:"transform"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// SortFields returns the keys of the default sort order.
func (t *Table) SortFields() []SortField {
	for _, order := range t.SortOrders {
		if order.ID == t.SortOrderID {
			return order.Fields
		}
	}
	return nil
}

// Order returns the default sort order in terms of columns, for a partition of
// the default spec. It is exact if rows in that order are in the table's order too.
func (t *Table) Order() (order table.Order, exact bool) {
	exact = true
	transformed := false
	for _, field := range t.SortFields() {
		constant := slices.ContainsFunc(t.Spec.Fields, func(p PartitionField) bool {
			return p.SourceID == field.SourceID && p.Transform == field.Transform
		})
		if constant {
			continue
		}
		path := t.Schema.Path(field.SourceID)
		if path == nil || strings.HasPrefix(field.Transform, "bucket") {
			return order, false
		}
		// Sorting by ts also sorts by day(ts), but later keys then no longer order each day.
		exact = exact && !transformed
		transformed = field.Transform != "identity"
		order.Curve = table.Linear
		order.Keys = append(order.Keys, table.SortKey{
			Path: path, Descending: field.Direction == "desc", NullsLast: field.NullOrder == "nulls-last",
		})
	}
	return order, exact && len(order.Keys) > 0
}
