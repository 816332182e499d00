package hints

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// This file reads and writes the IPC message that holds an Arrow schema.
// Arrow's Go library cannot: it rejects Polars's 128-bit integers.

// The positions of members in Arrow's Message.fbs and Schema.fbs.
const (
	messageVersion    = 0
	messageHeaderType = 1
	messageHeader     = 2

	schemaFields   = 1
	schemaMetadata = 2

	fieldName       = 0
	fieldNullable   = 1
	fieldTypeID     = 2
	fieldType       = 3
	fieldDictionary = 4
	fieldChildren   = 5
	fieldMetadata   = 6

	dictionaryID      = 0
	dictionaryIndex   = 1
	dictionaryOrdered = 2

	pairKey   = 0
	pairValue = 1

	timestampZone = 1
)

const (
	version5     = 4
	schemaHeader = 1
	continuation = 0xffffffff
	// maxArrowDepth is above what the deepest Parquet schema that we read needs.
	maxArrowDepth = 256
)

// parameter is a numeric member of a type.
type parameter struct {
	bytes    int
	fallback int32
}

// parameters lists the numeric members of each type that has any.
var parameters = map[arrowTypeID][]parameter{
	arrowInt:       {{4, 0}, {1, 0}},
	arrowFloat:     {{2, 0}},
	arrowDecimal:   {{4, 0}, {4, 0}, {4, 128}},
	arrowDate:      {{2, 1}},
	arrowTime:      {{2, 1}, {4, 32}},
	arrowTimestamp: {{2, 0}},
	arrowInterval:  {{2, 0}},
	arrowFixed:     {{4, 0}},
	arrowFixedList: {{4, 0}},
	arrowMap:       {{1, 0}},
	arrowDuration:  {{2, 1}},
}

// arrowDecoder panics on a corrupt message, as the FlatBuffers library does.
type arrowDecoder struct {
	// budget stops a message whose parts refer to each other many times over.
	budget int
}

func decodeArrow(text string) (fields []arrowField, keyValues map[string]string, err error) {
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, nil, errUnreadable
	}
	defer func() {
		if recover() != nil {
			err = errUnreadable
		}
	}()
	if binary.LittleEndian.Uint32(message) == continuation {
		message = message[4:]
	}
	message = slices.Clip(message[4:])
	root := &flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	if root.GetByteSlot(slot(messageHeaderType), 0) != schemaHeader {
		return nil, nil, errUnreadable
	}
	header := tableAt(root, messageHeader)
	d := arrowDecoder{budget: 64 * len(message)}
	return d.fields(header, schemaFields, 0), d.pairs(header, schemaMetadata), nil
}

func slot(member int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*member) }

// tableAt returns nil if the member is absent.
func tableAt(t *flatbuffers.Table, member int) *flatbuffers.Table {
	offset := flatbuffers.UOffsetT(t.Offset(slot(member)))
	if offset == 0 {
		return nil
	}
	return &flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + offset)}
}

func (d *arrowDecoder) spend(bytes int) {
	d.budget -= bytes
	if d.budget < 0 {
		panic(errUnreadable)
	}
}

func (d *arrowDecoder) tables(t *flatbuffers.Table, member int) (tables []*flatbuffers.Table) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(member)))
	for i := 0; offset != 0 && i < t.VectorLen(offset); i++ {
		d.spend(256)
		at := t.Vector(offset) + flatbuffers.UOffsetT(4*i)
		tables = append(tables, &flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)})
	}
	return tables
}

func (d *arrowDecoder) text(t *flatbuffers.Table, member int) string {
	offset := flatbuffers.UOffsetT(t.Offset(slot(member)))
	if offset == 0 {
		return ""
	}
	text := t.ByteVector(t.Pos + offset)
	d.spend(len(text))
	return string(text)
}

func (d *arrowDecoder) pairs(t *flatbuffers.Table, member int) map[string]string {
	pairs := map[string]string{}
	for _, pair := range d.tables(t, member) {
		pairs[d.text(pair, pairKey)] = d.text(pair, pairValue)
	}
	return pairs
}

func (d *arrowDecoder) fields(t *flatbuffers.Table, member, depth int) (fields []arrowField) {
	if depth > maxArrowDepth {
		panic(errUnreadable)
	}
	for _, encoded := range d.tables(t, member) {
		field := arrowField{
			name:      d.text(encoded, fieldName),
			nullable:  encoded.GetBoolSlot(slot(fieldNullable), false),
			arrowType: d.arrowType(arrowTypeID(encoded.GetByteSlot(slot(fieldTypeID), 0)), tableAt(encoded, fieldType)),
			children:  d.fields(encoded, fieldChildren, depth+1),
			metadata:  d.pairs(encoded, fieldMetadata),
		}
		if dictionary := tableAt(encoded, fieldDictionary); dictionary != nil {
			field.ordered = dictionary.GetBoolSlot(slot(dictionaryOrdered), false)
			field.codes = integerType(32, true)
			if index := tableAt(dictionary, dictionaryIndex); index != nil {
				field.codes = d.arrowType(arrowInt, index)
			}
		}
		fields = append(fields, field)
	}
	return fields
}

