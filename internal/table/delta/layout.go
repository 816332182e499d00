package delta

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	rowIDProperty      = "delta.rowTracking.materializedRowIdColumnName"
	rowVersionProperty = "delta.rowTracking.materializedRowCommitVersionColumnName"
)

// Layout implements table.Snapshot.
func (s *snapshot) Layout(context.Context) (*table.Layout, error) {
	layout := s.appendLayout()
	// NOT NULL binds writers, but files need not say so, and Spark's do not.
	layout.Fields = optional(layout.Fields, false)
	s.describeOldFiles(layout)
	if s.preservesRowIDs() {
		layout.RowID = s.property(rowIDProperty)
		layout.RowVersion = s.property(rowVersionProperty)
		long := schema.SparkTypes["long"]
		layout.Fields = append(layout.Fields, schema.Field{Name: layout.RowID, Type: long},
			schema.Field{Name: layout.RowVersion, Type: long})
	}
	return layout, nil
}

// appendLayout is for new rows, which need no lineage and must honour NOT NULL.
func (d *definition) appendLayout() *table.Layout {
	fields := d.dataFields()
	if d.storesPartitionColumns() {
		fields = slices.Clone(d.fields)
		for i, column := range d.partitionColumns {
			fields[schema.Index(fields, column.Name)].ID = d.constantID(i)
		}
	}
	return &table.Layout{
		Fields: prune(fields, func(f *schema.Field) bool { return f.Kind != schema.Null }),
		ByID:   d.mapping == "id",
		Codec:  strings.ToLower(d.property("delta.parquet.compression.codec")),
	}
}

// storesPartitionColumns reports whether data files must repeat the partition values that the log holds.
func (d *definition) storesPartitionColumns() bool {
	return d.supports("materializePartitionColumns") || d.enabled("delta.writePartitionColumnsToParquet")
}

// constantID is the field id by which File.Constants fills a partition column in files that lack it.
func (d *definition) constantID(column int) int32 {
	if d.mapping != "" {
		return d.partitionColumns[column].ID
	}
	return int32(column + 1)
}

// optional returns a copy of fields in which only map keys are required.
func optional(fields []schema.Field, inMap bool) []schema.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Required = inMap && i == 0
		fields[i].Fields = optional(fields[i].Fields, fields[i].Kind == schema.Map)
	}
	return fields
}
