package codec

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/golang/snappy"
)

func TestPagesOfDoublesStayExactAndSmall(t *testing.T) {
	shapes := []func(r *rand.Rand, i int, spread int64) float64{
		func(r *rand.Rand, _ int, spread int64) float64 { return float64(r.Int64N(spread)) / 100 },
		func(r *rand.Rand, _ int, spread int64) float64 { return float64(r.Int64N(spread)-spread/2) / 1000 },
		func(_ *rand.Rand, i int, spread int64) float64 { return float64(spread+int64(i)) / 100 },
		func(r *rand.Rand, _ int, spread int64) float64 { return float64(r.Int64N(spread)) },
		func(r *rand.Rand, i int, spread int64) float64 {
			return []float64{float64(r.Int64N(spread)) / 10, r.NormFloat64()}[i/9000%2]
		},
	}
	quick := 0
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		spread := int64(1) << (16 + r.IntN(20))
		// The numbers follow a page's levels, of any length. Some pages have over 65,536.
		raw := make([]byte, r.IntN(20))
		for i := range 8200 + r.IntN(1<<(10+r.IntN(8))) {
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(shapes[seed%5](r, i, spread)))
		}
		checkSnappy(t, seed, encodePatterns(growFor(nil, raw), raw), raw)
		dst := growFor(nil, raw)
		block := encodeSnappyDoubles(dst[:cap(dst)], raw)
		if block == nil {
			continue
		}
		quick++
		checkSnappy(t, seed, block, raw)
		if general := snappy.Encode(nil, raw); len(block) > len(general)*105/100 {
			t.Errorf("seed %d: %d bytes, where the general encoder takes %d", seed, len(block), len(general))
		}
	}
	if quick < 20 {
		t.Errorf("only %d pages took the quick way", quick)
	}
}
