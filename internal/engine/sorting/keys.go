package sorting

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// Order gives each row a key, whose bytes compare as the rows must. No key is a prefix of another.
type Order interface {
	// makeKeys sets keys to those of the first rows. It may be called concurrently.
	makeKeys(keys *column.Values, columns []heldColumn, rows int)
	// keyBytes returns about the size of a batch's keys.
	keyBytes(b *Batch) int
}

// Key is a flat leaf that rows are ordered by.
type Key struct {
	Leaf                  int
	Type                  *schema.Type
	Descending, NullsLast bool
}

// keyValues are the comparable values of one key.
type keyValues struct {
	column.Values
	// places tells where each row's value is. A null's place is negative.
	places []int32
}

var spareKeyValues = sync.Pool{New: func() any { return new(keyValues) }}

func (k *Key) values(columns []heldColumn, rows, longest int) *keyValues {
	v := spareKeyValues.Get().(*keyValues)
	h := &columns[k.Leaf]
	used := *h.values()
	if !h.coded {
		used = used.Slice(0, min(rows, used.Len()))
	}
	makeComparable(&v.Values, k.Type, &used, longest)
	v.places = column.Resize(v.places, rows)
	h.places(v.places)
	return v
}

// invert reverses the order. It spoils the lengths before byte arrays, but only their offsets are used.
func (v *keyValues) invert() {
	for i := range v.Data {
		v.Data[i] ^= 0xff
	}
}

// Linear orders by the first key, then by the second, and so on.
type Linear []Key

// Each part of a key starts with one of these.
const (
	nullFirst = 0
	present   = 1
	nullLast  = 2
)

func (l Linear) keyBytes(b *Batch) int {
	size := (4 + len(l)) * b.Rows()
	for _, key := range l {
		h := &b.columns[key.Leaf]
		size += max(h.plainSize, h.rows*comparableWidth(key.Type))
	}
	return size
}

func (l Linear) makeKeys(keys *column.Values, columns []heldColumn, rows int) {
	parts := make([]*keyValues, len(l))
	for i := range l {
		parts[i] = l[i].values(columns, rows, math.MaxInt)
		defer spareKeyValues.Put(parts[i])
		if l[i].Descending {
			parts[i].invert()
		}
	}
	if slices.ContainsFunc(parts, func(part *keyValues) bool { return part.Width == 0 }) {
		l.makeUnevenKeys(keys, parts, rows)
	} else {
		l.makeEvenKeys(keys, parts, rows)
	}
}

// makeEvenKeys is for keys of one size. They are padded to whole words.
func (l Linear) makeEvenKeys(keys *column.Values, parts []*keyValues, rows int) {
	keys.Reset(max(8, (commonSize(parts)+7)&^7))
	keys.Data = pool.Resize(keys.Data, rows*keys.Width)
	clear(keys.Data)
	offset := 0
	for i, part := range parts {
		l[i].writeEvenly(keys.Data[min(offset, len(keys.Data)):], keys.Width, part)
		offset += 1 + part.Width
	}
}

// commonSize returns what every key takes, beside its byte arrays.
func commonSize(parts []*keyValues) (size int) {
	for _, part := range parts {
		size += 1 + part.Width
	}
	return size
}

func (l Linear) makeUnevenKeys(keys *column.Values, parts []*keyValues, rows int) {
	next := pool.Slice[uint32](rows)
	defer pool.PutSlice(&next)
	layOutKeys(keys, parts, next)
	for i, part := range parts {
		l[i].write(keys.Data, part, next)
	}
}

// layOutKeys fills keys with zeros, and sets where each starts.
func layOutKeys(keys *column.Values, parts []*keyValues, starts []uint32) {
	column.Fill(starts, uint32(commonSize(parts)))
	for _, part := range parts {
		if part.Width > 0 {
			continue
		}
		for row, at := range part.places {
			if at >= 0 {
				starts[row] += part.Offsets[at+1] - part.Offsets[at] - column.LengthPrefix
			}
		}
	}
	keys.Reset(0)
	offsets := column.Extend(&keys.Offsets, len(starts)+1)
	offsets[0] = 0
	for row, size := range starts {
		starts[row] = offsets[row] + column.LengthPrefix
		offsets[row+1] = starts[row] + size
	}
	keys.Data = pool.Resize(keys.Data, int(offsets[len(starts)]))
	clear(keys.Data)
	for row, start := range starts {
		binary.LittleEndian.PutUint32(keys.Data[offsets[row]:], offsets[row+1]-start)
	}
}

func (k *Key) nullMark() byte { return byte(nullFirst + nullLast*column.Is(k.NullsLast)) }

// writeEvenly puts the key's part at every stride bytes of keys.
func (k *Key) writeEvenly(keys []byte, stride int, part *keyValues) {
	switch part.Width {
	case 4:
		writeWords(keys, stride, unsafecast.Slice[[4]byte](part.Data), part.places, k.nullMark())
	case 8:
		writeWords(keys, stride, unsafecast.Slice[[8]byte](part.Data), part.places, k.nullMark())
	default:
		for row, at := range part.places {
			k.writeOne(keys[row*stride:], part, at)
		}
	}
}

func writeWords[T [4]byte | [8]byte](keys []byte, stride int, words []T, places []int32, null byte) {
	var word T
	for row, at := range places {
		key := keys[row*stride : row*stride+1+len(word)]
		if at < 0 {
			key[0] = null
			continue
		}
		key[0] = present
		*(*T)(unsafe.Pointer(&key[1])) = words[at]
	}
}

// write adds the key's part to each row's key, at next, which it moves on.
func (k *Key) write(keys []byte, part *keyValues, next []uint32) {
	for row, at := range part.places {
		next[row] += uint32(k.writeOne(keys[next[row]:], part, at))
	}
}

// writeOne writes the value at a place, and returns the size of that part of the key.
func (k *Key) writeOne(key []byte, part *keyValues, at int32) int {
	if at < 0 {
		key[0] = k.nullMark()
		return 1 + part.Width
	}
	key[0] = present
	return 1 + copy(key[1:], part.At(int(at)))
}
