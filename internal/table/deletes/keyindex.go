package deletes

import (
	"context"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/memo"
)

// keyOverhead is roughly what a key occupies beyond its own bytes.
const keyOverhead = 48

// keyIndex holds the keys of many equality delete files in one hash table, so
// that a data row costs one lookup however many of those files apply to it.
type keyIndex struct {
	// files gives the number of each delete file that has been added.
	files *memo.Cache[deleteFile, int32]

	mu      sync.RWMutex
	count   int32
	newest  map[uint64]int32 // by hash, a position in entries
	entries []keyEntry       // the first is a sentinel
	keys    []byte
}

// deleteFile is a file and the way its keys were read.
type deleteFile struct{ path, columns string }

type keyEntry struct {
	// end is where the key ends in keys. It starts where the entry before ends.
	end int
	// older is the previous entry with this hash, or 0.
	older int32
	file  int32
}

func newKeyIndex() *keyIndex {
	return &keyIndex{files: memo.New[deleteFile, int32](0), newest: map[uint64]int32{}, entries: make([]keyEntry, 1)}
}

// include returns the number of a delete file, calling read to add its keys if they are new.
func (x *keyIndex) include(ctx context.Context, file deleteFile, read func(add func(*keyBatch)) error) (int32, error) {
	return x.files.Get(ctx, file, func() (int32, int64, error) {
		x.mu.Lock()
		number := x.count
		x.count++
		x.mu.Unlock()
		return number, 0, read(func(batch *keyBatch) { x.add(number, batch) })
	})
}

func (x *keyIndex) add(file int32, batch *keyBatch) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, key := range batch.all {
		hash := xxh3.Hash(key)
		x.keys = append(x.keys, key...)
		x.entries = append(x.entries, keyEntry{end: len(x.keys), older: x.newest[hash], file: file})
		x.newest[hash] = int32(len(x.entries) - 1)
	}
}

// find reports each row of the batch whose key is in one of the given files.
func (x *keyIndex) find(batch *keyBatch, files map[int32]bool, found func(row int)) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for row, key := range batch.all {
		for i := x.newest[xxh3.Hash(key)]; i > 0; i = x.entries[i].older {
			if files[x.entries[i].file] && string(x.keys[x.entries[i-1].end:x.entries[i].end]) == string(key) {
				found(row)
				break
			}
		}
	}
}

func (x *keyIndex) size() int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return int64(len(x.keys) + keyOverhead*len(x.entries))
}
