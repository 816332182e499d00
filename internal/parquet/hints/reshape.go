package hints

import (
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

// WithColumns returns the footer for the same rows with other top-level columns: some of the
// footer's own, and new ones of simple types. The other conventions allow for such a difference as they are.
func (f *Footer) WithColumns(fields []schema.Field) (*Footer, error) {
	added := slices.DeleteFunc(slices.Clone(fields), func(field schema.Field) bool {
		return schema.Index(f.fields, field.Name) >= 0
	})
	if len(added) == 0 && len(fields) == len(f.fields) {
		return f, nil
	}
	if f.outer.fixesSchema || f.inner.fixesSchema {
		return nil, errors.New("its footer lists its columns in a form that cannot be changed")
	}
	changed := *f
	changed.fields = fields
	changed.outer.spark = f.outer.spark.withColumns(added)
	changed.inner.spark = f.inner.spark.withColumns(added)
	if f.arrow == nil {
		return &changed, nil
	}
	implied, err := impliedFields(added)
	if err != nil {
		return nil, err
	}
	byName := fieldsByName(slices.Concat(f.arrow, implied))
	changed.arrow = nil
	for i := range fields {
		changed.arrow = append(changed.arrow, *byName[fields[i].Name])
	}
	return &changed, nil
}

// withColumns need not remove any, since encode lists only those that the file has.
func (h *sparkHint) withColumns(added []schema.Field) *sparkHint {
	if h == nil {
		return nil
	}
	members, _ := h.root["fields"].([]any)
	members = slices.Clone(members)
	for _, field := range added {
		members = append(members,
			object{"name": field.Name, "type": field.SparkName(), "nullable": true, "metadata": object{}})
	}
	return &sparkHint{with(h.root, "fields", members)}
}
