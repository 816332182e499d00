package avro

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	errTruncated = errors.New("a value runs past the end of its block")
	errType      = errors.New("a field has an unexpected type")
)

// Decoder reads values. After an error it returns zeros, and Err returns that error.
// The slices that it returns point into its data.
type Decoder struct {
	data []byte
	at   int
	err  error
}

// NewDecoder returns a decoder of data.
func NewDecoder(data []byte) *Decoder { return &Decoder{data: data} }

// Err returns the first error.
func (d *Decoder) Err() error { return d.err }

// Fail records an error and stops decoding.
func (d *Decoder) Fail(err error) {
	d.at = len(d.data)
	if d.err == nil {
		d.err = err
	}
}

// Long reads an int or a long whose type is already known.
func (d *Decoder) Long() int64 {
	value, n := binary.Varint(d.data[d.at:])
	if n <= 0 {
		d.Fail(errTruncated)
		return 0
	}
	d.at += n
	return value
}

// Sized reads bytes or a string whose type is already known.
func (d *Decoder) Sized() []byte { return d.take(d.Long()) }

func (d *Decoder) take(n int64) []byte {
	if n < 0 || n > int64(len(d.data)-d.at) {
		d.Fail(errTruncated)
		return nil
	}
	d.at += int(n)
	return d.data[d.at-int(n) : d.at : d.at]
}

// Branch reads which branch a union takes. It returns any other type as it is.
func (d *Decoder) Branch(t *Type) *Type {
	if t.Kind != Union {
		return t
	}
	i := d.Long()
	if i >= 0 && i < int64(len(t.Fields)) {
		return t.Fields[i].Type
	}
	d.Fail(errType)
	return &Type{}
}

// Expect fails unless t is of the given kind.
func (d *Decoder) Expect(t *Type, kind Kind) bool {
	if t.Kind != kind {
		d.Fail(errType)
	}
	return d.err == nil
}

// Int reads an int or a long.
func (d *Decoder) Int(t *Type) int64 {
	d.Expect(t, Int)
	return d.Long()
}

// Bytes reads bytes or a string.
func (d *Decoder) Bytes(t *Type) []byte {
	d.Expect(t, Bytes)
	return d.Sized()
}

// Value reads any primitive as nil, bool, int64, float64 or string.
func (d *Decoder) Value(t *Type) any {
	t = d.Branch(t)
	switch t.Kind {
	case Null:
		return nil
	case Int:
		return d.Long()
	case Bytes:
		return string(d.Sized())
	}
	raw := d.Skip(t)
	if d.err != nil {
		return nil
	}
	switch t.Kind {
	case Boolean:
		return raw[0] != 0
	case Float:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	case Double:
		return math.Float64frombits(binary.LittleEndian.Uint64(raw))
	case Fixed:
		return string(raw)
	}
	d.Fail(errType)
	return nil
}

// Block returns the number of items in the next block of an array or map, or 0 at its end.
func (d *Decoder) Block() int {
	count := d.Long()
	if count < 0 {
		// A negative count is followed by the block's size in bytes.
		count = -count
		d.Long()
	}
	if count < 0 || count > int64(len(d.data)-d.at) {
		d.Fail(errTruncated)
		return 0
	}
	return int(count)
}

// Items calls read for each item of an array or map.
func (d *Decoder) Items(read func()) {
	for count := d.Block(); count > 0; count = d.Block() {
		for ; count > 0 && d.err == nil; count-- {
			start := d.at
			read()
			// Iceberg has no items that take no bytes, and a short file could claim billions of them.
			if d.at == start {
				d.Fail(errType)
			}
		}
	}
}

// Fields calls read for each field of a record that is not null. If read
// returns false, it has read nothing and the value is skipped.
func (d *Decoder) Fields(record *Type, read func(id int, t *Type) bool) {
	d.Expect(record, Record)
	for _, field := range record.Fields {
		t := d.Branch(field.Type)
		if d.err != nil || t.Kind == Null {
			continue
		}
		if !read(field.ID, t) {
			d.Skip(t)
		}
	}
}

// Skip passes over a value and returns its encoded form.
func (d *Decoder) Skip(t *Type) []byte {
	start := d.at
	switch t.Kind {
	case Boolean:
		d.take(1)
	case Int:
		d.Long()
	case Float:
		d.take(4)
	case Double:
		d.take(8)
	case Bytes:
		d.Sized()
	case Fixed:
		d.take(int64(t.Size))
	case Union:
		d.Skip(d.Branch(t))
	case Record:
		for _, field := range t.Fields {
			d.Skip(field.Type)
		}
	case Array:
		d.skipArray(t)
	case Map:
		d.Items(func() {
			d.Sized()
			d.Skip(t.Fields[0].Type)
		})
	}
	return d.data[start:d.at:d.at]
}

// skipArray has fast paths for column statistics, which are most of a manifest.
func (d *Decoder) skipArray(t *Type) {
	switch {
	case t.MapsIntTo(Int):
		for count := d.Block(); count > 0; count = d.Block() {
			d.skipLongs(2 * count)
		}
	case t.MapsIntTo(Bytes):
		for count := d.Block(); count > 0; count = d.Block() {
			for range count {
				d.skipLongs(1)
				d.Sized()
			}
		}
	default:
		d.Items(func() { d.Skip(t.Fields[0].Type) })
	}
}

// skipLongs counts the bytes whose top bit is clear, since each ends a number.
func (d *Decoder) skipLongs(count int) {
	at := d.at
	for ; count > 0 && at < len(d.data); at++ {
		count -= int(^d.data[at] >> 7)
	}
	d.at = at
	if count > 0 {
		d.Fail(errTruncated)
	}
}

// MapsIntTo reports whether t is an array of pairs of an int and a value of the given kind.
func (t *Type) MapsIntTo(value Kind) bool {
	if t.Kind != Array {
		return false
	}
	pair := t.Fields[0].Type
	return pair.Kind == Record && len(pair.Fields) == 2 && pair.Fields[0].Type.Kind == Int &&
		pair.Fields[1].Type.Kind == value
}
