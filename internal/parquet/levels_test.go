package parquet

import (
	"math/rand/v2"
	"testing"
)

func TestAnEntryOutsideItsListIsFoundAnywhere(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		stored := &storedColumn{maxDef: uint8(5 + r.IntN(200)), maxRep: 2}
		stored.leastDef = []uint8{0, 2, stored.maxDef - 1}
		rep := make([]uint8, 2+r.IntN(40))
		def := make([]uint8, len(rep))
		for i := range rep {
			rep[i] = uint8(r.IntN(3))
			def[i] = stored.maxDef - uint8(r.IntN(2))
		}
		at := r.IntN(len(rep) - 1)
		def[at] = uint8(r.IntN(4))
		want := def[at] >= stored.leastDef[max(rep[at], rep[at+1])]
		if listsAreSound(rep, def, stored) != want {
			t.Fatalf("seed %d: %v and %v should give %v", seed, rep, def, want)
		}
	}
}

func TestAnIndexPastTheDictionaryIsFoundAnywhere(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + r.Uint32N(1<<r.IntN(28))
		index := make([]int32, 1+r.IntN(40))
		for i := range index {
			index[i] = int32(r.Uint32N(limit))
		}
		odd := []uint32{limit - 1, limit, 1<<31 - 1, 1 << 31, 1<<32 - 1}[seed%5]
		index[r.IntN(len(index))] = int32(odd)
		if anyAtLeast(index, limit) != (odd >= limit) {
			t.Fatalf("seed %d: wrong for %v and the limit %d", seed, index, limit)
		}
	}
}
