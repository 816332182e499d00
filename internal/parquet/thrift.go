package parquet

import "encoding/binary"

// The wire types of Thrift's compact protocol.
const (
	wireStop = iota
	wireTrue
	wireFalse
	wireByte
	wireI16
	wireI32
	wireI64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

const maxThriftDepth = 32

// thriftReader picks a few fields out of footers and page headers without
// allocating. With tiny files, a general decoder would cost more than the data.
// After bad input it reads zeros and sets bad.
type thriftReader struct {
	data []byte
	at   int
	bad  bool
}

func (r *thriftReader) fail() {
	r.bad = true
	r.at = len(r.data)
}

func (r *thriftReader) byte() byte {
	if r.at < len(r.data) {
		r.at++
		return r.data[r.at-1]
	}
	r.bad = true
	return 0
}

func (r *thriftReader) uvarint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		r.at++
		return uint64(r.data[r.at-1])
	}
	value, n := binary.Uvarint(r.data[r.at:])
	if n <= 0 {
		r.fail()
		return 0
	}
	r.at += n
	return value
}

func (r *thriftReader) int(wire byte) int64 {
	if wire < wireI16 || wire > wireI64 {
		r.fail()
	}
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// length reads a count of things that each take at least a byte.
func (r *thriftReader) length() int {
	n := r.uvarint()
	if n > uint64(len(r.data)-r.at) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *thriftReader) bytes() []byte {
	n := r.length()
	r.at += n
	return r.data[r.at-n : r.at]
}

// field advances id to the next field and returns its wire type, or wireStop at the end of the struct.
func (r *thriftReader) field(id *int) byte {
	// The high four bits are the step from the last id, and the low four are the wire type.
	if at := r.at; at < len(r.data) && r.data[at] >= 16 {
		r.at = at + 1
		*id += int(r.data[at] >> 4)
		return r.data[at] & 15
	}
	return r.unusualField(id)
}

// unusualField reads the end of a struct, or a header that spells out its id.
func (r *thriftReader) unusualField(id *int) byte {
	header := r.byte()
	if header != 0 {
		*id = int(r.int(wireI16))
	}
	return header
}

func (r *thriftReader) list() (n int, element byte) {
	header := r.byte()
	n = int(header >> 4)
	if n == 15 {
		n = r.length()
	}
	return n, header & 15
}

func (r *thriftReader) skip(wire byte, depth int) {
	switch wire {
	case wireTrue, wireFalse:
	case wireByte:
		r.byte()
	case wireI16, wireI32, wireI64:
		r.uvarint()
	case wireBinary:
		r.bytes()
	case wireDouble:
		r.at = min(r.at+8, len(r.data))
	case wireUUID:
		r.at = min(r.at+16, len(r.data))
	case wireStruct:
		r.skipStruct(depth + 1)
	case wireList, wireSet:
		n, element := r.list()
		r.skipElements(n, element, element, depth+1)
	case wireMap:
		if n := r.length(); n > 0 {
			wires := r.byte()
			r.skipElements(2*n, wires>>4, wires&15, depth+1)
		}
	default:
		r.fail()
	}
}

// skipElements takes two wire types, which alternate, because a map has keys and values.
func (r *thriftReader) skipElements(n int, even, odd byte, depth int) {
	if depth > maxThriftDepth {
		r.fail()
	}
	for ; n > 0 && !r.bad; n-- {
		// Outside a field header, a boolean takes a byte.
		r.skip(max(even, wireByte), depth)
		even, odd = odd, even
	}
}

// skipStruct skips the common kinds of field without a call, since statistics are most of a tiny file's metadata.
func (r *thriftReader) skipStruct(depth int) {
	data := r.data
	at := r.at
	for open := 1; at < len(data) && depth+open <= maxThriftDepth; {
		header := data[at]
		at++
		switch wire := header & 15; {
		case header == 0:
			open--
			if open == 0 {
				r.at = at
				return
			}
		case header < 16 || wire == wireBinary && (at == len(data) || data[at] >= 0x80):
			// The id is spelled out, or the length takes more than a byte.
			r.at = at - 1
			r.skip(r.field(new(int)), depth+open)
			at = r.at
		case wire == wireBinary:
			at += 1 + int(data[at])
		case wire == wireI32 || wire == wireI64:
			for at < len(data) && data[at] >= 0x80 {
				at++
			}
			at++
		case wire == wireStruct:
			open++
		case wire != wireTrue && wire != wireFalse:
			r.at = at
			r.skip(wire, depth+open)
			at = r.at
		}
	}
	r.fail()
}
