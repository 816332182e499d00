package codec

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// checkJoinable decodes a frame behind another one, which has changed the latest offsets.
func checkJoinable(t *testing.T, seed uint64, frame, want []byte) {
	t.Helper()
	lead := dependentFrame(3, 1, []byte{1, 5, 6})
	leadRaw, _ := zstdDecoder().DecodeAll(lead, make([]byte, 0, 1<<10))
	leadBody, _ := BodyOf(format.Zstd, lead)
	body, ok := BodyOf(format.Zstd, frame)
	if !ok {
		t.Fatalf("seed %d: the frame cannot be joined", seed)
	}
	size := len(leadRaw) + len(want)
	got, err := Decompress(format.Zstd, nil, join(format.Zstd, body.AppendTo(leadBody.AppendTo(nil)), size), size)
	if err != nil || !bytes.Equal(got[len(leadRaw):], want) {
		t.Fatalf("seed %d: the frame holds other bytes: %v", seed, err)
	}
}

// varied returns passages of patterns, of noise and of one byte, some of them longer than a block.
func varied(r *rand.Rand) (raw []byte) {
	for range 1 + r.IntN(4) {
		switch size := 1 + r.IntN(1<<r.IntN(20)); r.IntN(6) {
		case 0:
			raw = append(raw, noiseOf(r, 1<<r.IntN(9), size)...)
		case 1:
			raw = append(raw, make([]byte, size)...)
		case 2:
			raw = append(raw, raw[r.IntN(len(raw)+1):]...)
		default:
			raw = append(raw, patterned(r)...)
		}
	}
	return append(raw, 1)
}

func grownAtRandom(r *rand.Rand, raw []byte) (grown []byte, insertions []Insertion) {
	gap := 2 + len(raw)>>r.IntN(12)
	kept := 0
	for at := r.IntN(gap); at <= len(raw); at += r.IntN(2 * gap) {
		inserted := noiseOf(r, 256, 1+r.IntN(1<<r.IntN(8)))
		grown = append(append(grown, raw[kept:at]...), inserted...)
		kept = at
		insertions = append(insertions, Insertion{At: at, Size: len(inserted)})
	}
	return append(grown, raw[kept:]...), insertions
}

func TestASplicedFrameHoldsTheGrownBytes(t *testing.T) {
	var encoders []*zstd.Encoder
	for level := zstd.SpeedFastest; level <= zstd.SpeedBestCompression; level++ {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(level%2 == 0), zstd.WithWindowSize(1<<20))
		encoders = append(encoders, encoder)
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		raw := varied(r)
		frame := encoders[seed%4].EncodeAll(raw, nil)
		// The second round reads a frame of our own.
		for range 2 {
			grown, insertions := grownAtRandom(r, raw)
			spliced, ok := insertIntoZstd(frame, grown, insertions)
			if !ok {
				t.Fatalf("seed %d: the frame was refused", seed)
			}
			checkJoinable(t, seed, spliced, grown)
			frame = spliced
			raw = grown
		}
	}
}

func TestAnyValidFrameCanBeSpliced(t *testing.T) {
	valid := 0
	for seed := range uint64(300) {
		for frame, raw := range withBitsChanged(seed) {
			if spliced, ok := insertIntoZstd(frame, raw, nil); ok {
				valid++
				checkJoinable(t, seed, spliced, raw)
			}
		}
	}
	if valid < 1000 {
		t.Errorf("only %d frames were spliced", valid)
	}
}

func TestSplicingKeepsTheMatches(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	words := noiseOf(r, 256, 4000)
	var raw []byte
	for range 30_000 {
		raw = append(raw, words[10*r.IntN(400):][:10]...)
	}
	frame, _ := Compressor{Codec: format.Zstd}.Compress(nil, raw)

	spliced, _ := insertIntoZstd(frame, slices.Insert(raw, 5005, 1, 2, 3), []Insertion{{At: 5005, Size: 3}})

	if len(spliced) == 0 || len(spliced) > len(frame)+len(frame)/100 {
		t.Errorf("%d bytes became %d", len(frame), len(spliced))
	}
}
