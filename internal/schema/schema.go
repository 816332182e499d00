// Package schema describes columns and their values, whatever the table format.
package schema

import (
	"fmt"
	"strings"
)

// Kind is a logical type.
type Kind string

// The logical types.
const (
	Boolean   Kind = "boolean"
	Int       Kind = "int"   // Bits, Unsigned
	Float     Kind = "float" // Bits is 32 or 64
	Decimal   Kind = "decimal"
	String    Kind = "string"
	Binary    Kind = "binary"
	Fixed     Kind = "fixed" // Length
	Date      Kind = "date"
	Time      Kind = "time"      // Unit, UTC
	Timestamp Kind = "timestamp" // Unit, UTC
	Null      Kind = "null"      // always null: Spark's void, Iceberg's unknown
	Struct    Kind = "struct"    // Fields
	List      Kind = "list"      // Fields is the element
	Map       Kind = "map"       // Fields is the key and the value
	Variant   Kind = "variant"   // Fields only where a file is written shredded
)

// Unit is the number of ticks in a second.
type Unit int64

// The units of times and timestamps.
const (
	Millis Unit = 1e3
	Micros Unit = 1e6
	Nanos  Unit = 1e9
)

// Annotations that refine a kind without changing how its values are stored.
const (
	UUID      = "uuid"      // Fixed of 16
	Float16   = "float16"   // Fixed of 2
	Interval  = "interval"  // Fixed of 12
	JSON      = "json"      // String
	Enum      = "enum"      // String
	BSON      = "bson"      // Binary
	Int96     = "int96"     // Timestamp in the deprecated 12-byte form
	Geometry  = "geometry"  // Binary in WKB, with CRS
	Geography = "geography" // Binary in WKB, with CRS and Edges
	KeySet    = "keys"      // List that is stored as a map without values
)

// Type is a logical type with its parameters.
type Type struct {
	Kind       Kind    `json:"kind"`
	Bits       int     `json:"bits,omitempty"`
	Unsigned   bool    `json:"unsigned,omitempty"`
	Precision  int     `json:"precision,omitempty"`
	Scale      int     `json:"scale,omitempty"`
	Length     int     `json:"length,omitempty"`
	Unit       Unit    `json:"unit,omitempty"`
	UTC        bool    `json:"utc,omitempty"`
	Annotation string  `json:"annotation,omitempty"`
	CRS        string  `json:"crs,omitempty"`
	Edges      string  `json:"edges,omitempty"`
	Fields     []Field `json:"fields,omitempty"`
}

// Field is a column, or a part of a nested one.
type Field struct {
	// Name is what users call the field.
	Name string `json:"name"`
	// Physical is its name in data files, where that differs.
	Physical string `json:"physical,omitempty"`
	// ID is its Parquet field id, or 0 for none.
	ID int32 `json:"id,omitempty"`
	// Aliases, if any, replace the stored name in matching files without field ids.
	Aliases  []string `json:"aliases,omitempty"`
	Required bool     `json:"required,omitempty"`
	// Default is the value, as Type.Encode gives it, in files that lack the field. Nil means null.
	Default []byte `json:"default"`
	// UnknownDefault spells a default that we cannot evaluate. Files that lack the field then cannot be read.
	UnknownDefault string `json:"unknown_default,omitempty"`
	Type
}

// StoredName returns the field's name in data files.
func (f *Field) StoredName() string {
	if f.Physical != "" {
		return f.Physical
	}
	return f.Name
}

// Nested reports whether the type holds other values.
func (t *Type) Nested() bool {
	return t.Kind == Struct || t.Kind == List || t.Kind == Map || t.Kind == Variant
}

// Describe spells the type for a message.
func (t *Type) Describe() string {
	switch {
	case t.Spatial():
		return t.describeSpatial()
	case t.Annotation == KeySet:
		return "map without values"
	case t.Annotation != "":
		return t.Annotation
	case t.Kind == Int && t.Unsigned:
		return fmt.Sprintf("uint%d", t.Bits)
	case t.Kind == Int || t.Kind == Float:
		return fmt.Sprintf("%s%d", t.Kind, t.Bits)
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Fixed:
		return fmt.Sprintf("fixed(%d)", t.Length)
	case t.Kind == Timestamp || t.Kind == Time:
		zone := "local"
		if t.UTC {
			zone = "UTC"
		}
		unit := map[Unit]string{Millis: "ms", Micros: "us", Nanos: "ns"}[t.Unit]
		return fmt.Sprintf("%s(%s, %s)", t.Kind, unit, zone)
	}
	return string(t.Kind)
}

// Index returns the position of the field called name, or -1. An exact match
// wins over one that differs in case.
func Index(fields []Field, name string) int {
	found := -1
	for i := range fields {
		if fields[i].Name == name {
			return i
		}
		if found < 0 && strings.EqualFold(fields[i].Name, name) {
			found = i
		}
	}
	return found
}

// Any reports whether a field at any depth passes the test.
func Any(fields []Field, test func(*Field) bool) bool {
	for i := range fields {
		if test(&fields[i]) || Any(fields[i].Fields, test) {
			return true
		}
	}
	return false
}

// Find follows names through structs and returns the field at the end, or nil.
func Find(fields []Field, path []string) *Field {
	var field *Field
	for _, name := range path {
		i := Index(fields, name)
		if i < 0 || (field != nil && field.Kind != Struct) {
			return nil
		}
		field = &fields[i]
		fields = field.Fields
	}
	return field
}

// IsBytes reports whether the values are text or bytes.
func (t *Type) IsBytes() bool { return t.Kind == String || t.Kind == Binary || t.Kind == Fixed }

// PathKey makes a map's key of a nested column's path.
func PathKey(path []string) string { return strings.Join(path, "\x00") }
