package codec

import (
	"bytes"
	"encoding/binary"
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

func editedAtRandom(r *rand.Rand, raw []byte) (edited []byte, edits []Insertion) {
	gap := 1 + len(raw)>>r.IntN(12)
	kept := 0
	for at := r.IntN(gap); at <= len(raw); at = kept + r.IntN(2*gap) {
		edited = append(edited, raw[kept:at]...)
		kept = at
		size := 1 + r.IntN(1<<r.IntN(8))
		if r.IntN(2) == 0 {
			edited = append(edited, noiseOf(r, 256, size)...)
		} else {
			kept = min(len(raw), at+size)
			size = at - kept
		}
		edits = append(edits, Insertion{At: at, Size: size})
	}
	return append(edited, raw[kept:]...), edits
}

func TestASplicedFrameHoldsTheEditedBytes(t *testing.T) {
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
			edited, edits := editedAtRandom(r, raw)
			spliced, ok := SpliceZstd(frame, edited, edits)
			if !ok {
				t.Fatalf("seed %d: the frame was refused", seed)
			}
			checkJoinable(t, seed, spliced, edited)
			frame = spliced
			raw = edited
		}
	}
}

// Changing bits of a frame's sequences gives frames that no encoder would write, with every kind of repeated offset.
func TestAnyValidFrameCanBeSpliced(t *testing.T) {
	valid := 0
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 3))
		raw := patterned(r)
		raw = raw[:min(len(raw), 3000)]
		sound, _ := Compressor{Codec: format.Zstd, Level: []int{0, 3, 7}[seed%3]}.Compress(nil, raw)
		for range 40 {
			frame := slices.Clone(sound)
			frame[len(frame)-1-r.IntN(min(len(frame), 1<<r.IntN(7)))] ^= 1 << r.IntN(8)
			alone, err := Decompress(format.Zstd, nil, frame, len(raw))
			if err != nil {
				continue
			}
			if spliced, ok := SpliceZstd(frame, alone, nil); ok {
				valid++
				checkJoinable(t, seed, spliced, alone)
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

	spliced, _ := SpliceZstd(frame, slices.Insert(raw, 5005, 1, 2, 3), []Insertion{{At: 5005, Size: 3}})

	if len(spliced) == 0 || len(spliced) > len(frame)+len(frame)/100 {
		t.Errorf("%d bytes became %d", len(frame), len(spliced))
	}
}

func TestAFrameWithTheMostSequencesThatABlockHolds(t *testing.T) {
	raw := bytes.Repeat([]byte("abc"), zstdMaxBlock/2)
	var matches []match
	for at := int32(6); int(at) < len(raw); at += 3 {
		matches = append(matches, match{at: at, length: 3, offset: 3 + at%2*3})
	}

	frame := appendFrame(nil, raw, matches)
	again, _ := SpliceZstd(frame, raw, nil)

	checkJoinable(t, 0, frame, raw)
	checkJoinable(t, 0, again, raw)
}

// walk returns numbers whose steps change in size, behind bytes that stand for levels.
func walk(r *rand.Rand, width int) []byte {
	raw := noiseOf(r, 256, r.IntN(1<<r.IntN(12)))
	value := r.Uint64()
	for range 1 + r.IntN(4) {
		step := uint64(1) << r.IntN(8*width)
		runLength := 1 + r.IntN(2)<<r.IntN(16)
		rarity := 1 << r.IntN(16)
		for range r.IntN(1 << r.IntN(17)) {
			if r.IntN(runLength) == 0 {
				value += r.Uint64N(step)
			}
			if r.IntN(rarity) == 0 {
				value ^= r.Uint64() >> r.IntN(64)
			}
			raw = binary.LittleEndian.AppendUint64(raw, value)[:len(raw)+width]
		}
	}
	return raw
}

func TestAFrameOfNumbersHoldsItsBytes(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 5))
		narrow := walk(r, 4)
		wide := walk(r, 8)
		checkJoinable(t, seed, appendNumberFrame[uint32](nil, narrow), narrow)
		checkJoinable(t, seed, appendNumberFrame[uint64](nil, wide), wide)
	}
}

func TestNumbersAreMatchedWithTheirNeighboursOnlyWhereThatIsSmall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	key := uint64(1 << 20)
	keys := make([]uint64, 9000)
	for i := range keys {
		keys[i] = r.Uint64N(1 << 38)
	}
	for name, test := range map[string]struct {
		value func(i uint64) uint64
		taken bool
	}{
		"a counter":      {func(i uint64) uint64 { return 1<<40 + i }, true},
		"random keys":    {func(uint64) uint64 { return r.Uint64N(5_000_000) }, true},
		"hashes":         {func(uint64) uint64 { return r.Uint64() }, false},
		"short runs":     {func(uint64) uint64 { key += r.Uint64N(4) / 3; return key }, true},
		"a few values":   {func(uint64) uint64 { return keys[r.IntN(20)] }, false},
		"a long cycle":   {func(i uint64) uint64 { return keys[i%9000] }, false},
		"constant first": {func(i uint64) uint64 { return min(i/20_000, 1) * r.Uint64N(5_000_000) }, false},
	} {
		var raw []byte
		for i := range uint64(1 << 16) {
			raw = binary.LittleEndian.AppendUint64(raw, test.value(i))
		}
		if _, taken := appendZstdNumbers[uint64](nil, raw, nil); taken != test.taken {
			t.Errorf("%s: taken is %v", name, taken)
		}
	}
}
