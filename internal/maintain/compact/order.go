package compact

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// resolveOrder checks the requested keys and spells them as the schema does, so
// that the same order always gives its files the same tag.
func resolveOrder(request Request, info *table.Info) (table.Order, error) {
	requested := request.Policy.Order
	// A sort without keys asks for the order that the table declares.
	declared := requested.Curve == table.Linear && requested.Keys == nil
	if declared && info.Order.Curve == "" {
		return requested, failure.Usagef("%s declares no sort order; name the columns to sort by", info.Location)
	}
	if declared || requested.Curve == "" && !request.Unordered {
		return info.Order, nil
	}
	order := table.Order{Curve: requested.Curve}
	for _, key := range requested.Keys {
		name := strings.Join(key.Path, ".")
		path, field := canonicalPath(info.Schema, key.Path)
		switch {
		case field == nil:
			return order, failure.Usagef("%s has no column %s; its columns are %s",
				info.Location, name, columnNames(info.Schema))
		case field.Nested():
			return order, failure.Usagef(
				"cannot order %s by %s, which is a %s; name a primitive column, such as a field of a struct",
				info.Location, name, field.Kind)
		case partitionsBy(info, path):
			return order, failure.Usagef(
				"cannot order %s by its partition column %s, which has one value in each file; leave it out",
				info.Location, name)
		case slices.ContainsFunc(order.Keys, func(earlier table.SortKey) bool { return slices.Equal(earlier.Path, path) }):
			return order, failure.Usagef("the order names the column %s twice", name)
		}
		key.Path = path
		order.Keys = append(order.Keys, key)
	}
	return order, nil
}

func canonicalPath(fields []schema.Field, names []string) (path []string, field *schema.Field) {
	for i := range names {
		field = schema.Find(fields, names[:i+1])
		if field == nil {
			return nil, nil
		}
		path = append(path, field.Name)
	}
	return path, field
}

func partitionsBy(info *table.Info, path []string) bool {
	return slices.ContainsFunc(info.PartitionColumns, func(c table.PartitionColumn) bool {
		return c.Apply == nil && slices.Equal(c.Source, path)
	})
}

func columnNames(fields []schema.Field) string {
	names := make([]string, len(fields))
	for i := range fields {
		names[i] = fields[i].Name
	}
	return strings.Join(names, ", ")
}
