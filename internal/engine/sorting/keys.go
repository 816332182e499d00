package sorting

import (
	"encoding/binary"
	"math"
	"sync"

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
	}
	next := pool.Slice[uint32](rows)
	defer pool.PutSlice(&next)
	layOutKeys(keys, parts, next)
	for i, part := range parts {
		l[i].write(keys.Data, part, next)
	}
}

// layOutKeys fills keys with zeros, and sets where each starts. Keys of one size are padded to whole words.
func layOutKeys(keys *column.Values, parts []*keyValues, starts []uint32) {
	common := 0
	varies := false
	clear(starts)
	for _, part := range parts {
		common += 1 + part.Width
		if part.Width > 0 {
			continue
		}
		varies = true
		for row, at := range part.places {
			if at >= 0 {
				starts[row] += uint32(len(part.At(int(at))))
			}
		}
	}
	if !varies {
		keys.Reset(max(8, (common+7)&^7))
		clear(column.Extend(&keys.Data, len(starts)*keys.Width))
		for row := range starts {
			starts[row] = uint32(row * keys.Width)
		}
		return
	}
	keys.Reset(0)
	offsets := column.Extend(&keys.Offsets, len(starts)+1)
	offsets[0] = 0
	for row, size := range starts {
		starts[row] = offsets[row] + column.LengthPrefix
		offsets[row+1] = starts[row] + uint32(common) + size
	}
	clear(column.Extend(&keys.Data, int(offsets[len(starts)])))
	for row, start := range starts {
		binary.LittleEndian.PutUint32(keys.Data[offsets[row]:], offsets[row+1]-start)
	}
}

// write adds the key's part to each row's key, at next, which it moves on.
func (k *Key) write(keys []byte, part *keyValues, next []uint32) {
	if k.Descending {
		// This spoils the lengths before byte arrays, but only their offsets are used.
		for i := range part.Data {
			part.Data[i] ^= 0xff
		}
	}
	null := byte(nullFirst + nullLast*column.Is(k.NullsLast))
	for row, at := range part.places {
		key := keys[next[row]:]
		size := part.Width
		key[0] = present
		if at < 0 {
			key[0] = null
		} else if size == 8 {
			*(*[8]byte)(key[1:]) = [8]byte(part.Data[8*int(at):])
		} else if size == 4 {
			*(*[4]byte)(key[1:]) = [4]byte(part.Data[4*int(at):])
		} else {
			size = copy(key[1:], part.At(int(at)))
		}
		next[row] += uint32(1 + size)
	}
}
