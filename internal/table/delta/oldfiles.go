package delta

import (
	"strconv"

	"github.com/desilt/desilt/internal/table"
)

// describeOldFiles adds what it takes to read the files that the table holds already.
func (d *definition) describeOldFiles(layout *table.Layout) {
	d.setExistsDefaults(layout.Fields)
	layout.Shredded = d.enabled("delta.enableVariantShredding")
	if !layout.ByID {
		return
	}
	if last, err := strconv.ParseInt(d.property("delta.columnMapping.maxColumnId"), 10, 32); err == nil {
		layout.LastID = int32(last)
	}
	// Writers leave these beside the columns, without ids.
	names := []string{"_change_type", "__is_cdc"}
	for _, property := range []string{rowIDProperty, rowVersionProperty} {
		if name := d.property(property); name != "" {
			names = append(names, name)
		}
	}
	for _, column := range d.partitionColumns {
		names = append(names, column.StoredName())
	}
	layout.Dropped = map[int32][]string{0: names}
}
