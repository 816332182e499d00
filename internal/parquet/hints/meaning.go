package hints

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// Sense is what a column's stored integers or bytes stand for, where only a hint says so.
type Sense uint8

// The senses.
const (
	// AsStored means that the Parquet type says it all.
	AsStored Sense = iota
	// Duration, TimeOfDay, Instant, WallTime and Day count ticks of a unit.
	Duration
	TimeOfDay
	Instant
	WallTime
	Day
	// Months is the length of an interval.
	Months
	// Int128 and Uint128 are Polars's little-endian integers.
	Int128
	Uint128
	// Truth is an integer that is false if it is zero.
	Truth
	// UUID is 16 bytes.
	UUID
	// Unknown is any hint that is not listed here.
	Unknown
)

// Meaning is what the hints say of one primitive column.
type Meaning struct {
	Sense Sense
	Unit  schema.Unit
	// Name is the writer's name for an Unknown type.
	Name string
}

// TypeHints are the footer keys that bear on the meaning of values. Files with equal ones and equal columns read alike.
type TypeHints struct {
	arrow, pandas, spark string
}

// TypeHintsOf picks a file's TypeHints without decoding them.
func TypeHintsOf(keyValues map[string]string) TypeHints {
	h := TypeHints{arrow: keyValues[arrowKey]}
	if text := keyValues[pandasKey]; strings.Contains(text, "timedelta") || strings.Contains(text, "period[") {
		h.pandas = text
	}
	if text := keyValues[sparkKey]; strings.Contains(text, `"interval`) {
		h.spark = text
	}
	return h
}

// Meanings holds the columns that are not AsStored.
type Meanings map[string]Meaning

// Of returns the meaning of the column at a path, in which lists have "element" and maps "key" and "value".
func (m Meanings) Of(path []string) Meaning { return m[strings.Join(path, "\x00")] }

func (m Meanings) set(path []string, meaning Meaning) {
	if meaning.Sense != AsStored {
		m[strings.Join(path, "\x00")] = meaning
	}
}

// setLeaves gives a meaning to each primitive column within a field that passes the test.
func (m Meanings) setLeaves(field *schema.Field, path []string, meaning Meaning, test func(*schema.Type) bool) {
	if !field.Nested() && test(&field.Type) {
		m.set(path, meaning)
	}
	for i := range field.Fields {
		m.setLeaves(&field.Fields[i], partPath(path, field, i), meaning, test)
	}
}

// Meanings decodes the hints for a file's columns. A hint for a column that the file lacks is passed over.
func (h TypeHints) Meanings(fields []schema.Field) Meanings {
	m := Meanings{}
	row := &schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: fields}}
	if root, err := decodeObject(h.spark); err == nil {
		m.readSpark(root, row, nil)
	}
	if root, err := decodeObject(h.pandas); err == nil {
		m.readPandas(root, fields)
	}
	if h.arrow == "" {
		return m
	}
	children, _, err := decodeArrow(h.arrow)
	if err != nil {
		m.setLeaves(row, nil, Meaning{Sense: Unknown, Name: "an Arrow type that cannot be read"}, isBare)
		return m
	}
	m.readArrow(&arrowField{children: children}, row, nil)
	return m
}

// isBare reports whether a column holds integers or bytes, of which Parquet says nothing more.
func isBare(t *schema.Type) bool {
	return t.Annotation == "" && (t.Kind == schema.Int || t.Kind == schema.Fixed || t.Kind == schema.Binary)
}

func (m Meanings) readSpark(sparkType any, field *schema.Field, path []string) {
	if name, _ := sparkType.(string); strings.HasPrefix(name, "interval") && field.Kind == schema.Int {
		if strings.Contains(name, "year") || strings.Contains(name, "month") {
			m.set(path, Meaning{Sense: Months})
		} else {
			m.set(path, Meaning{Sense: Duration, Unit: schema.Micros})
		}
	}
	nested, _ := sparkType.(object)
	members, _ := objectsIn(nested["fields"])
	for _, member := range members {
		if i := schema.Index(field.Fields, textAt(member, "name")); i >= 0 && field.Kind == schema.Struct {
			m.readSpark(member["type"], &field.Fields[i], partPath(path, field, i))
		}
	}
	if parts := sparkParts[textAt(nested, "type")]; len(parts) == len(field.Fields) {
		for i, part := range parts {
			m.readSpark(nested[part.name], &field.Fields[i], partPath(path, field, i))
		}
	}
}

