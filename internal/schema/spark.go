package schema

import (
	"regexp"
	"strconv"
	"strings"
)

// MaxPrecision is the most digits that a decimal column of a table holds.
const MaxPrecision = 38

// SparkTypes holds the types without parameters, by the names that they have in Spark's and Delta's JSON schemas.
var SparkTypes = map[string]Type{
	"boolean":       {Kind: Boolean},
	"byte":          {Kind: Int, Bits: 8},
	"short":         {Kind: Int, Bits: 16},
	"integer":       {Kind: Int, Bits: 32},
	"long":          {Kind: Int, Bits: 64},
	"float":         {Kind: Float, Bits: 32},
	"double":        {Kind: Float, Bits: 64},
	"string":        {Kind: String},
	"binary":        {Kind: Binary},
	"date":          {Kind: Date},
	"timestamp":     {Kind: Timestamp, Unit: Micros, UTC: true},
	"timestamp_ntz": {Kind: Timestamp, Unit: Micros},
	"void":          {Kind: Null},
	"variant":       {Kind: Variant},
}

// sqlSynonyms are the further names that Spark SQL takes.
var sqlSynonyms = map[string]string{"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}

var decimalName = regexp.MustCompile(`^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$`)

// ParseSpark reads the name of a decimal, or of one of SparkTypes, as a JSON schema spells it.
func ParseSpark(name string) (Type, bool) {
	match := decimalName.FindStringSubmatch(name)
	if match == nil {
		t, known := SparkTypes[name]
		return t, known
	}
	// A number that overflows comes out as the greatest int, which is refused below.
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2])
	valid := precision >= 1 && precision <= MaxPrecision && scale <= precision
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, valid
}

// ParseSparkSQL is ParseSpark for SQL text, where case and spaces do not matter and "bigint" means "long".
func ParseSparkSQL(name string) (Type, bool) {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if synonym, found := sqlSynonyms[name]; found {
		name = synonym
	}
	return ParseSpark(name)
}

// SparkName returns the type's name in SparkTypes, or else what Describe returns, which suits a decimal.
func (t *Type) SparkName() string {
	description := t.Describe()
	for name, known := range SparkTypes {
		if known.Describe() == description {
			return name
		}
	}
	return description
}
