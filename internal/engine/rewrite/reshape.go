package rewrite

import (
	"slices"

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
