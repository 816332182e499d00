package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
)

var errRuns = errors.New("a page is corrupt: its levels or indices end early or are out of range")

// run is one part of Parquet's hybrid of run-length encoding and bit-packing.
type run struct {
	count int
	// packed is nil for a run of one value.
	packed []byte
	value  uint32
}

// nextRun reads a run of at most limit values. The library's decoder takes no
// limit, so a lying run length would make it allocate gigabytes.
func nextRun(src []byte, width uint, limit int) (r run, rest []byte, err error) {
	header, n := binary.Uvarint(src)
	if n <= 0 || header >= 1<<33 {
		return r, nil, errRuns
	}
	src = src[n:]
	count := int(header >> 1)
	if header&1 == 1 {
		// Some writers leave out the padding of the last group.
		r.count = min(8*count, limit)
		if bitpack.ByteCount(uint(r.count)*width) > len(src) {
			return r, nil, errRuns
		}
		size := min(count*int(width), len(src))
		if width > 0 {
			r.packed = src[:size]
		}
		return r, src[size:], nil
	}
	size := bitpack.ByteCount(width)
	if size > len(src) {
		return r, nil, errRuns
	}
	for i, b := range src[:size] {
		r.value |= uint32(b) << (8 * i)
	}
	if uint64(r.value)>>width != 0 {
		return r, nil, errRuns
	}
	r.count = min(count, limit)
	return r, src[size:], nil
}

func unpack(dst []int32, packed []byte, width uint) {
	if cap(packed)-len(packed) < bitpack.PaddingInt32 {
		packed = append(make([]byte, 0, len(packed)+bitpack.PaddingInt32), packed...)
	}
	bitpack.Unpack(dst, packed, width)
}

// decodeIndices returns n indices, each checked to be below limit.
func decodeIndices(dst []int32, src []byte, n, limit int) ([]int32, error) {
	if len(src) == 0 || src[0] > 32 {
		return dst, errRuns
	}
	width := uint(src[0])
	dst = dst[:0]
	src = src[1:]
	for len(dst) < n {
		r, rest, err := nextRun(src, width, n-len(dst))
		if err != nil {
			return dst, err
		}
		src = rest
		if r.packed == nil {
			column.Fill(column.Extend(&dst, r.count), int32(r.value))
		} else {
			unpack(column.Extend(&dst, r.count), r.packed, width)
		}
	}
	if 1<<width > limit && anyAtLeast(dst, uint32(limit)) {
		return dst, errRuns
	}
	return dst, nil
}

// anyAtLeast takes two values in each word. A value is too large if it has its top bit set, or gets it from the headroom.
func anyAtLeast(values []int32, limit uint32) bool {
	const topBits = 1<<63 | 1<<31
	headroom := uint64(1<<31-limit) * (1<<32 | 1)
	pairs := unsafecast.Slice[uint64](values)
	var seen, raised uint64
	for ; len(pairs) >= 4; pairs = pairs[4:] {
		seen |= pairs[0] | pairs[1] | pairs[2] | pairs[3]
		raised |= (pairs[0] + headroom) | (pairs[1] + headroom) | (pairs[2] + headroom) | (pairs[3] + headroom)
	}
	tooLarge := func(value int32) bool { return uint32(value) >= limit }
	return (seen|raised)&topBits != 0 || slices.ContainsFunc(values[len(values)&^7:], tooLarge)
}

// decodeLevels returns n values of up to 8 bits.
func decodeLevels(dst []uint8, src []byte, n int, width uint) ([]uint8, error) {
	dst = dst[:0]
	for len(dst) < n {
		r, rest, err := nextRun(src, width, n-len(dst))
		if err != nil {
			return dst, err
		}
		src = rest
		if r.packed == nil {
			column.Fill(column.Extend(&dst, r.count), uint8(r.value))
		} else {
			dst = appendUnpacked(dst, r.packed, r.count, width)
		}
	}
	return dst, nil
}

// bitsOfByte has each byte's bits, the lowest first.
var bitsOfByte = func() (table [256][8]uint8) {
	for b := range table {
		for bit := range table[b] {
			table[b][bit] = uint8(b >> bit & 1)
		}
	}
	return table
}()

// appendUnpacked appends n bit-packed values as a byte each. It takes eight values in one word, and
// moves them apart in three steps: into two groups of four, four groups of two, and eight single values.
func appendUnpacked(dst []uint8, packed []byte, n int, width uint) []uint8 {
	end := len(dst) + n
	out := column.Extend(&dst, (n+7)&^7)
	if width == 1 {
		groups := unsafecast.Slice[[8]uint8](out)
		for i, b := range packed[:len(groups)] {
			groups[i] = bitsOfByte[b]
		}
		return dst[:end]
	}
	fourMask := uint64(1)<<(4*width) - 1
	twoMask := (uint64(1)<<(2*width) - 1) * 0x100000001
	oneMask := (uint64(1)<<width - 1) * 0x1000100010001
	for len(out) >= 8 {
		var group uint64
		if cap(packed) >= 8 {
			group = binary.LittleEndian.Uint64(packed[:8])
		} else {
			for i, b := range packed {
				group |= uint64(b) << (8 * i)
			}
		}
		group = group&fourMask | group>>(4*width&63)&fourMask<<32
		group = group&twoMask | group>>(2*width&63)&twoMask<<16
		group = group&oneMask | group>>(width&63)&oneMask<<8
		binary.LittleEndian.PutUint64(out, group)
		out = out[8:]
		packed = packed[min(int(width), len(packed)):]
	}
	return dst[:end]
}

// decodeBitPackedLevels reads the deprecated BIT_PACKED encoding, which starts at the high bit.
func decodeBitPackedLevels(dst []uint8, src []byte, n int, width uint) []uint8 {
	dst = column.Resize(dst, n)
	clear(dst)
	for bit := range uint(n) * width {
		dst[bit/width] = dst[bit/width]<<1 | src[bit/8]>>(7-bit%8)&1
	}
	return dst
}
