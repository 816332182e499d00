package column

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
)

var (
	bytesSeed  = maphash.MakeSeed()
	numberSeed = rand.Uint64()
)

const (
	unmapped     = -1
	initialSlots = 256
)

// Dictionary numbers distinct values in order of arrival. Values are compared
// bit for bit, so -0 and each NaN keep their own entries.
type Dictionary struct {
	Values Values
	// slots is an open-addressed hash table. A slot has the hash in its high half, and the id plus one in its low half.
	slots []uint64
	count int32
	// remap gives the id for each position in the last input dictionary, whose Stamp is remapStamp.
	remap      []int32
	remapStamp uint64
}

// Reset empties the dictionary and keeps its memory.
func (d *Dictionary) Reset(width int) {
	d.Values.Reset(width)
	d.count = 0
	d.remapStamp = 0
	clear(d.slots)
	if d.slots == nil {
		d.slots = newSlots(initialSlots)
	}
}

// Encode sets ids to the ids of v's present values, and adds those that are new.
// Of a dictionary-encoded vector it hashes only the dictionary.
func (d *Dictionary) Encode(ids []int32, v *Vector) {
	if v.Index == nil {
		d.encodeAll(ids, v.Values)
		return
	}
	known := v.Values.Stamp != 0 && v.Values.Stamp == d.remapStamp
	d.remapStamp = v.Values.Stamp
	d.remap = Resize(d.remap, v.Values.Len())
	if v.Whole {
		d.encodeAll(d.remap, v.Values)
		Pick(ids, d.remap, v.Index)
		return
	}
	// Only values in use may enter, or deleted ones would live on in the dictionary.
	remap := d.remap
	if !known {
		Fill(remap, unmapped)
	}
	if v.Sole {
		d.encodeDistinct(ids, v)
		return
	}
	for i, at := range v.Index {
		if remap[at] == unmapped {
			remap[at] = d.encodeOne(v.Values, int(at))
		}
		ids[i] = remap[at]
	}
}

// encodeDistinct numbers values from a dictionary that is Sole. They are known to differ, so they need no hashing.
func (d *Dictionary) encodeDistinct(ids []int32, v *Vector) {
	fresh := pool.Slice[int32](len(v.Index))
	defer pool.PutSlice(&fresh)
	remap := d.remap
	first := d.count
	n := int32(0)
	for i, at := range v.Index {
		if remap[at] == unmapped {
			remap[at] = first + n
			fresh[n] = at
			n++
		}
		ids[i] = remap[at]
	}
	d.Values.Gather(v.Values, fresh[:n])
	d.count += n
}

func (d *Dictionary) encodeOne(values *Values, at int) int32 {
	var id [1]int32
	switch values.Width {
	case 4:
		encodeNumbers(d, id[:], unsafecast.Slice[uint32](values.Data)[at:at+1])
	case 8:
		encodeNumbers(d, id[:], unsafecast.Slice[uint64](values.Data)[at:at+1])
	default:
		return d.encodeBytes(values.At(at), hashBytes(values.At(at)))
	}
	return id[0]
}

func (d *Dictionary) encodeAll(ids []int32, values *Values) {
	switch values.Width {
	case 4:
		encodeNumbers(d, ids, unsafecast.Slice[uint32](values.Data))
	case 8:
		encodeNumbers(d, ids, unsafecast.Slice[uint64](values.Data))
	default:
		// Hashing first lets the cache misses of the probes overlap.
		ids = ids[:values.Len()]
		for i := range ids {
			ids[i] = int32(hashBytes(values.At(i)))
		}
		for i, hash := range ids {
			ids[i] = d.encodeBytes(values.At(i), uint32(hash))
		}
	}
}

func encodeNumbers[T uint32 | uint64](d *Dictionary, ids []int32, numbers []T) {
	slots := d.slots
	entries := unsafecast.Slice[T](d.Values.Data)
	seed := numberSeed
	ids = ids[:len(numbers)]
	for i, number := range numbers {
		high, low := bits.Mul64(uint64(number)^seed, 0x9e3779b97f4a7c15)
		hash := uint32((high ^ low) * 0xd6e8feb86659fd93 >> 32)
		for at := hash; ; at++ {
			slot := &slots[at&uint32(len(slots)-1)]
			if *slot == 0 {
				entries = append(entries, number)
				ids[i] = d.occupy(slot, hash)
				slots = d.slots
				break
			}
			if id := int32(*slot) - 1; uint32(*slot>>32) == hash && entries[id] == number {
				ids[i] = id
				break
			}
		}
	}
	d.Values.Data = unsafecast.Slice[byte](entries)
}

func hashBytes(value []byte) uint32 { return uint32(maphash.Bytes(bytesSeed, value)) }

func (d *Dictionary) encodeBytes(value []byte, hash uint32) int32 {
	for at := hash; ; at++ {
		slot := &d.slots[at&uint32(len(d.slots)-1)]
		if *slot == 0 {
			d.Values.Append(value)
			return d.occupy(slot, hash)
		}
		if id := int32(*slot) - 1; uint32(*slot>>32) == hash && bytes.Equal(d.Values.At(int(id)), value) {
			return id
		}
	}
}

// occupy gives the next id to a free slot, and keeps the table sparse enough
// that most probes end at their first slot.
func (d *Dictionary) occupy(slot *uint64, hash uint32) int32 {
	d.count++
	*slot = uint64(hash)<<32 | uint64(d.count)
	if n := int(d.count); 2*n > len(d.slots) || n < 4096 && 8*n > len(d.slots) {
		d.grow()
	}
	return d.count - 1
}

func (d *Dictionary) grow() {
	grown := newSlots(2 * len(d.slots))
	mask := uint32(len(grown) - 1)
	for _, slot := range d.slots {
		if slot != 0 {
			at := uint32(slot>>32) & mask
			for grown[at] != 0 {
				at = (at + 1) & mask
			}
			grown[at] = slot
		}
	}
	pool.PutSlice(&d.slots)
	d.slots = grown
}

func newSlots(n int) []uint64 {
	slots := pool.Slice[uint64](n)
	clear(slots)
	return slots
}

// Release empties the dictionary and gives up its memory.
func (d *Dictionary) Release() {
	pool.PutSlice(&d.slots)
	*d = Dictionary{}
}
