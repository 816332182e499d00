package column

import (
	"bytes"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
)

const (
	unmapped = -1
	// probeBatch is how many values are looked up together. Each step of that is a short loop of its own,
	// so that its cache misses overlap.
	probeBatch = 256
)

// Dictionary numbers distinct values in order of arrival. Values are compared
// bit for bit, so -0 and each NaN keep their own entries.
type Dictionary struct {
	Values Values
	table  hashTable
	window window
	// remap gives the id for each position in the last input dictionary, whose Stamp is remapStamp.
	remap      []int32
	remapStamp uint64
	// unused counts the positions that remap does not have yet.
	unused int
}

// Reset empties the dictionary and keeps its memory.
func (d *Dictionary) Reset(width int) {
	d.Values.Reset(width)
	d.table.reset()
	d.window.reset()
	d.remapStamp = 0
}

// Release empties the dictionary and gives up its memory.
func (d *Dictionary) Release() {
	pool.PutSlice(&d.table.slots)
	pool.PutSlice(&d.window.ids)
	*d = Dictionary{}
}

// Encode sets ids to the ids of v's present values, and adds those that are new.
// Of a dictionary-encoded vector it hashes only the dictionary.
func (d *Dictionary) Encode(ids []int32, v *Vector) {
	if v.Index == nil {
		d.encodeAll(ids, v.Values)
		return
	}
	if v.Values.Stamp == 0 && !v.Sole && len(v.Index) <= v.Values.Len() {
		// These are some of a page's own values, so each is likely to be used once.
		for positions := range slices.Chunk(v.Index, probeBatch) {
			d.encodeAt(ids[:len(positions)], v.Values, positions)
			ids = ids[len(positions):]
		}
		return
	}
	known := v.Values.Stamp != 0 && v.Values.Stamp == d.remapStamp
	d.remapStamp = v.Values.Stamp
	if v.Whole {
		d.remap = Resize(d.remap, v.Values.Len())
		d.encodeAll(d.remap, v.Values)
		d.unused = 0
		Pick(ids, d.remap, v.Index)
		return
	}
	if !known {
		d.remap = d.remap[:0]
		d.unused = 0
	}
	gained := Extend(&d.remap, v.Values.Len()-len(d.remap))
	Fill(gained, unmapped)
	d.unused += len(gained)
	Warm(d.remap, len(v.Index))
	// Only values in use may enter, or deleted ones would live on in the dictionary.
	d.mapUsed(v)
	Pick(ids, d.remap, v.Index)
}

// mapUsed completes remap for the values that v uses.
func (d *Dictionary) mapUsed(v *Vector) {
	fresh := pool.Slice[int32](len(v.Index))
	defer pool.PutSlice(&fresh)
	remap := d.remap
	n := 0
	for index := range slices.Chunk(v.Index, probeBatch) {
		// A small dictionary is soon used up.
		if n == d.unused {
			break
		}
		n += claimUnmapped(fresh[n:], remap, index)
	}
	d.unused -= n
	if v.Sole {
		// The values are known to differ, so they are all new, and need no hashing.
		next := d.Values.Len()
		for i, at := range fresh[:n] {
			remap[at] = int32(next + i)
		}
		d.Values.Gather(v.Values, fresh[:n])
		return
	}
	d.encodePositions(remap, v.Values, fresh[:n])
}

// claimUnmapped lists each unmapped position of index once, and gives it some id. It has no branch to mispredict.
func claimUnmapped(fresh, remap, index []int32) (n int) {
	for _, at := range index {
		id := remap[at]
		isNew := Is(id == unmapped)
		fresh[n] = at
		remap[at] = id + int32(isNew)
		n += isNew
	}
	return n
}

