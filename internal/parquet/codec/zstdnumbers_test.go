package codec

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

// walk returns numbers whose steps change in size, behind bytes that stand for levels.
func walk(r *rand.Rand, width int) []byte {
	raw := noiseOf(r, 256, r.IntN(1<<r.IntN(12)))
	value := r.Uint64()
	for range 1 + r.IntN(4) {
		step := uint64(1) << r.IntN(8*width)
		runLength := 1 + r.IntN(2)<<r.IntN(16)
		rarity := 1 << r.IntN(16)
		for range r.IntN(1 << r.IntN(17)) {
			if r.IntN(runLength) == 0 {
				value += r.Uint64N(step)
			}
			if r.IntN(rarity) == 0 {
				value ^= r.Uint64() >> r.IntN(64)
			}
			raw = binary.LittleEndian.AppendUint64(raw, value)[:len(raw)+width]
		}
	}
	return raw
}

func TestAFrameOfNumbersHoldsItsBytes(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 5))
		narrow := walk(r, 4)
		wide := walk(r, 8)
		checkJoinable(t, seed, appendNumberFrame[uint32](nil, narrow), narrow)
		checkJoinable(t, seed, appendNumberFrame[uint64](nil, wide), wide)
	}
}

func TestNumbersAreMatchedWithTheirNeighboursOnlyWhereThatIsSmall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	key := uint64(1 << 20)
	keys := make([]uint64, 9000)
	for i := range keys {
		keys[i] = r.Uint64N(1 << 38)
	}
	for name, test := range map[string]struct {
		value func(i uint64) uint64
		taken bool
	}{
		"a counter":          {func(i uint64) uint64 { return 1<<40 + i }, true},
		"random keys":        {func(uint64) uint64 { return r.Uint64N(5_000_000) }, true},
		"hashes":             {func(uint64) uint64 { return r.Uint64() }, false},
		"short runs":         {func(uint64) uint64 { key += r.Uint64N(4) / 3; return key }, true},
		"a few values":       {func(uint64) uint64 { return keys[r.IntN(20)] }, false},
		"less regular later": {func(i uint64) uint64 { return i + i/40_000*r.Uint64N(1<<30) }, false},
		"a long cycle":       {func(i uint64) uint64 { return keys[i%9000] }, false},
		"constant first":     {func(i uint64) uint64 { return min(i/20_000, 1) * r.Uint64N(5_000_000) }, false},
	} {
		var raw []byte
		for i := range uint64(1 << 16) {
			raw = binary.LittleEndian.AppendUint64(raw, test.value(i))
		}
		if _, taken := appendZstdNumbers[uint64](nil, raw, nil); taken != test.taken {
			t.Errorf("%s: taken is %v", name, taken)
		}
	}
}
