package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

func TestDeltaStringsOfAnyLengthAndPrefixAreDecoded(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		longest := 1 + random.IntN(3*headSize)
		var data, value []byte
		offsets := []uint32{0}
		for range 1 + random.IntN(200) {
			value = value[:random.IntN(len(value)+1)]
			for range random.IntN(longest - len(value) + 1) {
				value = append(value, byte(random.Uint32()))
			}
			data = append(data, value...)
			offsets = append(offsets, uint32(len(data)))
		}
		encoded, err := new(delta.ByteArrayEncoding).EncodeByteArray(nil, data, offsets)
		if err != nil {
			t.Fatal(err)
		}

		var decoder valueDecoder
		stored := &storedColumn{physical: format.ByteArray}
		got, err := decoder.decode(encoded, len(offsets)-1, format.DeltaByteArray, stored)

		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for i, end := range offsets[1:] {
			if !bytes.Equal(got.At(i), data[offsets[i]:end]) {
				t.Fatalf("seed %d: value %d differs", seed, i)
			}
		}
	}
}
