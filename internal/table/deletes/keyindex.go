package deletes

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/desilt/desilt/internal/parquet/column"
)

const (
	// entryBytes is what a key takes in an index, beside its spelling.
	entryBytes = 16 + 4
	// Numbers that differ only in their low bits get neighbouring buckets, so serial keys stay in the cache.
	neighbours = 1 << 8
	// probeRows is how many rows are looked up together, so that their cache misses overlap.
	probeRows   = 512
	goldenRatio = 0x9e3779b97f4a7c15
)

var bucketSeed = rand.Uint64()

// keyIndex holds the keys of many equality delete files in one hash table, so
// that a data row costs one lookup however many of those files apply to it. A key has one entry for each run.
type keyIndex struct {
	// newest gives for each bucket the position of its last entry, or 0.
	newest []uint32
	// entries and spellings start with a sentinel. There are no spellings until a key has one.
	entries   []keyEntry
	spellings spellings
}

type keyEntry struct {
	word uint64
	// older is the entry before this one in its bucket, or 0.
	older uint32
	// file is the newest of its run that has the key. Wherever an older one applies, so does this one.
	file int32
}

func (x *keyIndex) bucket(word uint64) uint64 {
	high, low := bits.Mul64(word/neighbours^bucketSeed, goldenRatio)
	first, _ := bits.Mul64((high^low)*0xd6e8feb86659fd93, uint64(len(x.newest)-neighbours))
	return first + word%neighbours
}

// reserve makes room for so many keys in all.
func (x *keyIndex) reserve(keys int) {
	if keys < cap(x.entries) {
		return
	}
	grown := make([]keyEntry, max(1, len(x.entries)), keys+1)
	copy(grown, x.entries)
	x.entries = grown
	x.newest = make([]uint32, keys+1+neighbours)
	for i := 1; i < len(x.entries); i++ {
		newest := &x.newest[x.bucket(x.entries[i].word)]
		x.entries[i].older = *newest
		*newest = uint32(i)
	}
}

// add takes keys of the first file of a span.
// It refuses them if the index might pass limit bytes, unless it is empty.
func (x *keyIndex) add(file span, batch *keyBatch, limit int64) bool {
	keys := max(0, len(x.entries)-1) + len(batch.words)
	size := int64(keys*entryBytes + x.spellings.size() + batch.spellings.size())
	if size > limit && len(x.entries) > 1 {
		return false
	}
	if keys >= cap(x.entries) {
		x.reserve(max(keys, int(min(2*int64(keys), limit*int64(keys)/size))))
	}
	var buckets [probeRows]*uint32
	for start := 0; start < len(batch.words); start += probeRows {
		words := batch.words[start:min(start+probeRows, len(batch.words))]
		for i, word := range words {
			buckets[i] = &x.newest[x.bucket(word+file.salt)]
		}
		x.warm(buckets[:len(words)])
		for i, word := range words {
			x.put(buckets[i], word+file.salt, batch.spellings.at(start+i), file)
		}
	}
	return true
}

// warm loads the first entries of some buckets into the cache, in a loop so short that many loads are in flight.
//
//go:noinline
func (x *keyIndex) warm(buckets []*uint32) (sum uint32) {
	for _, newest := range buckets {
		sum += x.entries[x.entries[*newest].older].older
	}
	return sum
}

func (x *keyIndex) put(newest *uint32, word uint64, spelling []byte, file span) {
	for at := *newest; at > 0; at = x.entries[at].older {
		e := &x.entries[at]
		inRun := e.file >= file.start && e.file < file.end
		if e.word == word && inRun && bytes.Equal(x.spellings.at(int(at)), spelling) {
			e.file = max(e.file, file.first)
			return
		}
	}
	if len(spelling) > 0 {
		x.spellings.addAt(len(x.entries), spelling)
	}
	x.entries = append(x.entries, keyEntry{word: word, older: *newest, file: file.first})
	*newest = uint32(len(x.entries) - 1)
}

// empty drops the keys, and keeps the memory.
func (x *keyIndex) empty() {
	clear(x.newest)
	x.entries = x.entries[:min(1, len(x.entries))]
	x.spellings.reset()
}

// probe is a row, and the entry that it is to be compared with next.
type probe struct {
	row   int32
	entry uint32
}

// find appends to found each row of the batch whose key is in a file that applies, in order. The first row is first.
func (x *keyIndex) find(found []uint64, first int64, batch *keyBatch, applies spanSet) []uint64 {
	if len(x.entries) <= 1 {
		return found
	}
	salt := applies[0].salt
	oldest := applies[0].first
	var probes [probeRows + 1]probe
	var entries [probeRows]keyEntry
	for start := 0; start < len(batch.words); start += probeRows {
		before := len(found)
		open := 0
		for row := start; row < min(start+probeRows, len(batch.words)); row++ {
			probes[open] = probe{int32(row), x.newest[x.bucket(batch.words[row]+salt)]}
			open++
		}
		for open > 0 {
			for i, p := range probes[:open] {
				entries[i] = x.entries[p.entry]
			}
			left := 0
			for i, p := range probes[:open] {
				e := &entries[i]
				// One branch for both tests: most upserted rows find their own commit's delete, which does not apply.
				likely := column.Is(e.word == batch.words[p.row]+salt) & column.Is(e.file >= oldest)
				if likely == 1 && x.confirms(p, batch, applies) {
					found = append(found, uint64(first)+uint64(p.row))
					continue
				}
				probes[left] = probe{p.row, e.older}
				left += column.Is(e.older > 0)
			}
			open = left
		}
		slices.Sort(found[before:])
	}
	return found
}

// confirms reports whether an entry deletes a row whose word it has.
func (x *keyIndex) confirms(p probe, batch *keyBatch, applies spanSet) bool {
	if p.entry == 0 || !applies.has(x.entries[p.entry].file) {
		return false
	}
	return bytes.Equal(x.spellings.at(int(p.entry)), batch.spellings.at(int(p.row)))
}
