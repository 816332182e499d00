package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Hashes, UUIDs and random keys share with earlier values only how they start: their length, any common prefix, and
// a character or two by chance. Looking for just that is many times quicker than a search at every byte.

const (
	lengthPrefix = 4
	// glanceBytes is enough to show that the general encoder does far better, as it does on words.
	glanceBytes = 4 << 10
	// Our output may be this much larger than the general encoder's is on a glance at either end, and on a sample.
	glanceTolerance = 1.04
	sampleTolerance = 1.015
	// If a sample compresses this much better than a glance, values repeat, and the whole page would do better still.
	maxChanceGain = 0.1
)

// encodeSnappyByteArrays writes a block of src into dst. It returns nil if the general encoder would do better.
func encodeSnappyByteArrays(dst, src []byte, first int) []byte {
	values := src[first:]
	if len(values) < minSampledPageBytes {
		return nil
	}
	generalRatio := func(sample []byte) float64 {
		return float64(len(s2.EncodeSnappy(dst, sample))) / float64(len(sample))
	}
	head := values[:glanceBytes]
	headRatio := generalRatio(head)
	if float64(len(encodeStarts(dst, head, 0))) > glanceTolerance*headRatio*glanceBytes {
		return nil
	}
	sampleRatio := generalRatio(values[len(values)/2:][:sampleBytes])
	if sampleRatio < (1-maxChanceGain)*headRatio {
		return nil
	}
	tailRatio := generalRatio(values[len(values)-glanceBytes:])
	limit := min(sampleTolerance*sampleRatio, glanceTolerance*min(headRatio, tailRatio))
	block := encodeStarts(dst, src, first)
	if float64(len(block)-first) > limit*float64(len(values)) {
		return nil
	}
	return block
}

const (
	// shortValue is the size up to which the rest of a value is moved as one block of this size, without a call.
	shortValue = 48
	// startsAtOnce is how many values go through each step together. Short loops keep their state in registers.
	startsAtOnce  = 128
	startHashBits = 12
)

// valueStart is where a value is, and how many of its first 8 bytes are also found at an offset before it.
type valueStart struct{ at, size, offset, shared uint32 }

// encodeStarts writes each value as a copy of how an earlier one starts, and a literal of its rest.
// The block is right whatever src holds. dst has room as growFor leaves it.
func encodeStarts(dst, src []byte, first int) []byte {
	at := min(len(src), first+lengthPrefix+int(binary.LittleEndian.Uint32(src[first:])))
	dst = appendSnappyLiteral(binary.AppendUvarint(dst[:0], uint64(len(src))), src[:at])
	var seen seenStarts
	var buffer [startsAtOnce]valueStart
	// Tiny values grow by more than there is room for, so the loop ends if the block is well over its raw size.
	for len(dst) < at+len(src)/16 {
		starts := findValues(buffer[:], src, at)
		if len(starts) == 0 {
			break
		}
		last := starts[len(starts)-1]
		at = int(last.at + last.size)
		seen.match(starts, src)
		for len(starts) > 0 {
			dst, starts = appendShortValues(dst, src, starts)
			if len(starts) > 0 {
				dst = appendValue(dst, src, int(starts[0].at), int(starts[0].size), int(starts[0].offset))
				starts = starts[1:]
			}
		}
	}
	if at < len(src) {
		dst = appendSnappyLiteral(dst, src[at:])
	}
	return dst
}

// findValues fills starts with the values from at on, except those that end within shortValue bytes of the end.
func findValues(starts []valueStart, src []byte, at int) []valueStart {
	for i := range starts {
		if at+shortValue > len(src) {
			return starts[:i]
		}
		size := lengthPrefix + int(binary.LittleEndian.Uint32(src[at:at+4]))
		if at+size+shortValue > len(src) {
			return starts[:i]
		}
		starts[i].at = uint32(at)
		starts[i].size = uint32(size)
		at += size
	}
	return starts
}

// seenStarts has where the last value is with each length and first byte, and with each length and first three.
type seenStarts struct{ byOne, byThree [1 << startHashBits]uint32 }

// match sets the offset of each value, and what it shares there.
func (s *seenStarts) match(starts []valueStart, src []byte) {
	src = slices.Clip(src)
	headAt := func(at uint32) uint64 { return binary.LittleEndian.Uint64(src[at : int(at)+8]) }
	for i := range starts {
		at := starts[i].at
		head := headAt(at)
		one := &s.byOne[head<<24*goldenRatio>>(64-startHashBits)]
		three := &s.byThree[head<<8*goldenRatio>>(64-startHashBits)]
		near := *one
		far := *three
		*one = at
		*three = at
		// Which of the two is better is up to chance, so this must compile without a branch.
		offset := at - near
		differing := head ^ headAt(near)
		farDiffering := head ^ headAt(far)
		if farDiffering<<8|uint64(at-far)>>16 == 0 {
			offset = at - far
			differing = farDiffering
		}
		starts[i].offset = offset
		starts[i].shared = uint32(bits.TrailingZeros64(differing) / 8)
	}
}

// appendShortValues writes values up to the first that is not a short copy and a short literal, and returns the rest.
func appendShortValues(dst, src []byte, starts []valueStart) ([]byte, []valueStart) {
	end := len(dst)
	dst = dst[:cap(dst)]
	for i := range starts {
		v := &starts[i]
		shortCopy := v.shared >= snappyShortestCopy && v.shared < 8 && v.offset <= math.MaxUint16
		if !shortCopy || v.size < 8 || v.size > shortValue {
			return dst[:end], starts[i:]
		}
		spelled := v.size - v.shared
		tags := uint32(snappyNearCopy(int(v.offset), int(v.shared))) | (spelled-1)<<18
		farTags := (v.shared-1)<<2 | snappyFar | v.offset<<8 | (spelled-1)<<26
		tagBytes := 3
		if v.offset > snappyMaxNearOffset {
			tags = farTags
			tagBytes = 4
		}
		out := dst[end : end+4+shortValue]
		binary.LittleEndian.PutUint32(out, tags)
		to := (*[shortValue]byte)(out[tagBytes:])
		rest := int(v.at + v.shared)
		from := (*[shortValue]byte)(src[rest : rest+shortValue])
		*(*[16]byte)(to[:]) = [16]byte(from[:])
		*(*[16]byte)(to[16:]) = [16]byte(from[16:])
		*(*[16]byte)(to[32:]) = [16]byte(from[32:])
		end += tagBytes + int(spelled)
	}
	return dst[:end], nil
}

// appendValue writes any value of src, with a copy of what it shares with the bytes at an offset before it.
func appendValue(dst, src []byte, at, size, offset int) []byte {
	shared := 0
	for offset <= math.MaxUint16 && shared < size {
		differing := binary.LittleEndian.Uint64(src[at+shared:]) ^ binary.LittleEndian.Uint64(src[at-offset+shared:])
		shared = min(size, shared+bits.TrailingZeros64(differing)/8)
		if differing != 0 {
			break
		}
	}
	for shared >= snappyShortestCopy {
		length := min(shared, snappyLongestCopy)
		dst = appendSnappyCopy(dst, offset, length)
		shared -= length
		at += length
		size -= length
	}
	if size == 0 {
		return dst
	}
	return appendSnappyLiteral(dst, src[at:at+size])
}
