package writer

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
)

// This file writes Parquet's hybrid of run-length encoding and bit-packing. The library's encoder finds only runs
// that start at a multiple of eight, which makes a column of short runs several times larger than other writers do.

const (
	// groupSize is how many values are bit-packed together, and the shortest run that is worth its header.
	groupSize = 8
	// shortRun is the shortest run that DuckDB writes. Such runs suit only wide ids that the codec cannot compress.
	shortRun = 4
	// maxPackedValues takes a one-byte header, and is a multiple of 32. DuckDB unpacks longer runs at half the speed.
	maxPackedValues = 60 * groupSize
)

// appendIDRuns appends dictionary ids of the given bit width. dst may move within the pool.
func appendIDRuns(dst []byte, ids []int32, width int, shortRuns bool) []byte {
	pack := func(dst []byte, ids []int32) { bitpack.Pack(dst, ids, uint(width)) }
	return appendRuns(dst, ids, width, shortRuns, pack)
}

// appendLevelRuns appends levels or booleans of the given bit width, behind their length in bytes.
func appendLevelRuns(dst []byte, levels []uint8, width int) []byte {
	start := len(dst) + 4
	dst = pool.Grow(dst, 4)[:start]
	pack := func(dst []byte, levels []uint8) { packBytes(dst, levels, uint(width)) }
	dst = appendRuns(dst, levels, width, false, pack)
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// appendRuns calls pack only for whole groups, and leaves it padding to write into.
func appendRuns[T uint8 | int32](dst []byte, values []T, width int, shortRuns bool, pack func([]byte, []T)) []byte {
	// At worst, each group is packed behind its own header, or is two short runs.
	dst = pool.Grow(dst, (len(values)/groupSize+2)*(width+4))
	for len(values) > 0 {
		next := values[:min(len(values), maxPackedValues)]
		var packed int
		if shortRuns {
			packed = groupSize * groupsBeforeShortRun(next)
		} else {
			packed = groupSize * groupsBeforeRun(next)
		}
		if packed == 0 {
			n := runLength(values)
			dst = appendRepeat(dst, uint32(values[0]), n, width)
			values = values[n:]
			continue
		}
		dst = append(dst, byte(packed/groupSize<<1|1))
		start := len(dst)
		dst = dst[:start+packed/groupSize*width]
		if packed <= len(values) {
			pack(dst[start:], values[:packed])
			values = values[packed:]
			continue
		}
		padded := make([]T, packed)
		copy(padded, values)
		pack(dst[start:], padded)
		break
	}
	return dst
}

// groupsBeforeRun counts the groups, the last of which may be short, before one that repeats a single value.
func groupsBeforeRun[T uint8 | int32](values []T) int {
	words := unsafecast.Slice[uint64](values)
	if unsafe.Sizeof(T(0)) == 1 {
		for group, word := range words {
			if word == bits.RotateLeft64(word, 8) {
				return group
			}
		}
	} else {
		for group := 0; len(words) >= 4; group++ {
			// One branch for all eight, since branches on random values are mispredicted.
			swapped := bits.RotateLeft64(words[0], 32)
			if (words[0]^swapped)|(words[1]^swapped)|(words[2]^swapped)|(words[3]^swapped) == 0 {
				return group
			}
			words = words[4:]
		}
	}
	return (len(values) + groupSize - 1) / groupSize
}

// groupsBeforeShortRun counts the groups before one that begins with a short run.
func groupsBeforeShortRun[T uint8 | int32](values []T) (groups int) {
	for group := range slices.Chunk(values, groupSize) {
		if len(group) >= shortRun && slices.Equal(group[:shortRun-1], group[1:shortRun]) {
			break
		}
		groups++
	}
	return groups
}

// runLength is for values that begin with a run.
func runLength[T uint8 | int32](values []T) int {
	n := shortRun
	for n < len(values) && values[n] == values[0] {
		n++
	}
	return n
}

// appendRepeat appends a run of one value.
func appendRepeat(dst []byte, value uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	for shift := 0; shift < width; shift += 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst
}

// packBytes joins neighbouring values three times, so that eight become one number. It writes up to 7 bytes past dst.
func packBytes(dst []byte, values []uint8, width uint) {
	dst = dst[:cap(dst)]
	if width == 1 {
		// The multiplication gathers the eight bits in the top byte.
		for i, group := range unsafecast.Slice[uint64](values) {
			dst[i] = byte(group * 0x0102040810204080 >> 56)
		}
		return
	}
	for ; len(values) >= groupSize; values = values[groupSize:] {
		group := binary.LittleEndian.Uint64(values)
		group = group&0x00ff00ff00ff00ff | group>>8&0x00ff00ff00ff00ff<<(width&63)
		group = group&0x0000ffff0000ffff | group>>16&0x0000ffff0000ffff<<(2*width&63)
		group = group&0x00000000ffffffff | group>>32<<(4*width&63)
		binary.LittleEndian.PutUint64(dst, group)
		dst = dst[width:]
	}
}
