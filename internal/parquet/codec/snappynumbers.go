package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/golang/snappy"
	"github.com/parquet-go/bitpack/unsafecast"
)

// Snappy's general encoders search for matches byte by byte. In most pages of 8-byte numbers, all that they find is
// that a number shares its high bytes with a recent one. Writing just that is twice as quick.

const (
	numberSize = 8
	// goldenRatio spreads the bits of a number over the high ones of their product.
	goldenRatio = 0x9e3779b97f4a7c15
	// The encoders are compared on the middle of a page, as much as the general one takes at a time.
	// Small pages are not worth that.
	sampleBytes         = 64 << 10
	minSampledPageBytes = 3 * sampleBytes
	// numberTolerance is how much larger than the general encoder's output ours may be.
	numberTolerance = 1.04
	// maxRepeatShare is the share of numbers that may equal the one before. The general encoder is better at runs.
	maxRepeatShare = 1.0 / 32
)

// encodeSnappyNumbers writes a block of src, which ends with 8-byte numbers, into dst.
// It returns nil if the general encoder would do better.
func encodeSnappyNumbers(dst, src []byte) []byte {
	if block := encodeSnappyDoubles(dst, src); block != nil {
		return block
	}
	if len(src) < minSampledPageBytes {
		return nil
	}
	sample := middleNumbers(src, sampleBytes)
	limit := numberTolerance * float64(len(snappy.Encode(dst, sample))) / sampleBytes
	low := bestLowBytes(dst, sample[:sampleBytes/16])
	if block, _ := encodeHighBytes(dst, sample, low); float64(len(block)) > limit*sampleBytes {
		return nil
	}
	block, repeats := encodeHighBytes(dst, src, low)
	if float64(len(block)) > limit*float64(len(src)) || float64(repeats) > maxRepeatShare*float64(len(src)/numberSize) {
		return nil
	}
	return block
}

// middleNumbers returns so many bytes of whole numbers from the middle of a page.
func middleNumbers(src []byte, size int) []byte {
	return src[len(src)-len(src)/2/numberSize*numberSize:][:size]
}

// bestLowBytes returns how many low bytes give the sample its smallest block. It overwrites scratch.
func bestLowBytes(scratch, sample []byte) (best int) {
	bestSize := math.MaxInt
	for low := 1; low <= numberSize-snappyShortestCopy; low++ {
		if block, _ := encodeHighBytes(scratch, sample, low); len(block) < bestSize {
			bestSize = len(block)
			best = low
		}
	}
	return best
}

// encodeHighBytes writes each number's low bytes as a literal, and its other bytes as a copy. It looks for those in the
// last 255 numbers, or else takes what the number before offers. It also counts the numbers that equal the one before.
func encodeHighBytes(dst, src []byte, low int) (block []byte, repeats int) {
	const hashBits = 10
	front := len(src)%numberSize + numberSize
	numbers := unsafecast.Slice[uint64](src[front-numberSize:])
	at := len(appendSnappyLiteral(binary.AppendUvarint(dst[:0], uint64(len(src))), src[:front]))
	dst = dst[:cap(dst)]
	lowBits := uint(8*low) % 64
	// lastSeen holds positions modulo 256.
	var lastSeen [1 << hashBits]uint8
	for i := 1; i < len(numbers); i++ {
		number := numbers[i]
		if number == numbers[i-1] {
			repeats++
		}
		seen := &lastSeen[number>>lowBits*goldenRatio>>(64-hashBits)]
		back := int(uint8(i) - *seen)
		*seen = uint8(i)
		literal := low
		if back == 0 || back > i || (number^numbers[i-back])>>lowBits != 0 {
			back = 1
			literal = (bits.Len64(number^numbers[i-1]|1) + 7) / 8
		}
		if numberSize-literal < snappyShortestCopy {
			dst[at] = (numberSize - 1) << 2
			binary.LittleEndian.PutUint64(dst[at+1:], number)
			at += 1 + numberSize
			continue
		}
		binary.LittleEndian.PutUint64(dst[at:at+8], number<<8|uint64(literal-1)<<2)
		at += 1 + literal + 2
		binary.LittleEndian.PutUint16(dst[at-2:at], snappyNearCopy(back*numberSize, numberSize-literal))
	}
	return dst[:at], repeats
}
