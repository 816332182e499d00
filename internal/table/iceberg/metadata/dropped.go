package metadata

import "slices"

// DroppedNames gives, by the id of a struct or by 0 for the row, the names that its fields had before they were
// dropped, and those that the name mapping knows to be no column.
func (t *Table) DroppedNames() map[int32][]string {
	stored := map[int32]bool{}
	eachField(t.Schema.Fields, 0, func(_ int32, field *Field) { stored[field.ID] = field.Type.Name != "unknown" })
	names := map[int32][]string{}
	for _, s := range t.Schemas {
		eachField(s.Fields, 0, func(parent int32, field *Field) {
			if !stored[field.ID] {
				names[parent] = append(names[parent], field.Name)
			}
		})
	}
	mapping, _ := decodeNameMapping(t.Properties[NameMapping]) // Parse has checked it.
	eachMapped(mapping, 0, func(parent int32, field *mappedField) {
		if !stored[field.ID] {
			names[parent] = append(names[parent], field.Names...)
		}
	})
	for parent, list := range names {
		slices.Sort(list)
		names[parent] = slices.Compact(list)
	}
	return names
}

func eachField(fields []Field, parent int32, visit func(parent int32, field *Field)) {
	for i := range fields {
		visit(parent, &fields[i])
		eachField(fields[i].Type.Fields, fields[i].ID, visit)
	}
}
