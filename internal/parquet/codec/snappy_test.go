package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
)

func checkSnappy(t *testing.T, seed uint64, block, want []byte) {
	t.Helper()
	got, err := snappy.Decode(nil, block)
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("seed %d: the block does not hold its bytes: %v", seed, err)
	}
}

// wordsAndNoise gives Snappy every kind of element: short and long literals, and near, far and overlapping copies.
func wordsAndNoise(r *rand.Rand, size int) []byte {
	var raw []byte
	for len(raw) < size {
		length := 1 + r.IntN(1<<r.IntN(9))
		if len(raw) == 0 || r.IntN(3) == 0 {
			for range length {
				raw = append(raw, byte(r.Uint32()))
			}
			continue
		}
		offset := 1 + r.IntN(min(len(raw), 1<<r.IntN(19)))
		for range length {
			raw = append(raw, raw[len(raw)-offset])
		}
	}
	return raw
}

func TestABlockWithInsertionsHoldsTheGrownBytes(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		raw := wordsAndNoise(r, 1+r.IntN(1<<r.IntN(19)))
		encode := []func(dst, src []byte) []byte{snappy.Encode, s2.EncodeSnappy, s2.EncodeSnappyBetter}[seed%3]
		places := []int{0, len(raw)}[:r.IntN(3)]
		for range r.IntN(1 << r.IntN(8)) {
			places = append(places, r.IntN(len(raw)+1))
		}
		slices.Sort(places)
		var grown []byte
		var insertions []Insertion
		done := 0
		for _, at := range places {
			added := wordsAndNoise(r, 1+r.IntN(1<<r.IntN(12)))
			grown = append(append(grown, raw[done:at]...), added...)
			insertions = append(insertions, Insertion{At: at, Size: len(added)})
			done = at
		}
		grown = append(grown, raw[done:]...)
		block := encode(nil, raw)
		inserted := insertIntoSnappy(block, grown, insertions)
		checkSnappy(t, seed, inserted, grown)
		if len(raw) < 32<<10 && len(places) == 1 && len(inserted) > len(block)*21/20+len(grown)-len(raw)+300 {
			t.Errorf("seed %d: one insertion took %d bytes to %d", seed, len(block), len(inserted))
		}
	}
}

func TestPagesOfNumbersStayExactAndSmall(t *testing.T) {
	shapes := []func(r *rand.Rand, i, spread uint64) uint64{
		func(r *rand.Rand, _, spread uint64) uint64 { return r.Uint64N(spread) },
		func(r *rand.Rand, _, spread uint64) uint64 { return r.Uint64N(spread) - spread/2 },
		func(_ *rand.Rand, i, spread uint64) uint64 { return 1<<50 + i*spread },
		func(_ *rand.Rand, i, spread uint64) uint64 { return i / (1 + spread%7) },
		func(_ *rand.Rand, i, spread uint64) uint64 { return min(i, 22000) * spread },
		func(r *rand.Rand, i, _ uint64) uint64 { return r.Uint64() >> (i / 6000 % 2 * 44) },
		func(_ *rand.Rand, i, _ uint64) uint64 { return rand.NewPCG(i/4000, i%2000).Uint64() >> 40 },
	}
	quick := 0
	for seed := range uint64(240) {
		r := rand.New(rand.NewPCG(seed, 2))
		spread := 1 + r.Uint64N(1<<r.IntN(44))
		// The numbers follow a page's levels, of any length.
		raw := make([]byte, r.IntN(20))
		for i := range uint64(24_000 + r.IntN(12_000)) {
			raw = binary.LittleEndian.AppendUint64(raw, shapes[seed%7](r, i, spread))
		}
		block, err := Compressor{Codec: format.Snappy}.CompressNumbers(nil, raw, 8)
		if err != nil {
			t.Fatal(err)
		}
		checkSnappy(t, seed, block, raw)
		general := snappy.Encode(nil, raw)
		if len(block) > len(general)*106/100 {
			t.Errorf("seed %d: %d bytes, where the general encoder takes %d", seed, len(block), len(general))
		}
		if !bytes.Equal(block, general) {
			quick++
		}
	}
	if quick < 40 {
		t.Errorf("only %d pages took the quick way", quick)
	}
}
