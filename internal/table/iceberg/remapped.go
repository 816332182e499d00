package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// checkMappedColumns refuses if an input that has no field ids holds a name that another column has taken since.
// The name mapping then gives the input's values to that column, while the outputs have ids and keep their meaning.
func (r *reversal) checkMappedColumns(ctx context.Context, s *snapshot) error {
	if s.Properties[metadata.NameMapping] == "" || r.checkedSchemas == len(s.Schemas) {
		return nil
	}
	r.checkedSchemas = len(s.Schemas)
	taken := s.namesTakenSince(s.snapshotsOf(r.versions)[0])
	if len(taken) == 0 {
		return nil
	}
	inputs := make([]undo.File, len(r.inputs))
	for i, input := range r.inputs {
		inputs[i] = undo.File{Path: store.LocalPath(input.Path), Size: input.Size}
	}
	return r.files.CheckColumns(ctx, inputs, func(fields []schema.Field) string {
		for _, column := range namedColumns(fields) {
			if column.id == 0 && taken[column.name] {
				return column.name
			}
		}
		return ""
	})
}

// namesTakenSince returns the names that columns were added with, or renamed to, after a snapshot.
func (s *snapshot) namesTakenSince(compaction *metadata.Snapshot) map[string]bool {
	then := -1
	if compaction.SchemaID != nil {
		then = slices.IndexFunc(s.Schemas, func(known *metadata.Schema) bool { return known.ID == *compaction.SchemaID })
	}
	unchanged := map[namedColumn]bool{}
	if then >= 0 {
		for _, column := range namedColumns(s.Schemas[then].Columns) {
			unchanged[column] = true
		}
	}
	taken := map[string]bool{}
	// A table that returns to an earlier schema uses its entry again.
	for _, later := range append([]*metadata.Schema{s.Schema}, s.Schemas[then+1:]...) {
		for _, column := range namedColumns(later.Columns) {
			if !unchanged[column] {
				taken[column.name] = true
			}
		}
	}
	return taken
}

type namedColumn struct {
	name string
	id   int32
}

// namedColumns returns the fields of the row and of its structs, at every depth, with their names in lower case.
func namedColumns(fields []schema.Field) []namedColumn {
	var columns []namedColumn
	var walk func(fields []schema.Field, named bool)
	walk = func(fields []schema.Field, named bool) {
		for i := range fields {
			if named {
				columns = append(columns, namedColumn{strings.ToLower(fields[i].Name), fields[i].ID})
			}
			walk(fields[i].Fields, fields[i].Kind == schema.Struct)
		}
	}
	walk(fields, true)
	return columns
}
