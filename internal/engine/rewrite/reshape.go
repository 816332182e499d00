package rewrite

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// reshape gives the group of one folder file the columns that it needs in other partitions. It loses
// those that the layout drops, and gains those of its old partition for which it has Constants.
func (g *mergeGroup) reshape(layout *table.Layout, file *table.File) error {
	if len(file.Constants) == 0 && len(layout.Dropped) == 0 {
		return nil
	}
	fields := slices.DeleteFunc(slices.Clone(g.fields), func(f schema.Field) bool {
		return slices.Contains(layout.Dropped[0], f.Name)
	})
	for _, column := range file.Partition.Columns {
		_, constant := file.Constants[column.ID]
		if constant && schema.Index(fields, column.Name) < 0 && !slices.Contains(layout.Dropped[0], column.Name) {
			fields = append(fields, column.Field)
		}
	}
	footer, err := g.footer.WithColumns(fields)
	if err != nil {
		return leftAlone{err}
	}
	g.fields = fields
	g.footer = footer
	return nil
}

// checkRepeatedColumns leaves a folder's file alone if it holds a partition column with other values than its
// folder's. Readers take the folder's value now, and would get the file's once the rows have moved.
func checkRepeatedColumns(ctx context.Context, in *input, own *parquet.Projection, layout *table.Layout) error {
	if len(in.Constants) == 0 {
		return nil
	}
	for i, c := range in.Partition.Columns {
		leaf := slices.IndexFunc(own.Leaves, func(l parquet.Leaf) bool { return strings.EqualFold(l.Path[0], c.Name) })
		if leaf < 0 || slices.Contains(layout.Dropped[0], c.Name) {
			continue
		}
		text := ""
		if value := in.Partition.Values[i]; value != nil {
			text = c.Format(value)
		}
		agrees, err := holdsOnly(ctx, in.data, own, leaf, text)
		if err != nil {
			return err
		}
		if !agrees {
			return leftAlone{fmt.Errorf("its own column %s has other values than its folder's name", c.Name)}
		}
	}
	return nil
}

// holdsOnly reports whether every row of a leaf has the value that a folder's name spells as text.
func holdsOnly(ctx context.Context, f *parquet.File, own *parquet.Projection, leaf int, text string) (bool, error) {
	stored := &own.Leaves[leaf].Field.Type
	if len(own.Leaves[leaf].Path) > 1 || stored.Annotation == schema.Int96 {
		return false, nil
	}
	var wanted []byte
	value, unparsed := stored.Parse(text)
	if unparsed == nil {
		wanted = stored.Encode(nil, value)
	}
	// DuckDB has named the folder of nulls NULL.
	null := text == "" || text == "NULL"
	agrees := true
	err := eachVector(ctx, f, own, leaf, func(v *column.Vector) {
		agrees = agrees && (null || v.Present() == v.Entries)
		for k := range v.Present() {
			agrees = agrees && unparsed == nil && bytes.Equal(v.Value(k), wanted)
		}
	})
	return agrees, err
}

// withoutConstantIDs returns the fields without the negative ids, which only serve to find their Constants.
func withoutConstantIDs(fields []schema.Field) []schema.Field {
	if !slices.ContainsFunc(fields, func(f schema.Field) bool { return f.ID < 0 }) {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].ID = max(0, fields[i].ID)
	}
	return fields
}
