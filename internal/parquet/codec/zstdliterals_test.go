package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func noiseOf(r *rand.Rand, symbols, size int) []byte {
	raw := make([]byte, size)
	for i := range raw {
		raw[i] = byte(r.IntN(symbols))
	}
	return raw
}

func TestAFrameOfLiteralsHoldsItsBytesAndCanBeJoined(t *testing.T) {
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 0))
		raw := noiseOf(r, []int{1, 2, 16, 200, 256}[seed%5], r.IntN(3)*zstdMaxBlock+1+r.IntN(1<<r.IntN(17)))
		frame := appendFrame(nil, raw, nil)
		got, err := Decompress(format.Zstd, nil, frame, len(raw))
		if err != nil || !bytes.Equal(got, raw) {
			t.Fatalf("seed %d: the bytes changed: %v", seed, err)
		}
		if _, ok := BodyOf(format.Zstd, frame); !ok {
			t.Fatalf("seed %d: the frame cannot be joined", seed)
		}
	}
}

func TestMatchesAreSoughtOnlyWhileTheyPay(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	c := Compressor{Codec: format.Zstd, Habit: new(Habit)}
	asLiterals := func(raw []byte) bool {
		frame, err := c.Compress(nil, raw)
		if err != nil {
			t.Fatal(err)
		}
		return bytes.Equal(frame, appendFrame(nil, raw, nil))
	}
	if asLiterals(noiseOf(r, 16, 100_000)) || !asLiterals(noiseOf(r, 16, 100_000)) {
		t.Error("noise should be literals from its second page on")
	}
	for _, period := range []int{41, 1000, 49_999, 80_001} {
		if asLiterals(bytes.Repeat(noiseOf(r, 16, period), 1+100_000/period)[:100_000]) {
			t.Errorf("the same noise, repeated every %d bytes, should get matches at once", period)
		}
	}
}