// readPandas is for fastparquet, which leaves no Arrow schema and stores a timedelta as a time of day.
func (m Meanings) readPandas(root object, fields []schema.Field) {
	columns, _ := objectsIn(root["columns"])
	for _, column := range columns {
		i := schema.Index(fields, textAt(column, "field_name"))
		if i < 0 {
			continue
		}
		field := &fields[i]
		dtype := textAt(column, "numpy_type")
		isSpan := strings.HasPrefix(dtype, "timedelta")
		switch {
		case isSpan && field.Kind == schema.Time:
			m.set([]string{field.Name}, Meaning{Sense: Duration, Unit: field.Unit})
		case (isSpan || strings.HasPrefix(dtype, "period[")) && field.Kind == schema.Int:
			m.set([]string{field.Name}, Meaning{Sense: Unknown, Name: "pandas's " + dtype})
		}
	}
}

// transparentExtensions are the Arrow extension types whose storage holds the values themselves.
var transparentExtensions = []string{
	"", "arrow.json", "arrow.uuid", "arrow.bool8", "arrow.parquet.variant", "parquet.variant", "pandas.interval",
}

const extensionKey = "ARROW:extension:name"

func (m Meanings) readArrow(hint *arrowField, field *schema.Field, path []string) {
	if extension := hint.metadata[extensionKey]; !slices.Contains(transparentExtensions, extension) {
		unknown := Meaning{Sense: Unknown, Name: "Arrow's extension type " + extension}
		m.setLeaves(field, path, unknown, func(t *schema.Type) bool { return t.Kind != schema.String })
		return
	}
	if isBare(&field.Type) {
		m.set(path, hint.meaningOf(&field.Type))
	}
	parts := hint.parts()
	for i := range parts {
		at := i
		if field.Kind == schema.Struct {
			at = schema.Index(field.Fields, parts[i].name)
		}
		if at >= 0 && at < len(field.Fields) {
			m.readArrow(&parts[i], &field.Fields[at], partPath(path, field, at))
		}
	}
}

var ticksPerSecond = map[int32]schema.Unit{0: 1, 1: schema.Millis, 2: schema.Micros, 3: schema.Nanos}

// meaningOf explains a bare column. Arrow's writers leave one bare where Parquet lacks the type or its unit.
func (f *arrowField) meaningOf(stored *schema.Type) Meaning {
	extension := f.metadata[extensionKey]
	unit := ticksPerSecond[f.numbers[0]]
	integer := stored.Kind == schema.Int
	counts := integer && unit != 0
	switch {
	case extension == "arrow.bool8" && integer:
		return Meaning{Sense: Truth}
	case extension == "arrow.uuid" && stored.Length == 16:
		return Meaning{Sense: UUID}
	case f.id == arrowInt && stored.Length == 16 && f.signed():
		return Meaning{Sense: Int128}
	case f.id == arrowInt && stored.Length == 16:
		return Meaning{Sense: Uint128}
	case f.id == arrowInt && integer:
		return Meaning{}
	case f.id == arrowDuration && counts:
		return Meaning{Sense: Duration, Unit: unit}
	case f.id == arrowTime && counts:
		return Meaning{Sense: TimeOfDay, Unit: unit}
	case f.id == arrowTimestamp && counts && f.zone != "":
		return Meaning{Sense: Instant, Unit: unit}
	case f.id == arrowTimestamp && counts:
		return Meaning{Sense: WallTime, Unit: unit}
	case f.id == arrowDate && stored.Bits == 64:
		return Meaning{Sense: Day, Unit: schema.Millis}
	}
	name := arrowTypeNames[f.id]
	if f.id == arrowNull || !integer && (name == "binary" || name == "string" || f.id == arrowFixed) {
		return Meaning{}
	}
	return Meaning{Sense: Unknown, Name: "Arrow's " + f.String()}
}