func (d *Dictionary) encodeAll(ids []int32, values *Values) {
	for positions := range slices.Chunk(Positions(values.Len()), probeBatch) {
		first := int(positions[0])
		end := first + len(positions)
		switch values.Width {
		case 4:
			encodeNumbers(d, ids[first:end], unsafecast.Slice[int32](values.Data)[first:end])
		case 8:
			encodeNumbers(d, ids[first:end], unsafecast.Slice[int64](values.Data)[first:end])
		default:
			d.encodeBytes(ids[first:end], values, positions)
		}
	}
}

// encodeAt takes the values at up to probeBatch positions.
func (d *Dictionary) encodeAt(ids []int32, values *Values, positions []int32) {
	switch values.Width {
	case 4:
		encodeNumbersAt[int32](d, ids, values, positions)
	case 8:
		encodeNumbersAt[int64](d, ids, values, positions)
	default:
		d.encodeBytes(ids, values, positions)
	}
}

func encodeNumbersAt[T int32 | int64](d *Dictionary, ids []int32, values *Values, positions []int32) {
	var numbers [probeBatch]T
	Pick(numbers[:], unsafecast.Slice[T](values.Data), positions)
	encodeNumbers(d, ids, numbers[:len(positions)])
}

func encodeNumbers[T int32 | int64](d *Dictionary, ids []int32, numbers []T) {
	entries := unsafecast.Slice[T](d.Values.Data)
	placeWindow(&d.window, entries)
	if lookUp(&d.window, ids, numbers) {
		return
	}
	var unknown, guesses [probeBatch]int32
	var hashes [probeBatch]uint32
	n := 0
	for i, id := range ids {
		unknown[n] = int32(i)
		n += Is(id == unmapped)
	}
	for k, i := range unknown[:n] {
		hashes[k] = hashNumber(uint64(numbers[i]))
	}
	d.table.guess(guesses[:n], hashes[:n])
	for k, i := range unknown[:n] {
		id := guesses[k]
		if id == unmapped || entries[id] != numbers[i] {
			id, entries = findOrAddNumber(&d.table, entries, numbers[i], hashes[k])
		}
		ids[i] = id
		d.window.learn(int64(numbers[i]), id)
	}
	d.Values.Data = unsafecast.Slice[byte](entries)
}

func findOrAddNumber[T int32 | int64](table *hashTable, entries []T, number T, hash uint32) (int32, []T) {
	for at := hash; ; at++ {
		slot := table.slot(at)
		if *slot == 0 {
			id := int32(len(entries))
			table.occupy(slot, hash, id)
			return id, append(entries, number)
		}
		if slot.hash() == hash && entries[slot.id()] == number {
			return slot.id(), entries
		}
	}
}

func (d *Dictionary) encodeBytes(ids []int32, values *Values, positions []int32) {
	var buffer [probeBatch]uint32
	hashes := buffer[:len(positions)]
	hashByteArrays(hashes, values, positions)
	d.table.guess(ids, hashes)
	if len(d.Values.Data) > nearCacheSize {
		warmGuesses(&d.Values, ids)
	}
	for i, id := range ids {
		value := values.At(int(positions[i]))
		if id == unmapped || !bytes.Equal(d.Values.At(int(id)), value) {
			ids[i] = d.findOrAddBytes(value, hashes[i])
		}
	}
}

// warmGuesses is warmCache for ids of which some are unmapped.
func warmGuesses(entries *Values, ids []int32) {
	if entries.Width > 0 {
		return
	}
	var known [probeBatch]int32
	for i, id := range ids {
		known[i] = max(id, 0)
	}
	warmCache(entries, known[:len(ids)])
}

func (d *Dictionary) findOrAddBytes(value []byte, hash uint32) int32 {
	for at := hash; ; at++ {
		slot := d.table.slot(at)
		if *slot == 0 {
			id := int32(d.Values.Len())
			d.Values.Append(value)
			d.table.occupy(slot, hash, id)
			return id
		}
		if slot.hash() == hash && bytes.Equal(d.Values.At(int(slot.id())), value) {
			return slot.id()
		}
	}
}
