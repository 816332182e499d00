package codec

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// patterned returns bytes that repeat at short distances, Zstandard's three initial offsets among them.
func patterned(random *rand.Rand) []byte {
	size := 1 + random.IntN(1<<random.IntN(19))
	symbols := 1 + random.IntN(1<<random.IntN(9))
	distances := []int{1, 4, 8, 3, 7, 12, 100, 5000}
	random.Shuffle(len(distances), func(i, j int) { distances[i], distances[j] = distances[j], distances[i] })
	distances = distances[:1+random.IntN(4)]
	var raw []byte
	for len(raw) < size {
		for range random.IntN(1 << random.IntN(7)) {
			raw = append(raw, byte(random.IntN(symbols)))
		}
		distance := distances[random.IntN(len(distances))]
		for n := random.IntN(1 << random.IntN(8)); n > 0 && distance <= len(raw); n-- {
			raw = append(raw, raw[len(raw)-distance])
		}
	}
	return raw
}

func join(c Codec, bodies []byte, rawSize int) []byte {
	return AppendJoinedEnd(c, append(AppendJoinedHeader(c, nil, rawSize), bodies...))
}

func TestJoinedBlocksDecompressToTheirParts(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := []Codec{format.Snappy, format.Zstd}[seed%2]
		var want, bodies []byte
		for range 1 + random.IntN(6) {
			raw := patterned(random)
			block, _ := Compressor{Codec: c, Level: random.IntN(9)}.Compress(nil, raw)
			var err error
			bodies, err = AppendOwnBody(c, bodies, block, raw)
			if err != nil {
				t.Fatal(err)
			}
			want = append(want, raw...)
		}

		got, err := Decompress(c, nil, join(c, bodies, len(want)), len(want))

		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the joined %s block holds other bytes: %v", seed, c, err)
		}
	}
}

// dependentFrame returns a frame of 16 literals and then matches, each after one more literal or after none.
// It is built by hand, because the library's encoder avoids inherited offsets.
func dependentFrame(offsetCode, literalsPerMatch byte, extraBits []byte) []byte {
	const oneSymbolEach = 0b01010100
	block := []byte{byte(len(extraBits)) * literalsPerMatch << 3} // The literals are raw.
	block = append(block, []byte("ABCDEFGH")[:len(extraBits)*int(literalsPerMatch)]...)
	block = append(block, byte(len(extraBits)), oneSymbolEach, literalsPerMatch, offsetCode, 0)
	stream := uint64(1)
	for _, extra := range extraBits {
		stream = stream<<offsetCode | uint64(extra)
	}
	block = append(block, bytes.TrimRight(binary.LittleEndian.AppendUint64(nil, stream), "\x00")...)
	bodies := appendZstdRawBlocks(nil, []byte("abcdefghijklmnop"))
	bodies = append(appendZstdBlockHeader(bodies, len(block)<<3|zstdCompressedBlock<<1), block...)
	return join(format.Zstd, bodies, 16+len(extraBits)*int(3+literalsPerMatch))
}

func TestAFrameThatUsesAnInheritedOffsetIsNotJoined(t *testing.T) {
	for name, test := range map[string]struct {
		frame    []byte
		joinable bool
	}{
		"the latest offset":            {dependentFrame(0, 1, []byte{0}), false},
		"the second, without literals": {dependentFrame(0, 0, []byte{0}), false},
		"the second":                   {dependentFrame(1, 1, []byte{0}), false},
		"the third":                    {dependentFrame(1, 1, []byte{1}), false},
		"only its own":                 {dependentFrame(3, 1, []byte{1, 5}), true},
	} {
		var header zstd.Header
		_ = header.Decode(test.frame)
		if _, err := Decompress(format.Zstd, nil, test.frame, int(header.FrameContentSize)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if _, joined := BodyOf(format.Zstd, test.frame); joined != test.joinable {
			t.Errorf("a frame that uses %s: joined is %v", name, joined)
		}
	}
}

// withBitsChanged yields valid frames and what each holds. Changing a bit of a frame's sequences gives frames that no
// encoder would write, with every kind of repeated offset.
func withBitsChanged(seed uint64) iter.Seq2[[]byte, []byte] {
	random := rand.New(rand.NewPCG(seed, 1))
	raw := patterned(random)
	raw = raw[:min(len(raw), 3000)]
	sound, _ := Compressor{Codec: format.Zstd, Level: []int{0, 3, 7}[seed%3]}.Compress(nil, raw)
	return func(yield func(frame, raw []byte) bool) {
		for range 60 {
			frame := slices.Clone(sound)
			frame[len(frame)-1-random.IntN(min(len(frame), 1<<random.IntN(7)))] ^= 1 << random.IntN(8)
			changed, err := Decompress(format.Zstd, nil, frame, len(raw))
			if err == nil && !yield(frame, changed) {
				return
			}
		}
	}
}

func TestAnyValidFrameThatIsJoinedKeepsItsBytes(t *testing.T) {
	var joined, refused int
	for seed := range uint64(600) {
		for frame, raw := range withBitsChanged(seed) {
			if _, ok := BodyOf(format.Zstd, frame); !ok {
				refused++
				continue
			}
			joined++
			checkJoinable(t, seed, frame, raw)
		}
	}
	if joined < 1000 || refused < 20 {
		t.Errorf("only %d frames were joined and %d refused", joined, refused)
	}
}

func TestSeveralFramesInOnePageAreNotJoined(t *testing.T) {
	frame, _ := Compressor{Codec: format.Zstd}.Compress(nil, []byte("some text"))

	if _, joined := BodyOf(format.Zstd, slices.Concat(frame, frame)); joined {
		t.Error("they were joined")
	}
}

func TestOnlyASingleGzipMemberTakesAPrefix(t *testing.T) {
	raw := []byte("some text")
	member, _ := Compressor{Codec: format.Gzip}.Compress(nil, raw)
	empty, _ := Compressor{Codec: format.Gzip}.Compress(nil, nil)

	if !TakesPrefix(format.Gzip, member, len(raw)) {
		t.Error("one member was refused")
	}
	if TakesPrefix(format.Gzip, slices.Concat(member, member), 2*len(raw)) {
		t.Error("two members were taken")
	}
	if TakesPrefix(format.Gzip, slices.Concat(empty, member), len(raw)) {
		t.Error("a member behind an empty one was taken")
	}
}

func TestAFrameThatUsesAnInheritedOffsetTakesAPrefix(t *testing.T) {
	frame := dependentFrame(1, 1, []byte{1, 0})
	raw, _ := zstdDecoder().DecodeAll(frame, make([]byte, 0, 1<<10))
	if !TakesPrefix(format.Zstd, frame, len(raw)) {
		t.Fatal("it was refused")
	}
	for seed := range uint64(30) {
		prefix := patterned(rand.New(rand.NewPCG(seed, 7)))

		page, _ := Compressor{Codec: format.Zstd}.Prefix(prefix, frame, raw)

		got, err := Decompress(format.Zstd, nil, page, len(prefix)+len(raw))
		if err != nil || !bytes.Equal(got, slices.Concat(prefix, raw)) {
			t.Fatalf("seed %d: the page holds other bytes: %v", seed, err)
		}
	}
}
