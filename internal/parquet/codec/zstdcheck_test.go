package codec

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func TestAFrameThatLowersAnOffsetToZeroIsCorrupt(t *testing.T) {
	for latest, want := range map[int32]error{1: errZeroOffset, 2: nil} {
		r := rand.New(rand.NewPCG(1, 5))
		raw, matches := withMatches(r, [3]int32{9, 40, 7}, [3]int32{9, 40, 5}, [3]int32{9, 3, latest}, [3]int32{0, 20, 7})
		w := new(frameWriter)
		w.codeSequences(0, matches)
		w.sequences[3].extra = 1 // In place of the third offset, it names one less than the latest.
		block, _ := w.appendBlock(nil, raw, w.gatherLiterals(raw, 0, matches))

		_, err := Decompress(format.Zstd, nil, join(format.Zstd, block, len(raw)), len(raw))

		if !errors.Is(err, want) {
			t.Errorf("after an offset of %d the error is %v, want %v", latest, err, want)
		}
	}
}
