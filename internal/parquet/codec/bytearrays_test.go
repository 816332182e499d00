package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func randomHex(r *rand.Rand, digits int) string {
	text := make([]byte, digits)
	for i := range text {
		text[i] = "0123456789abcdef"[r.IntN(16)]
	}
	return string(text)
}

// byteArrayShapes give the value at a share of the way through a page. The first three are hash-like.
var byteArrayShapes = []func(r *rand.Rand, share float64) string{
	func(r *rand.Rand, _ float64) string { return randomHex(r, 32) },
	func(r *rand.Rand, _ float64) string { return randomHex(r, 64) },
	func(r *rand.Rand, _ float64) string { return fmt.Sprint(r.Int64()) },
	func(r *rand.Rand, _ float64) string { return randomHex(r, r.IntN(1<<r.IntN(8))) },
	func(r *rand.Rand, _ float64) string { return randomHex(r, r.IntN(1<<r.IntN(18))) },
	func(r *rand.Rand, _ float64) string {
		return strings.Repeat("/folder", r.IntN(30)) + randomHex(r, r.IntN(9))
	},
	func(r *rand.Rand, _ float64) string { return string(wordsAndNoise(r, r.IntN(100))) },
	func(r *rand.Rand, _ float64) string { return randomHex(r, r.IntN(2)) },
	func(r *rand.Rand, _ float64) string { return randomHex(rand.New(rand.NewPCG(r.Uint64N(2000), 0)), 32) },
	func(r *rand.Rand, share float64) string {
		if share > 0.8 {
			return randomHex(r, 4) + " is the same as all the others"
		}
		return randomHex(r, 32)
	},
}

// pageOfByteArrays returns levels of any length, then values of a shape.
func pageOfByteArrays(r *rand.Rand, shape, size int) (raw []byte, first int) {
	first = r.IntN(20)
	raw = make([]byte, first)
	for len(raw) < first+size {
		value := byteArrayShapes[shape](r, float64(len(raw))/float64(size))
		raw = append(binary.LittleEndian.AppendUint32(raw, uint32(len(value))), value...)
	}
	return raw, first
}

func TestPagesOfByteArraysStayExactAndSmall(t *testing.T) {
	for _, c := range []struct {
		codec Codec
		check func(t *testing.T, seed uint64, block, want []byte)
		// quickShapes is how many of the first shapes must take the short cut.
		quickShapes int
	}{{format.Snappy, checkSnappy, 3}, {format.Zstd, checkJoinable, 2}} {
		compressor := Compressor{Codec: c.codec}
		for seed := range uint64(60) {
			r := rand.New(rand.NewPCG(seed, 3))
			shape := int(seed) % len(byteArrayShapes)
			raw, first := pageOfByteArrays(r, shape, 200_000+r.IntN(200_000))
			block, err := compressor.CompressByteArrays(nil, raw, first)
			general, generalErr := compressor.Compress(nil, raw)
			if err != nil || generalErr != nil {
				t.Fatal(err, generalErr)
			}
			c.check(t, seed, block, raw)
			if len(block) > len(general)*103/100 {
				t.Errorf("%s, seed %d: %d bytes in place of %d", c.codec, seed, len(block), len(general))
			}
			if shape < c.quickShapes && bytes.Equal(block, general) {
				t.Errorf("%s, seed %d: hash-like values did not take the short cut", c.codec, seed)
			}
		}
	}
}

func TestABlockOfValueStartsHoldsAnyBytes(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 4))
		raw, first := pageOfByteArrays(r, int(seed)%len(byteArrayShapes), glanceBytes+r.IntN(1<<r.IntN(18)))
		raw = raw[:len(raw)-r.IntN(50)]
		if seed%3 == 0 {
			copy(raw[r.IntN(len(raw)):], wordsAndNoise(r, 500))
		}
		checkSnappy(t, seed, encodeStarts(growFor(nil, raw), raw, first), raw)
		checkJoinable(t, seed, appendStartsFrame(growFor(nil, raw), raw, first), raw)
	}
}
