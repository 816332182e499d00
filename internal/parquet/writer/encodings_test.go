package writer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
)

// randomRuns returns numbers of the given bit width, in runs of any length.
func randomRuns(random *rand.Rand, width int) []int64 {
	var numbers []int64
	longest := 1 << random.IntN(8)
	for count := 1 + random.IntN(1<<random.IntN(13)); len(numbers) < count; {
		number := int64(random.Uint64() >> (64 - width))
		numbers = append(numbers, slices.Repeat([]int64{number}, 1+random.IntN(longest))...)
	}
	return numbers
}

func narrowed[T uint8 | int32](numbers []int64) []T {
	narrow := make([]T, len(numbers))
	for i, number := range numbers {
		narrow[i] = T(number)
	}
	return narrow
}

func TestAnotherDecoderReadsOurRuns(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		width := 1 + random.IntN(31)
		ids := narrowed[int32](randomRuns(random, width))
		got, err := (&rle.Encoding{BitWidth: width}).DecodeInt32(nil, appendIDRuns(nil, ids, width, seed%2 == 0))
		if err != nil || len(got) < len(ids) || !slices.Equal(got[:len(ids)], ids) {
			t.Fatalf("seed %d: the ids changed: %v", seed, err)
		}

		width = 1 + random.IntN(8)
		levels := narrowed[uint8](randomRuns(random, width))
		gotLevels, err := (&rle.Encoding{BitWidth: width}).DecodeLevels(nil, appendLevelRuns(nil, levels, width)[4:])
		if err != nil || !bytes.HasPrefix(gotLevels, levels) {
			t.Fatalf("seed %d: the levels changed: %v", seed, err)
		}
	}
}

func TestAnotherDecoderReadsOurDeltas(t *testing.T) {
	var decoder delta.BinaryPackedEncoding
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		numbers := randomRuns(random, 1+random.IntN(64))
		got, err := decoder.DecodeInt64(nil, appendDeltas(nil, numbers))
		if err != nil || !slices.Equal(got, numbers) {
			t.Fatalf("seed %d: the 64-bit numbers changed: %v", seed, err)
		}

		narrow := narrowed[int32](numbers)
		gotNarrow, err := decoder.DecodeInt32(nil, appendDeltas(nil, narrow))
		if err != nil || !slices.Equal(gotNarrow, narrow) {
			t.Fatalf("seed %d: the 32-bit numbers changed: %v", seed, err)
		}
	}
}
