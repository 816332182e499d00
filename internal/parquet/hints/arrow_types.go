package hints

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// arrowTypeID is a type's number in Arrow's Schema.fbs.
type arrowTypeID byte

const (
	arrowNull arrowTypeID = iota + 1
	arrowInt
	arrowFloat
	arrowBinary
	arrowString
	arrowBool
	arrowDecimal
	arrowDate
	arrowTime
	arrowTimestamp
	arrowInterval
	arrowList
	arrowStruct
	_ // union
	arrowFixed
	arrowFixedList
	arrowMap
	arrowDuration
	arrowLargeBinary
	arrowLargeString
	arrowLargeList
	_ // run-end encoded
	arrowBinaryView
	arrowStringView
	arrowListView
	arrowLargeListView
)

// arrowTypeNames has the types that we know. Those that share a name differ only in their layout in memory.
var arrowTypeNames = map[arrowTypeID]string{
	arrowNull: "null", arrowBool: "bool", arrowInt: "int", arrowFloat: "float", arrowDecimal: "decimal",
	arrowDate: "date", arrowTime: "time", arrowTimestamp: "timestamp",
	arrowInterval: "interval", arrowDuration: "duration",
	arrowFixed: "fixed_size_binary", arrowFixedList: "fixed_size_list", arrowStruct: "struct", arrowMap: "map",
	arrowBinary: "binary", arrowLargeBinary: "binary", arrowBinaryView: "binary",
	arrowString: "string", arrowLargeString: "string", arrowStringView: "string",
	arrowList: "list", arrowLargeList: "list", arrowListView: "list", arrowLargeListView: "list",
}

var arrowUnits = map[int32]string{0: "s", 1: "ms", 2: "us", 3: "ns"}

// arrowType is a type without its children.
type arrowType struct {
	id arrowTypeID
	// numbers are the type's parameters, in the order of Schema.fbs.
	numbers [3]int32
	zone    string
}

func integerType(width int, signed bool) arrowType {
	t := arrowType{id: arrowInt, numbers: [3]int32{int32(width)}}
	if signed {
		t.numbers[1] = 1
	}
	return t
}

func (t arrowType) bits() int    { return int(t.numbers[0]) }
func (t arrowType) signed() bool { return t.numbers[1] != 0 }

func (t arrowType) readsAs(other arrowType) bool {
	return arrowTypeNames[t.id] == arrowTypeNames[other.id] && t.numbers == other.numbers && t.zone == other.zone
}

func (t arrowType) String() string {
	name := arrowTypeNames[t.id]
	switch count := len(parameters[t.id]); {
	case t.id == arrowInt && !t.signed():
		return fmt.Sprint("uint", t.bits())
	case t.id == arrowInt:
		return fmt.Sprint("int", t.bits())
	case t.id == arrowTime || t.id == arrowTimestamp || t.id == arrowDuration:
		return fmt.Sprintf("%s[%s]", name, strings.TrimSpace(arrowUnits[t.numbers[0]]+" "+t.zone))
	case count > 0:
		return fmt.Sprint(name, t.numbers[:count])
	}
	return name
}

// impliedFields returns what Arrow's readers make of columns that have no Arrow schema.
func impliedFields(fields []schema.Field) (implied []arrowField, err error) {
	for i := range fields {
		stored := &fields[i]
		field := arrowField{name: stored.Name, nullable: !stored.Required, arrowType: impliedType(&stored.Type)}
		if field.id == 0 {
			return nil, fmt.Errorf("only one has an Arrow schema, which column %s would need", stored.Name)
		}
		field.children, err = impliedFields(stored.Fields)
		if err != nil {
			return nil, err
		}
		if field.id == arrowMap {
			entries := arrowField{name: "entries", arrowType: arrowType{id: arrowStruct}, children: field.children}
			field.children = []arrowField{entries}
		}
		implied = append(implied, field)
	}
	return implied, nil
}

// impliedType returns the zero type where readers disagree.
func impliedType(t *schema.Type) arrowType {
	unit := map[schema.Unit]int32{schema.Millis: 1, schema.Micros: 2, schema.Nanos: 3}[t.Unit]
	switch {
	case t.Annotation == schema.Int96:
		return arrowType{id: arrowTimestamp, numbers: [3]int32{unit}}
	case t.Annotation != "", t.Kind == schema.Decimal && t.Precision > 38:
		return arrowType{}
	}
	switch t.Kind {
	case schema.Int:
		return integerType(t.Bits, !t.Unsigned)
	case schema.Float:
		return arrowType{id: arrowFloat, numbers: [3]int32{int32(t.Bits / 32)}}
	case schema.Decimal:
		return arrowType{id: arrowDecimal, numbers: [3]int32{int32(t.Precision), int32(t.Scale), 128}}
	case schema.Fixed:
		return arrowType{id: arrowFixed, numbers: [3]int32{int32(t.Length)}}
	case schema.Time:
		return arrowType{id: arrowTime, numbers: [3]int32{unit, int32(8 * t.Width())}}
	case schema.Timestamp:
		implied := arrowType{id: arrowTimestamp, numbers: [3]int32{unit}}
		if t.UTC {
			implied.zone = "UTC"
		}
		return implied
	}
	return arrowType{id: typesWithoutNumbers[t.Kind]}
}

var typesWithoutNumbers = map[schema.Kind]arrowTypeID{
	schema.Null: arrowNull, schema.Boolean: arrowBool, schema.String: arrowString, schema.Binary: arrowBinary,
	schema.Date: arrowDate, schema.Struct: arrowStruct, schema.List: arrowList, schema.Map: arrowMap,
}

// codeBits returns the width of the narrowest integer that numbers so many categories.
func codeBits(count int, signed bool) int {
	needed := bits.Len(uint(max(count, 1) - 1))
	if signed {
		needed++
	}
	width := 8
	for width < needed {
		width *= 2
	}
	return width
}
