package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/table"
)

// KeyBounds implements table.BoundsKeeper. Desilt measures any key, but other engines go by the properties alone.
func (s *snapshot) KeyBounds(path []string) table.KeyBounds {
	unordered := *s
	unordered.info.Order = table.Order{}
	stats := unordered.newStatsWriter(table.Order{})
	bounds := table.KeyBounds{Prefix: stats.prefixLength, PrefixProperty: prefixLengthProperty}
	name := strings.Join(path, ".")
	stored, field := storedPath(s.fields, path)
	switch {
	case !bounded(&field.Type):
		bounds.Lack = fmt.Sprintf("a Delta table keeps no bounds for a %s, so %s cannot be a clustering column",
			field.Describe(), name)
	case !slices.ContainsFunc(stats.columns, func(c statsColumn) bool { return slices.Equal(c.stored, stored) }):
		bounds.Lack = fmt.Sprintf("the table keeps no statistics for %s; add it to %s first", name, statsColumnsProperty)
	}
	return bounds
}
