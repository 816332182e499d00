package pointer

import (
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/schema"
)

// What Glue and the Hive metastore have in common.

const (
	// ExternalTable is the type under which Iceberg tables are registered.
	ExternalTable = "EXTERNAL_TABLE"
	// Parameter is the key of the pointer among a table's parameters.
	Parameter = "metadata_location"
)

// IsIceberg reports whether a table with these parameters is an Iceberg table.
func IsIceberg(parameters map[string]string) bool {
	return strings.EqualFold(parameters["table_type"], "iceberg") && parameters[Parameter] != ""
}

// FileIn returns the metadata file that a table's parameters point to.
func FileIn(id catalog.Identifier, parameters map[string]string) (string, error) {
	if !IsIceberg(parameters) {
		return "", failure.Refusef("%s is not an Iceberg table", id)
	}
	return parameters[Parameter], nil
}

// Parameters returns a table's parameters after the move.
func (m Move) Parameters(before map[string]string) map[string]string {
	after := catalog.Merged(before, m.Change.Properties)
	after["table_type"] = "ICEBERG"
	after[Parameter] = m.To
	if m.From != "" {
		after["previous_metadata_location"] = m.From
	}
	return after
}

// ChangesColumns reports whether the metastore's own copy of the columns needs writing.
func (m Move) ChangesColumns() bool { return m.From == "" || m.Change.Schema != nil }

// HiveType spells a type for the metastore's own copy of the columns.
func HiveType(t *schema.Type) string {
	var parts []string
	for _, field := range t.Fields {
		part := HiveType(&field.Type)
		if t.Kind == schema.Struct {
			part = field.Name + ":" + part
		}
		parts = append(parts, part)
	}
	switch {
	case t.Kind == schema.List:
		return "array<" + parts[0] + ">"
	case t.Kind == schema.Struct || t.Kind == schema.Map:
		return fmt.Sprintf("%s<%s>", t.Kind, strings.Join(parts, ","))
	case t.Kind == schema.Int && t.Bits == 64:
		return "bigint"
	case t.Kind == schema.Float && t.Bits == 64:
		return "double"
	case t.Kind == schema.Decimal:
		return t.Describe()
	case t.Kind == schema.Time || t.Kind == schema.Null || t.Annotation == schema.UUID:
		return "string"
	case t.Kind == schema.Fixed || t.Kind == schema.Variant:
		return "binary"
	}
	return string(t.Kind)
}
