package column

import (
	"slices"

	"github.com/desilt/desilt/internal/base/pool"
)

const (
	// A window may have this many places for each entry of its dictionary, which is about what the hash table takes.
	placesPerEntry = 16
	minPlaces      = 1 << 10
	maxPlaces      = 1 << 18
)

// window finds the ids of numbers that lie close together, as dates, keys and prices do, without hashing them.
type window struct {
	// ids has the id plus one of each number from first on, and 0 where that is not known.
	ids   []int32
	first int64
	// entries is how many the dictionary had when the window was placed.
	entries int
}

func (w *window) reset() {
	w.ids = w.ids[:0]
	w.entries = 0
}

// placeWindow moves the window over a dictionary's entries, or closes it if they lie too far apart.
// It does so only each time that they have doubled.
func placeWindow[T int32 | int64](w *window, entries []T) {
	if len(entries) <= 2*w.entries {
		return
	}
	w.entries = len(entries)
	w.ids = w.ids[:0]
	least := int64(slices.Min(entries))
	spread := uint64(int64(slices.Max(entries)) - least)
	if spread >= uint64(min(maxPlaces, max(minPlaces, placesPerEntry*len(entries)))) {
		return
	}
	margin := int(spread/16) + 8
	w.first = least - int64(margin)
	w.ids = pool.ResizeSlice(w.ids, int(spread)+2*margin)
	clear(w.ids)
	for id, number := range entries {
		w.ids[int64(number)-w.first] = int32(id + 1)
	}
}

// lookUp sets ids from the window, with unmapped for each number that it does not know. It reports whether it knew all.
func lookUp[T int32 | int64](w *window, ids []int32, numbers []T) bool {
	known := w.ids
	first := w.first
	ids = ids[:len(numbers)]
	signs := int32(0)
	for i, number := range numbers {
		id := int32(unmapped)
		if at := uint64(int64(number) - first); at < uint64(len(known)) {
			id = known[at] - 1
		}
		ids[i] = id
		signs |= id
	}
	return signs >= 0
}

func (w *window) learn(number int64, id int32) {
	if at := uint64(number - w.first); at < uint64(len(w.ids)) {
		w.ids[at] = id + 1
	}
}