func (d *arrowDecoder) arrowType(id arrowTypeID, t *flatbuffers.Table) arrowType {
	if arrowTypeNames[id] == "" {
		panic(errUnreadable)
	}
	decoded := arrowType{id: id}
	for i, p := range parameters[id] {
		switch p.bytes {
		case 1:
			decoded.numbers[i] = int32(t.GetByteSlot(slot(i), byte(p.fallback)))
		case 2:
			decoded.numbers[i] = int32(t.GetInt16Slot(slot(i), int16(p.fallback)))
		default:
			decoded.numbers[i] = t.GetInt32Slot(slot(i), p.fallback)
		}
	}
	if id == arrowTimestamp {
		decoded.zone = d.text(t, timestampZone)
	}
	return decoded
}

type arrowEncoder struct {
	*flatbuffers.Builder
	dictionaries int64
}

func encodeArrow(fields []arrowField, keyValues map[string]string) string {
	e := &arrowEncoder{Builder: flatbuffers.NewBuilder(1024)}
	encodedFields := e.fields(fields)
	encodedPairs := e.pairs(keyValues)
	e.StartObject(schemaMetadata + 1)
	e.PrependUOffsetTSlot(schemaFields, encodedFields, 0)
	e.PrependUOffsetTSlot(schemaMetadata, encodedPairs, 0)
	header := e.EndObject()
	e.StartObject(messageHeader + 1)
	e.PrependInt16Slot(messageVersion, version5, 0)
	e.PrependByteSlot(messageHeaderType, schemaHeader, 0)
	e.PrependUOffsetTSlot(messageHeader, header, 0)
	e.Finish(e.EndObject())
	body := e.FinishedBytes()
	padding := make([]byte, -len(body)&7)
	prefix := binary.LittleEndian.AppendUint32(nil, continuation)
	prefix = binary.LittleEndian.AppendUint32(prefix, uint32(len(body)+len(padding)))
	return base64.StdEncoding.EncodeToString(slices.Concat(prefix, body, padding))
}

// pairs returns 0, which leaves the member out, if there are none.
func (e *arrowEncoder) pairs(pairs map[string]string) flatbuffers.UOffsetT {
	if len(pairs) == 0 {
		return 0
	}
	var encoded []flatbuffers.UOffsetT
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		encodedKey := e.CreateString(key)
		encodedValue := e.CreateString(pairs[key])
		e.StartObject(pairValue + 1)
		e.PrependUOffsetTSlot(pairKey, encodedKey, 0)
		e.PrependUOffsetTSlot(pairValue, encodedValue, 0)
		encoded = append(encoded, e.EndObject())
	}
	return e.CreateVectorOfTables(encoded)
}

func (e *arrowEncoder) fields(fields []arrowField) flatbuffers.UOffsetT {
	var encoded []flatbuffers.UOffsetT
	for i := range fields {
		field := &fields[i]
		name := e.CreateString(field.name)
		kind := e.arrowType(field.arrowType)
		dictionary := e.dictionary(field)
		children := e.fields(field.children)
		metadata := e.pairs(field.metadata)
		e.StartObject(fieldMetadata + 1)
		e.PrependUOffsetTSlot(fieldName, name, 0)
		e.PrependBoolSlot(fieldNullable, field.nullable, false)
		e.PrependByteSlot(fieldTypeID, byte(field.id), 0)
		e.PrependUOffsetTSlot(fieldType, kind, 0)
		e.PrependUOffsetTSlot(fieldDictionary, dictionary, 0)
		e.PrependUOffsetTSlot(fieldChildren, children, 0)
		e.PrependUOffsetTSlot(fieldMetadata, metadata, 0)
		encoded = append(encoded, e.EndObject())
	}
	return e.CreateVectorOfTables(encoded)
}

func (e *arrowEncoder) dictionary(field *arrowField) flatbuffers.UOffsetT {
	if !field.isDictionary() {
		return 0
	}
	index := e.arrowType(field.codes)
	e.StartObject(dictionaryOrdered + 1)
	e.PrependInt64Slot(dictionaryID, e.dictionaries, 0)
	e.PrependUOffsetTSlot(dictionaryIndex, index, 0)
	e.PrependBoolSlot(dictionaryOrdered, field.ordered, false)
	e.dictionaries++
	return e.EndObject()
}

func (e *arrowEncoder) arrowType(t arrowType) flatbuffers.UOffsetT {
	var zone flatbuffers.UOffsetT
	if t.zone != "" {
		zone = e.CreateString(t.zone)
	}
	e.StartObject(len(t.numbers))
	for i, p := range parameters[t.id] {
		switch p.bytes {
		case 1:
			e.PrependByteSlot(i, byte(t.numbers[i]), byte(p.fallback))
		case 2:
			e.PrependInt16Slot(i, int16(t.numbers[i]), int16(p.fallback))
		default:
			e.PrependInt32Slot(i, t.numbers[i], p.fallback)
		}
	}
	e.PrependUOffsetTSlot(timestampZone, zone, 0)
	return e.EndObject()
}
