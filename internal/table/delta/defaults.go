package delta

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
)

// existsDefaultKey holds the value that Spark reads where a file lacks the column. It needs no table feature.
const existsDefaultKey = "EXISTS_DEFAULT"

// firstPlainYear is the year from which Spark's two calendars agree on every date and instant.
const firstPlainYear = 1900

// The forms in which Spark writes constants.
var (
	nullLiteral   = lazyregexp.New(`(?is)^(?:null|cast\(\s*null\s+as\s[\w\s<>:,]+(?:\([\d\s,]+\))?\))$`)
	castLiteral   = lazyregexp.New(`(?is)^cast\(\s*(?:'([^'\\]*)'|([-+.\w]+))\s+as\s+(\w+(?:\([\d\s,]+\))?)\s*\)$`)
	numberLiteral = lazyregexp.New(`(?i)^([-+]?[.\d]+(?:e[-+]?\d+)?)(y|s|l|bd|f|d)?$`)
	quotedLiteral = lazyregexp.New(`(?is)^(?:(x|date|timestamp|timestamp_ntz)\s*)?'((?:[^'\\]|\\['\\])*)'$`)
)

// literalValue returns the value of SQL text that plainly is one, or nil.
func literalValue(typ *schema.Type, expression string) schema.Value {
	if match := castLiteral.FindStringSubmatch(expression); match != nil {
		return castValue(typ, match[1]+match[2], match[3])
	}
	if match := numberLiteral.FindStringSubmatch(expression); match != nil {
		return numberValue(typ, match[1], strings.ToLower(match[2]))
	}
	if match := quotedLiteral.FindStringSubmatch(expression); match != nil {
		return quotedValue(typ, strings.ToLower(match[1]), strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(match[2]))
	}
	if typ.Kind == schema.Boolean {
		return valueOrNil(typ, expression)
	}
	return nil
}

func valueOrNil(typ *schema.Type, text string) schema.Value {
	value, _ := typ.Parse(text)
	return value
}

// castValue reads a number that is cast to the column's own type, as floats and NaN are.
func castValue(typ *schema.Type, text, typeName string) schema.Value {
	if target, known := schema.ParseSparkSQL(typeName); !known || target.Describe() != typ.Describe() {
		return nil
	}
	if typ.Kind == schema.Float && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, text) {
		return valueOrNil(typ, text)
	}
	if match := numberLiteral.FindStringSubmatch(text); match != nil {
		return numberValue(typ, match[1], strings.ToLower(match[2]))
	}
	return nil
}

func numberValue(typ *schema.Type, digits, suffix string) schema.Value {
	// A float of another type would be rounded twice.
	floatBits := map[string]int{"f": 32, "d": 64}[suffix]
	switch {
	case floatBits != 0 && (typ.Kind != schema.Float || typ.Bits != floatBits):
		return nil
	case typ.Kind == schema.Int || typ.Kind == schema.Decimal || typ.Kind == schema.Float:
		return valueOrNil(typ, digits)
	}
	return nil
}

func quotedValue(typ *schema.Type, prefix, text string) schema.Value {
	switch {
	case prefix == "x":
		if value, err := hex.DecodeString(text); err == nil && typ.Kind == schema.Binary && !typ.Spatial() {
			return string(value)
		}
	case typ.Kind == schema.String && prefix == "":
		return text
	case typ.Kind == schema.Date || typ.Kind == schema.Timestamp:
		// Without a zone, an instant depends on the session.
		if hasZone(text) == typ.UTC {
			return valueOrNil(typ, text)
		}
	}
	return nil
}

// setExistsDefaults gives the fields, which the caller owns, what Spark reads in files that lack them.
func (d *definition) setExistsDefaults(fields []schema.Field) {
	for _, column := range d.columns {
		expression, _ := column.metadata[existsDefaultKey].(string)
		expression = strings.TrimSpace(expression)
		field := fieldAt(fields, column.path)
		if expression == "" || nullLiteral.MatchString(expression) || field == nil {
			continue
		}
		nested := len(column.path) > 1
		if !nested && d.partitionIndex(field) >= 0 {
			continue
		}
		// Of Spark's two Parquet readers, only one fills in a nested field.
		if value := literalValue(&field.Type, expression); value == nil || nested || dependsOnCalendar(&field.Type, value) {
			field.UnknownDefault = expression
		} else {
			field.Default = field.Encode([]byte{}, value)
		}
	}
}

// dependsOnCalendar reports whether a file in Spark's legacy calendar would have to store the value in another way.
func dependsOnCalendar(typ *schema.Type, value schema.Value) bool {
	dated := typ.Kind == schema.Date || typ.Kind == schema.Timestamp && typ.UTC
	return dated && typ.Instant(value.(int64)).Year() < firstPlainYear
}

// fieldAt follows exact names, also through lists and maps. It returns nil if there is no such field.
func fieldAt(fields []schema.Field, path []string) *schema.Field {
	i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == path[0] })
	switch {
	case i < 0:
		return nil
	case len(path) == 1:
		return &fields[i]
	}
	return fieldAt(fields[i].Fields, path[1:])
}
