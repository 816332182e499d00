package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/desilt/desilt/internal/base/pool"
)

// Hashes, random keys and packed ids hold no matches, and Zstandard spends most of its time looking for them.
// Blocks of nothing but Huffman-coded literals are as small.

const (
	// literalTolerance is how much larger than with matches a page may be.
	literalTolerance = 1.015
	// minLiteralBytes is the raw size from which a page says enough about the next ones.
	minLiteralBytes = 4 << 10
)

// compressZstd appends a frame to dst, which has room for it.
func (c Compressor) compressZstd(dst, src []byte) []byte {
	encoder := zstdEncoderAt(c.Level)
	if c.Habit == nil || c.Level != 0 || len(src) < minLiteralBytes {
		return encoder.EncodeAll(src, dst)
	}
	expected, trialDue := c.Habit.literals.next()
	if expected == 0 && !trialDue || hasRepeats(src, 0) {
		return encoder.EncodeAll(src, dst)
	}
	literals := appendFrame(growFor(nil, src), src, nil)
	defer pool.Put(literals)
	ratio := float64(len(literals)) / float64(len(src))
	// A page that compresses otherwise than the trial's holds another kind of data.
	if !trialDue && max(ratio/expected, expected/ratio) <= literalTolerance {
		return append(dst, literals...)
	}
	start := len(dst)
	dst = encoder.EncodeAll(src, dst)
	if float64(len(literals)) > literalTolerance*float64(len(dst)-start) {
		ratio = 0
	}
	c.Habit.literals.learn(ratio)
	return dst
}

// hasRepeats reports whether over a fiftieth of some evenly spaced passages also stand elsewhere in src, and more than
// near bytes away. A page's size without matches does not show that. Each passage is noted from each of its first
// 16 bytes on, so that looking at every 16th place finds it.
func hasRepeats(src []byte, near int) bool {
	const passages, stride, slots = 128, 16, 1 << 13
	// A note is the high bits of a hash, and then the number of a passage, times the stride, and the place within it.
	const placeMask = passages*stride - 1
	var notes [slots]uint32
	noteOf := func(at int) (slot *uint32, note uint32) {
		high, low := bits.Mul64(
			binary.LittleEndian.Uint64(src[at:at+8])^0x9e3779b97f4a7c15,
			binary.LittleEndian.Uint64(src[at+8:at+16])^0xc2b2ae3d27d4eb4f)
		return &notes[(high^low)%slots], uint32((high^low)>>32) &^ placeMask
	}
	spacing := len(src) / passages
	var repeated [passages]byte
	for place := range passages * stride {
		slot, note := noteOf(place/stride*spacing + place%stride)
		if earlier := *slot ^ note; earlier < uint32(place/stride*stride) && spacing > near {
			repeated[earlier/stride] = 1 // It is about to be overwritten.
		}
		*slot = note | uint32(place)
	}
	for at := 0; at+stride <= len(src); at += stride {
		slot, note := noteOf(at)
		if place := int(*slot ^ note); place <= placeMask {
			if distance := place/stride*spacing + place%stride - at; max(distance, -distance) > near {
				repeated[place/stride] = 1
			}
		}
	}
	return 50*bytes.Count(repeated[:], []byte{1}) > passages
}
