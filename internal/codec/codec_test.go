package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func TestEveryCodecGivesBackItsInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"snappy", "gzip", "brotli", "lz4", "zstd", "lz4_raw"} {
		kind, _ := Parse(name)
		for _, symbols := range []int{1, 16, 256} {
			c := Compressor{Codec: kind}
			for _, size := range []int{1, 100, 2 * zstdMaxBlock, zstdMaxBlock + 1, zstdMaxBlock + 2000, 2 << 20} {
				raw := make([]byte, size)
				for i := range raw {
					raw[i] = byte(random.IntN(symbols))
				}
				packed, err := c.Compress(raw)
				if err != nil {
					t.Fatal(err)
				}
				if back, err := Decompress(kind, nil, packed, size); err != nil || !bytes.Equal(back, raw) {
					t.Fatalf("%s changed %d bytes of %d symbols: %v", name, size, symbols, err)
				}
				if _, err := Decompress(kind, nil, packed, 1<<30); err == nil {
					t.Fatalf("%s believed a wrong size", name)
				}
			}
			if kind == format.Zstd && symbols < 256 && c.skipSearch.Load() != (symbols == 16) {
				t.Errorf("with %d symbols, skipSearch is %v", symbols, c.skipSearch.Load())
			}
		}
	}
}
