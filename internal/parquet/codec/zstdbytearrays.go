package codec

import (
	"encoding/binary"
	"math/bits"

	"github.com/desilt/desilt/internal/base/pool"
)

// Of hash-like values, only the length and any common prefix are worth a match. With the same one for each value the
// sequences take next to no bits, so the frame is smaller than with the chance matches that a search finds.

// appendZstdByteArrays appends a frame of src, which has byte arrays from first on. dst may move within the pool.
// It reports false, and appends nothing, if the general encoder would do better.
func appendZstdByteArrays(dst, src []byte, first int) ([]byte, bool) {
	values := src[first:]
	if len(values) < minSampledPageBytes {
		return dst, false
	}
	trial := growFor(nil, values[:glanceBytes])
	defer func() { pool.Put(trial) }()
	generalSize := func(from int) int { return len(zstdEncoderAt(0).EncodeAll(values[from:][:glanceBytes], trial[:0])) }
	limit := generalSize(0)
	trial = appendStartsFrame(trial[:0], values[:glanceBytes], 0)
	if float64(len(trial)) > sampleTolerance*float64(limit) || hasRepeats(src, 0) {
		return dst, false
	}
	limit = min(limit, generalSize(len(values)/2), generalSize(len(values)-glanceBytes))
	start := len(dst)
	dst = appendStartsFrame(growFor(dst, src), src, first)
	if (len(dst)-start-first)*glanceBytes > limit*len(values) {
		return dst[:start], false
	}
	return dst, true
}

// appendStartsFrame matches the start of each value with that of the one before. It is right whatever src holds.
func appendStartsFrame(dst, src []byte, first int) []byte {
	matches := pool.Slice[match](len(src) / longestStart)[:0]
	defer pool.PutSlice(&matches)
	// common falls to what all neighbours of equal length share, since a byte more by chance costs more than it saves.
	common := longestStart
	previous := first
	for at := first; at+longestStart <= len(src) && len(matches) < cap(matches); {
		size := lengthPrefix + int(binary.LittleEndian.Uint32(src[at:]))
		shared := min(common, size, sharedStart(src[at:], src[previous:]))
		if shared >= lengthPrefix && previous < at && at-previous <= zstdMaxBlock {
			common = shared
			matches = append(matches, match{at: int32(at), length: int32(common), offset: int32(at - previous)})
		}
		previous = at
		at += size
	}
	return appendFrame(dst, src, matches)
}

// longestStart is the most that is matched of a value. Pages with a longer common prefix count as having repeats.
const longestStart = 16

// sharedStart counts the equal bytes at the start of a and b, up to longestStart.
func sharedStart(a, b []byte) int {
	if differing := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b); differing != 0 {
		return bits.TrailingZeros64(differing) / 8
	}
	return 8 + bits.TrailingZeros64(binary.LittleEndian.Uint64(a[8:])^binary.LittleEndian.Uint64(b[8:]))/8
}
