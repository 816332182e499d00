package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
)

// randomValues are numbers around a centre, in the given width. Byte arrays differ in length, and in one byte.
func randomValues(r *rand.Rand, width, count int, centre, spread uint64) *Values {
	values := &Values{Width: width}
	for range count {
		number := centre + r.Uint64N(spread) - spread/2
		value := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), number)
		if width > 0 {
			values.Append(value[:width])
			continue
		}
		text := make([]byte, number%41)
		if len(text) > 0 {
			text[number/41%uint64(len(text))] = byte(number >> 10)
		}
		values.Append(text)
	}
	values.Restamp()
	return values
}

func TestADictionaryHasEachUsedValueOnce(t *testing.T) {
	centres := []uint64{0, 20_000, math.MaxInt32, math.MaxInt64, 1 << 40}
	var d Dictionary
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		width := []int{0, 4, 8, 12}[seed%4]
		centre := centres[r.IntN(len(centres))]
		spread := 1 + r.Uint64N(1<<r.IntN(22))
		d.Reset(width)
		used := map[string]bool{}
		v := &Vector{}
		for range 12 {
			if v.Values == nil || r.IntN(2) == 0 {
				centre += uint64(r.IntN(2)) * spread / 3
				v.Values = randomValues(r, width, 1+r.IntN(900), centre, spread)
			}
			v.Index = nil
			for range r.IntN(2) * r.IntN(700) {
				v.Index = append(v.Index, r.Int32N(int32(v.Values.Len())))
			}
			ids := make([]int32, v.Present())
			d.Encode(ids, v)
			for k, id := range ids {
				used[string(v.Value(k))] = true
				if !bytes.Equal(d.Values.At(int(id)), v.Value(k)) {
					t.Fatalf("seed %d: %x got the id of %x", seed, v.Value(k), d.Values.At(int(id)))
				}
			}
		}
		if d.Values.Len() != len(used) {
			t.Fatalf("seed %d: %d entries for %d values", seed, d.Values.Len(), len(used))
		}
	}
}
