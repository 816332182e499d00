package avro

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

const everyKind = `{"type":"record","name":"r","fields":[
{"field-id":1,"type":["null","string"]},{"type":"boolean"},{"type":"float"},{"type":"double"},
{"type":{"type":"fixed","name":"a.f","size":2}},{"type":{"type":"map","values":"f"}},
{"type":{"type":"array","items":{"type":"record","fields":[{"type":"int"},{"type":"long"}]}}},
{"type":{"type":"array","items":{"type":"record","fields":[{"type":"int"},{"type":"bytes"}]}}}]}`

// ofEveryKind is a record of that schema. Its last array states its size in bytes.
const ofEveryKind = "\x02\x02a" + "\x01" + "1234" + "12345678" + "ff" + "\x02\x02kff\x00" +
	"\x02\x02\x80\x01\x00" + "\x01\x06\x02\x02b\x00"

func container(codec string, block []byte) []byte {
	marker := bytes.Repeat([]byte{1}, syncSize)
	file := Encoder(magic)
	file.Long(2)
	for _, text := range []string{"avro.schema", `"string"`, "avro.codec", codec} {
		file.String(text)
	}
	file.Long(0)
	file.Raw(marker)
	file.Long(1)
	file.String(string(block))
	return append(file, marker...)
}

func FuzzContainer(f *testing.F) {
	record := []byte("\x10abababab")
	deflated := NewWriter(`"string"`, nil)
	deflated.Record().Raw(record)
	for _, seed := range [][]byte{
		deflated.Finish(),
		container("null", record),
		container("snappy", binary.BigEndian.AppendUint32(snappy.Encode(nil, record), crc32.ChecksumIEEE(record))),
		container("zstandard", zstd.EncodeTo(nil, record)),
	} {
		if file, err := Read(seed); err != nil || !bytes.Equal(file.Records, record) {
			f.Fatalf("the seed %q is not sound: %v", seed, err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(data)
		if err != nil {
			return
		}
		if file.Count < 0 || file.Count > len(file.Records) {
			t.Fatalf("accepted %d records in %d bytes", file.Count, len(file.Records))
		}
		_ = file.Each(func(d *Decoder) { d.Skip(file.Schema) }) // It must not panic.
	})
}

// walk reads a value part by part, without the shortcuts of Skip.
func walk(d *Decoder, t *Type) {
	switch t.Kind {
	case Union:
		walk(d, d.Branch(t))
	case Record:
		for _, field := range t.Fields {
			walk(d, field.Type)
		}
	case Array:
		d.Items(func() { walk(d, t.Fields[0].Type) })
	case Map:
		d.Items(func() {
			d.Sized()
			walk(d, t.Fields[0].Type)
		})
	default:
		d.Value(t)
	}
}

func FuzzSkippingEndsWhereReadingDoes(f *testing.F) {
	kind, err := parseSchema([]byte(everyKind))
	if err != nil {
		f.Fatal(err)
	}
	if skipped := NewDecoder([]byte(ofEveryKind + "next")).Skip(kind); string(skipped) != ofEveryKind {
		f.Fatalf("skipped %q", skipped)
	}
	f.Add(everyKind, []byte(ofEveryKind))
	f.Add(`{"type":"array","items":["null","long"]}`, []byte("\x04\x00\x02\x02\x00"))
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		kind, err := parseSchema([]byte(schema))
		if err != nil {
			return
		}
		reading := NewDecoder(data)
		skipping := NewDecoder(data)
		walk(reading, kind)
		skipping.Skip(kind)
		if reading.Err() == nil && (skipping.Err() != nil || skipping.at != reading.at) {
			t.Fatalf("reading ends at %d and skipping at %d: %v", reading.at, skipping.at, skipping.Err())
		}
	})
}

func TestItemsThatTakeNoBytesAreRefused(t *testing.T) {
	nulls := &Type{Kind: Array, Fields: []Field{{Type: &Type{Kind: Null}}}}
	d := NewDecoder([]byte("\x02\x02\x00"))

	d.Skip(nulls)

	if d.Err() == nil {
		t.Fatal("an array of nulls was accepted")
	}
}
