package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
)

// Most numbers share their high bytes with the number before. Saying so with the same offset each time costs next
// to no bits, so it is often smaller than what a search finds, and five times as quick.

const (
	// zstdSampleBytes is how much of a page's middle is also given to the general encoder.
	zstdSampleBytes = 8 << 10
	// zstdNumberTolerance is how much larger than on that sample our page may be.
	zstdNumberTolerance = 1.03
	// Repeats within runBytes are taken for a run of one number.
	runBytes = 240
	// firstNumberBytes keeps the block that sets the offset small. The sequences of the others may all be the same.
	firstNumberBytes = 256
)

type number interface{ uint32 | uint64 }

func widthOf[T number]() int { return int(unsafe.Sizeof(T(0))) }

// appendZstdNumbers appends a frame of src, which ends with numbers. dst may move within the pool.
// It reports false, and appends nothing, if the general encoder would do better.
func appendZstdNumbers[T number](dst, src []byte, habit *Habit) ([]byte, bool) {
	// A trial must be a small part of the work.
	if len(src) < zstdSampleBytes || habit == nil && len(src) < 4*zstdSampleBytes {
		return dst, false
	}
	if habit == nil {
		habit = new(Habit)
	}
	limit, trialDue := habit.numbers.next()
	if trialDue {
		limit = tryNumbers[T](src)
		habit.numbers.learn(limit)
	}
	if limit == 0 || hasRepeats(src, runBytes) {
		return dst, false
	}
	start := len(dst)
	dst = appendNumberFrame[T](growFor(dst, src), src)
	if exceeds(len(dst)-start, limit, len(src)) {
		habit.numbers.doubt()
		return dst[:start], false
	}
	return dst, true
}

// tryNumbers compresses the middle of src both ways. It returns the ratio that pages must keep, or 0 if ours does not.
func tryNumbers[T number](src []byte) (limit float64) {
	width := widthOf[T]()
	end := len(src) - (len(src)-zstdSampleBytes)/2/width*width
	sample := src[end-zstdSampleBytes : end]
	if width-usualLowBytes(unsafecast.Slice[T](sample)) < zstdShortestMatch {
		return 0
	}
	frame := zstdEncoderAt(0).EncodeAll(sample, growFor(nil, sample))
	limit = zstdNumberTolerance * float64(len(frame)) / zstdSampleBytes
	frame = appendNumberFrame[T](frame[:0], sample)
	defer pool.Put(frame)
	if exceeds(len(frame), limit, zstdSampleBytes) {
		return 0
	}
	return limit
}

// exceeds allows a frame of numbers some bytes for its small first blocks.
func exceeds(size int, limit float64, rawSize int) bool {
	return float64(size) > limit*float64(rawSize)+48
}

// usualLowBytes returns in how many low bytes, at least, three in four of the changes from number to number are.
func usualLowBytes[T number](numbers []T) int {
	const samples = 64
	var counts [9]int
	for sample := range samples {
		i := 1 + sample*(len(numbers)-1)/samples
		counts[differingBytes(numbers[i], numbers[i-1])]++
	}
	low := 1
	for fewer := counts[1]; 4*fewer < samples-counts[0]; fewer += counts[low] {
		low++
	}
	return low
}

func differingBytes[T number](a, b T) int { return (bits.Len64(uint64(a^b)) + 7) / 8 }

// appendNumberFrame writes each number's low bytes as literals, and matches the others with the number before.
func appendNumberFrame[T number](dst, src []byte) []byte {
	w := frameWriters.Get().(*frameWriter)
	defer frameWriters.Put(w)
	width := widthOf[T]()
	start := min(len(src), len(src)%width+width)
	dst = appendZstdRawBlocks(AppendJoinedHeader(format.Zstd, dst, len(src)), src[:start])
	offsetIsSet := false
	for size := firstNumberBytes; start < len(src); size = zstdMaxBlock {
		end := min(len(src), start+size)
		literals := splitNumbers(w, unsafecast.Slice[T](src[start-width:end]))
		setsOffset := !offsetIsSet && len(w.sequences) > 0
		if setsOffset {
			w.setFirstOffset(int32(width))
		}
		var compressed bool
		dst, compressed = w.appendBlock(dst, src[start:end], literals)
		offsetIsSet = offsetIsSet || setsOffset && compressed
		start = end
	}
	return AppendJoinedEnd(format.Zstd, dst)
}

// splitNumbers returns the literals of all numbers but the first, and sets sequences that use the latest offset.
// A number that differs in fewer bytes than usual gets the usual sequence, since another would cost more than a byte.
func splitNumbers[T number](w *frameWriter, numbers []T) []byte {
	width := widthOf[T]()
	low := min(usualLowBytes(numbers), width-zstdShortestMatch)
	beyondLow := T(1) << (8 * low)
	var usual codedSequence
	usual.setLengths(int32(low), int32(width-low))
	sequences := slices.Grow(w.sequences[:0], len(numbers))[:len(numbers)]
	w.counts = [3]symbolCounts{}
	var count, unusual, size, unmatched int
	for i := 1; i < len(numbers); i++ {
		value := numbers[i]
		before := numbers[i-1]
		binary.LittleEndian.PutUint64(w.literals[uint(size)%zstdMaxBlock:], uint64(value))
		run := width
		for i+1 < len(numbers) && numbers[i+1] == value {
			run += width
			i++
		}
		if value^before < beyondLow && run == width && unmatched == 0 {
			sequences[count] = usual
			count++
			size += low
			continue
		}
		literals := max(low, differingBytes(value, before))
		if run-literals < zstdShortestMatch {
			unmatched += width
			size += width
			continue
		}
		s := &sequences[count]
		*s = codedSequence{}
		s.setLengths(int32(unmatched+literals), int32(run-literals))
		w.countLengths(s, 1)
		count++
		unusual++
		size += literals
		unmatched = 0
	}
	w.countLengths(&usual, int32(count-unusual))
	w.counts[offsetCode][0] = int32(count)
	w.sequences = sequences[:count]
	return w.literals[:size]
}

// setFirstOffset makes the first sequence give an offset, in place of using the latest.
func (w *frameWriter) setFirstOffset(offset int32) {
	symbol, extra := splitOffsetValue(offset + repeatValues)
	s := &w.sequences[0]
	s.symbols[offsetCode] = symbol
	s.extra |= extra << s.extraBits
	s.extraBits += symbol
	w.counts[offsetCode][0]--
	w.counts[offsetCode][symbol]++
}
