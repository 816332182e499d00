package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// withMatches returns bytes that have the given sequences, each of literals, a length and an offset.
func withMatches(r *rand.Rand, sequences ...[3]int32) (raw []byte, matches []match) {
	for _, s := range sequences {
		raw = append(raw, noiseOf(r, 256, int(s[0]))...)
		matches = append(matches, match{at: int32(len(raw)), length: s[1], offset: s[2]})
		for range s[1] {
			raw = append(raw, raw[len(raw)-int(s[2])])
		}
	}
	return raw, matches
}

func TestMatchesAndLiteralsOfAboutABlockOrMore(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 8))
		size := func() int32 { return max(3, r.Int32N(3)*zstdMaxBlock+r.Int32N(9)-4) }
		raw, matches := withMatches(r, [3]int32{size(), size(), 3}, [3]int32{0, size(), 2}, [3]int32{size(), size(), 3})

		checkJoinable(t, seed, appendFrame(nil, raw, matches), raw)
	}
}

func TestSequencesThatTakeNextToNoBits(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 9))
		// The first block sets the offset, and ends where the second's first sequence starts.
		sequences := [][3]int32{{8, zstdMaxBlock - 8, 8}}
		for range 1 + seed {
			sequences = append(sequences, [3]int32{1, 3, 8})
		}
		sequences[len(sequences)-1][1]++
		raw, matches := withMatches(r, sequences...)

		checkJoinable(t, seed, appendFrame(nil, raw, matches), raw)
	}
}

func TestABlockMayUseOffsetsThatTheOneBeforeSetLate(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 10))
	var sequences [][3]int32
	for i := range int32(zstdMaxBlock / 128) {
		sequences = append(sequences, [3]int32{64, 64, 1 + i%60})
	}
	third := sequences[len(sequences)-3][2]
	raw, matches := withMatches(r, append(sequences, [3]int32{1, 100, third})...)

	checkJoinable(t, 0, appendFrame(nil, raw, matches), raw)
}

func TestAFrameWithTheMostSequencesThatABlockHolds(t *testing.T) {
	raw := bytes.Repeat([]byte("abc"), zstdMaxBlock/2)
	var matches []match
	for at := int32(6); int(at) < len(raw); at += 3 {
		matches = append(matches, match{at: at, length: 3, offset: 3 + at%2*3})
	}

	frame := appendFrame(nil, raw, matches)
	again, _ := insertIntoZstd(frame, raw, nil)

	checkJoinable(t, 0, frame, raw)
	checkJoinable(t, 0, again, raw)
}
