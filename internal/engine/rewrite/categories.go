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
		if err := readCategoryList(ctx, f, own, leaf, categories.Begin(c)); err != nil {
			return nil, err
		}
	}
	return categories, nil
}

func readCategoryList(
	ctx context.Context, f *parquet.File, own *parquet.Projection, leaf int, list *hints.CategoryList,
) error {
	var lastDictionary uint64
	allNull := true
	err := eachVector(ctx, f, own, leaf, func(v *column.Vector) {
		allNull = allNull && v.Present() == 0
		if v.Index == nil || v.Values.Stamp != lastDictionary {
			lastDictionary = v.Values.Stamp
			addCategories(list, v.Values)
		}
	})
	if err != nil || !allNull || len(f.RowGroups) == 0 {
		return err
	}
	// Vectors of nothing but nulls come without their dictionary.
	cursor, err := own.Cursor(f, 0, leaf)
	if err != nil {
		return err
	}
	defer cursor.Close()
	if _, _, err := cursor.Next(ctx, 1); err != nil {
		return err
	}
	if dictionary := cursor.Dictionary(); dictionary != nil {
		addCategories(list, dictionary)
	}
	return nil
}

func addCategories(list *hints.CategoryList, values *column.Values) {
	for i := 0; i < values.Len() && !list.TooLong(); i++ {
		list.Add(values.At(i))
	}
}
