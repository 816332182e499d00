package column

import "github.com/parquet-go/bitpack/unsafecast"

const (
	cacheLine = 64
	// maxWarmBytes is about what stays in the processor's cache once it has been read.
	maxWarmBytes = 4 << 20
)

// Warm brings memory into the processor's cache before so many lookups in it, if that pays.
// Reading it from start to end is several times quicker than missing the cache at random.
func Warm[T any](memory []T, lookups int) {
	data := unsafecast.Slice[byte](memory)
	if len(data) <= min(maxWarmBytes, 2*cacheLine*lookups) {
		touchLines(data)
	}
}

//go:noinline
func touchLines(data []byte) (sum byte) {
	for i := 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	return sum
}

// Warm prepares for so many lookups in the values.
func (v *Values) Warm(lookups int) {
	Warm(v.Offsets, lookups)
	Warm(v.Data, lookups)
}

// Warm prepares for encoding so many values.
func (d *Dictionary) Warm(lookups int) {
	Warm(d.table.slots, lookups)
	Warm(d.window.ids, lookups)
	d.Values.Warm(lookups)
}
