package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestEveryCodecGivesBackItsInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"snappy", "gzip", "brotli", "lz4", "zstd", "lz4_raw"} {
		kind, _ := Parse(name)
		for _, symbols := range []int{1, 16, 256} {
			for _, size := range []int{1, 100, 2 * hadoopBlock, hadoopBlock + 1, 2 << 20} {
				// Large inputs take only the quick levels.
				level := random.IntN(2)
				if size <= 2*hadoopBlock {
					level = random.IntN(12) - 1
				}
				raw := make([]byte, size)
				for i := range raw {
					raw[i] = byte(random.IntN(symbols))
				}
				packed, err := Compressor{Codec: kind, Level: level}.Compress(nil, raw)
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
		}
	}
}
