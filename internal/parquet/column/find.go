package column

import (
	"bytes"
	"context"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
)

// findParts is how many cores look values up at once. bench/cores.py counts on it.
const findParts = 8

// EncodeInParallel sets ids to those of byte arrays, as Encode would. It pays for thousands of values, most of which
// the dictionary has already: several cores find those, and then one adds the others.
func (d *Dictionary) EncodeInParallel(ids []int32, values *Values) {
	Fill(ids, unmapped)
	all := Positions(len(ids))
	// Whatever a part fails to find is left to the step below.
	_ = parallel.ForEach(context.Background(), findParts, findParts, func(_ context.Context, part int) error {
		for positions := range slices.Chunk(all[part*len(all)/findParts:(part+1)*len(all)/findParts], probeBatch) {
			d.findKnown(ids, values, positions)
		}
		return nil
	})
	unknown := pool.Slice[int32](len(ids))
	defer pool.PutSlice(&unknown)
	n := 0
	for at, id := range ids {
		unknown[n] = int32(at)
		n += Is(id == unmapped)
	}
	d.encodePositions(ids, values, unknown[:n])
}

// findKnown sets the ids at up to probeBatch positions, where a first guess is right. It only reads the dictionary.
func (d *Dictionary) findKnown(ids []int32, values *Values, positions []int32) {
	var hashes [probeBatch]uint32
	var guesses [probeBatch]int32
	hashByteArrays(hashes[:], values, positions)
	d.table.guess(guesses[:], hashes[:len(positions)])
	for i, at := range positions {
		if id := guesses[i]; id != unmapped && bytes.Equal(d.Values.At(int(id)), values.At(int(at))) {
			ids[at] = id
		}
	}
}

// encodePositions sets the ids at the given positions to those of the values there.
func (d *Dictionary) encodePositions(ids []int32, values *Values, positions []int32) {
	var found [probeBatch]int32
	for batch := range slices.Chunk(positions, probeBatch) {
		d.encodeAt(found[:len(batch)], values, batch)
		for i, at := range batch {
			ids[at] = found[i]
		}
	}
}
