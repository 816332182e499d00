package rewrite

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/hints"
)

// readCategories collects what readers take for the categories of a file's columns:
// whole dictionaries, and any values stored without one. It returns nil if there are no such columns.
func readCategories(
	ctx context.Context, f *parquet.File, own *parquet.Projection, columns []hints.Categorical,
) (*hints.Categories, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	categories := new(hints.Categories)
	for _, c := range columns {
		leaf := slices.IndexFunc(own.Leaves, func(l parquet.Leaf) bool { return slices.Equal(l.Path, c.Path) })
		if leaf < 0 {
			continue
		}
		list := categories.Begin(c)
		var lastDictionary uint64
		err := eachVector(ctx, f, own, leaf, func(v *column.Vector) {
			if v.Index != nil && v.Values.Stamp == lastDictionary {
				return
			}
			lastDictionary = v.Values.Stamp
			for i := 0; i < v.Values.Len() && !list.TooLong(); i++ {
				list.Add(v.Values.At(i))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return categories, nil
}
