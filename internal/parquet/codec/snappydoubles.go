package codec

import (
	"encoding/binary"

	"github.com/golang/snappy"
	"github.com/parquet-go/bitpack/unsafecast"
)

// A double with few decimal places, such as a price, ends in one of a few hundred patterns of bits. In a page, these
// four bytes follow the sign and exponent of the double before, which hardly vary. All that Snappy's general encoders
// find there is copies of those five bytes. Looking for nothing else is several times quicker.

const (
	// spelledBytes are the bytes of each double that are written as a literal, and patternBytes the others.
	spelledBytes = 3
	patternBytes = numberSize - spelledBytes
	// doubleSampleBytes is enough for the patterns to repeat.
	doubleSampleBytes = 16 << 10
	doubleTolerance   = 1.02
	// maxPatternRatio is what a sample takes if nearly all of it has patterns.
	maxPatternRatio = 7.0 / 8
)

// encodeSnappyDoubles writes a block of src, which ends with 8-byte numbers, into dst.
// It returns nil if the general encoder would do better.
func encodeSnappyDoubles(dst, src []byte) []byte {
	if len(src) < 4*doubleSampleBytes {
		return nil
	}
	sample := middleNumbers(src, doubleSampleBytes)
	ratio := float64(len(encodePatterns(dst, sample))) / doubleSampleBytes
	if ratio > maxPatternRatio {
		return nil
	}
	limit := doubleTolerance * float64(len(snappy.Encode(dst, sample))) / doubleSampleBytes
	if ratio > limit {
		return nil
	}
	block := encodePatterns(dst, src)
	if float64(len(block)) > limit*float64(len(src)) {
		return nil
	}
	return block
}

// encodePatterns cuts src into words that start in the middle of each double, and so end with its successor's pattern.
func encodePatterns(dst, src []byte) []byte {
	const (
		hashBits = 12
		// maxBack is how many words a copy can reach back.
		maxBack = 1<<16/numberSize - 1
		half    = numberSize / 2
	)
	front := len(src)%numberSize + half
	words := unsafecast.Slice[uint64](src[front:])
	at := len(appendSnappyLiteral(binary.AppendUvarint(dst[:0], uint64(len(src))), src[:front]))
	dst = dst[:cap(dst)]
	// lastSeen holds positions modulo 65,536.
	var lastSeen [1 << hashBits]uint16
	for i, word := range words {
		seen := &lastSeen[word>>(8*spelledBytes)*goldenRatio>>(64-hashBits)]
		back := int(uint16(i)-*seen) & maxBack
		*seen = uint16(i)
		out := (*[2 * numberSize]byte)(dst[at : at+2*numberSize])
		if back == 0 || (word^words[i-back])>>(8*spelledBytes) != 0 {
			out[0] = (numberSize - 1) << 2
			binary.LittleEndian.PutUint64(out[1:], word)
			at += 1 + numberSize
			continue
		}
		// Which kind of copy reaches is up to chance, so it is chosen without a branch.
		tag := uint32(back*numberSize<<8 | (patternBytes-1)<<2 | snappyFar)
		nearTag := uint32(snappyNearCopy(back*numberSize, patternBytes))
		if back*numberSize <= snappyMaxNearOffset {
			tag = nearTag
		}
		binary.LittleEndian.PutUint32(out[:], uint32(word)<<8|(spelledBytes-1)<<2)
		binary.LittleEndian.PutUint32(out[1+spelledBytes:], tag)
		// The number of a copy's kind is also the size of its offset.
		at += 1 + spelledBytes + 1 + int(tag&3)
	}
	return appendSnappyLiteral(dst[:at], src[len(src)-half:])
}
