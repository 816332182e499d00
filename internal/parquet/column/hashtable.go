package column

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/desilt/desilt/internal/base/pool"
)

const initialSlots = 256

// The seeds are random, so that no input can be made to collide.
var (
	bytesSeed = maphash.MakeSeed()
	wordSeeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// hashTable finds a dictionary's entries by open addressing.
type hashTable struct {
	slots []slot
	count int
	dense bool
}

// SetDense makes a small dictionary fill its table as a large one does. That is slower, but saves memory.
func (d *Dictionary) SetDense(dense bool) { d.table.dense = dense }

// slot has a hash in its high half, and an id plus one in its low half. A free slot is 0.
type slot uint64

func (s slot) hash() uint32 { return uint32(s >> 32) }
func (s slot) id() int32    { return int32(s) - 1 }

func (t *hashTable) reset() {
	t.count = 0
	clear(t.slots)
	if t.slots == nil {
		t.slots = newSlots(initialSlots)
	}
}

func newSlots(n int) []slot {
	slots := pool.Slice[slot](n)
	clear(slots)
	return slots
}

func (t *hashTable) slot(at uint32) *slot { return &t.slots[at&uint32(len(t.slots)-1)] }

// guess sets each id to that of an entry with the same hash, if one is in the first two slots, or else to unmapped.
func (t *hashTable) guess(ids []int32, hashes []uint32) {
	ids = ids[:len(hashes)]
	for i, hash := range hashes {
		first := *t.slot(hash)
		second := *t.slot(hash + 1)
		var found slot
		if second.hash() == hash {
			found = second
		}
		if first.hash() == hash {
			found = first
		}
		ids[i] = found.id()
	}
}

// occupy fills a free slot, and keeps the table sparse enough that most probes end at their first slot.
func (t *hashTable) occupy(free *slot, hash uint32, id int32) {
	*free = slot(hash)<<32 | slot(id+1)
	t.count++
	if n := t.count; 2*n > len(t.slots) || n < 4096 && 8*n > len(t.slots) && !t.dense {
		t.grow()
	}
}

func (t *hashTable) grow() {
	old := t.slots
	defer pool.PutSlice(&old)
	t.slots = newSlots(2 * len(old))
	// The used slots are first moved to the front, since a branch on whether a slot is free is mispredicted.
	used := 0
	for _, s := range old {
		old[used] = s
		used += Is(s != 0)
	}
	for _, s := range old[:used] {
		at := s.hash()
		for *t.slot(at) != 0 {
			at++
		}
		*t.slot(at) = s
	}
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func hashNumber(number uint64) uint32 {
	return uint32(mix(number^wordSeeds[0], 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93 >> 32)
}

// hashByteArrays hashes short values in line, since a call to the library would take most of their time.
func hashByteArrays(hashes []uint32, values *Values, positions []int32) {
	hashes = hashes[:len(positions)]
	for i, at := range positions {
		value := values.At(int(at))
		n := len(value)
		var folded uint64
		switch {
		case n < 8:
			folded = Head(value)
		case n <= 16:
			folded = mix(word(value)^wordSeeds[0], word(value[n-8:])^wordSeeds[1])
		case n <= 32:
			folded = mix(word(value)^wordSeeds[0], word(value[n-8:])^wordSeeds[1])
			folded ^= mix(word(value[8:])^wordSeeds[2], word(value[n-16:])^wordSeeds[3])
		default:
			folded = maphash.Bytes(bytesSeed, value)
		}
		hashes[i] = hashNumber(folded + uint64(n))
	}
}
