package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A compressed Zstandard block is literals and then sequences, as RFC 8878 lays it out in section 3.1.1.3.
// Each sequence is a number of literals and a match. This file reads them.

// match says that the length raw bytes from at on are the same as those offset bytes earlier.
type match struct{ at, length, offset int32 }

// A sequence has three codes, whose tables come in this order.
const (
	literalLengthCode = iota
	offsetCode
	matchLengthCode
)

const (
	zstdShortestMatch = 3
	// An offset value up to repeatValues names one of the latest offsets. Any other is an offset plus repeatValues.
	repeatValues = 3
)

// sequenceSection is the second part of a compressed block.
type sequenceSection struct {
	count int
	// tables may be those of an earlier block.
	tables [3]fseTable
	// stream is read backwards, and has so many bits.
	stream []byte
	bits   int
}

// read takes the next compressed block of a frame, and returns how many literals that has.
func (s *sequenceSection) read(block []byte) (literals int, ok bool) {
	literals, section, ok := skipLiterals(block)
	if !ok {
		return 0, false
	}
	s.count, section, ok = cutSequenceCount(section)
	if !ok || s.count == 0 {
		return literals, ok
	}
	if len(section) == 0 {
		return 0, false
	}
	modes := section[0]
	section = section[1:]
	for code := range s.tables {
		section, ok = s.tables[code].read(section, modes>>(6-2*code)&3, &fseKinds[code])
		if !ok {
			return 0, false
		}
	}
	if len(section) == 0 || section[len(section)-1] == 0 {
		return 0, false
	}
	s.stream = section
	s.bits = 8*(len(section)-1) + bits.Len8(section[len(section)-1]) - 1
	return literals, true
}

// The kinds of literals.
const (
	rawLiterals = iota
	repeatedLiteral
	codedLiterals
)

// skipLiterals returns the number of literals in a compressed block, and what follows them.
func skipLiterals(block []byte) (count int, rest []byte, ok bool) {
	var padded [8]byte
	copy(padded[:], block)
	header := binary.LittleEndian.Uint64(padded[:])
	kind := header & 3
	sizeFormat := header >> 2 & 3
	var headerSize, size uint64
	if kind == rawLiterals || kind == repeatedLiteral {
		headerSize = [...]uint64{1, 2, 1, 3}[sizeFormat]
		size = header & (1<<(8*headerSize) - 1) >> [...]uint64{3, 4, 3, 4}[sizeFormat]
		count = int(size)
	} else {
		headerSize = [...]uint64{3, 3, 4, 5}[sizeFormat]
		sizeBits := 4*headerSize - 2
		count = int(header >> 4 & (1<<sizeBits - 1))
		size = header >> (4 + sizeBits) & (1<<sizeBits - 1)
	}
	if kind == repeatedLiteral {
		size = 1
	}
	if headerSize+size > uint64(len(block)) {
		return 0, nil, false
	}
	return count, block[headerSize+size:], true
}

// longSequenceCount is the least count that takes three bytes.
const longSequenceCount = 0x7f00

func cutSequenceCount(section []byte) (count int, rest []byte, ok bool) {
	switch {
	case len(section) >= 1 && section[0] < 128:
		return int(section[0]), section[1:], true
	case len(section) >= 2 && section[0] < 255:
		return int(section[0]-128)<<8 + int(section[1]), section[2:], true
	case len(section) >= 3:
		return int(binary.LittleEndian.Uint16(section[1:])) + longSequenceCount, section[3:], true
	}
	return 0, nil, false
}

// matchReader reads the matches of a frame that the library has decompressed without error.
type matchReader struct {
	matches []match
	// rawSize is that of the blocks so far.
	rawSize int32
	latest  [repeatValues]int32
	// zeroOffset says that a match named one less than an offset of 1.
	zeroOffset bool

	section sequenceSection
	states  [3][maxStates]fseEntry
	// stream is a copy of the section's, between two margins.
	stream []byte
}

// streamMargin lets whole words be read at both ends of the stream.
const streamMargin = 8

// read reports false if frame is not one ordinary frame.
func (r *matchReader) read(frame []byte) bool {
	r.matches = r.matches[:0]
	r.rawSize = 0
	r.zeroOffset = false
	r.latest = [...]int32{1, 4, 8}
	_, _, ok := splitZstdFrame(frame, r.readBlock)
	return ok
}

func (r *matchReader) readBlock(block zstdBlock) bool {
	if block.compressed == nil {
		r.rawSize += int32(block.storedSize)
		return true
	}
	literals, ok := r.section.read(block.compressed)
	if !ok {
		return false
	}
	end := r.rawSize + int32(literals)
	if count := r.section.count; count > 0 {
		first := len(r.matches)
		r.matches = slices.Grow(r.matches, count)[:first+count]
		if !r.decode(r.matches[first:]) {
			return false
		}
		end += r.resolve(r.matches[first:])
	}
	r.rawSize = end
	return true
}

// decode gives each match its number of literals in place of at, and its offset value in place of offset.
func (r *matchReader) decode(matches []match) bool {
	size := streamMargin + len(r.section.stream) + streamMargin
	r.stream = slices.Grow(r.stream[:0], size)[:size]
	copy(r.stream[streamMargin:], r.section.stream)
	left := uint(8*streamMargin + r.section.bits)
	var first [3]uint64
	for code := range first {
		table := &r.section.tables[code]
		table.expand(&r.states[code], &fseKinds[code])
		left -= uint(table.log)
		first[code] = r.wordAt(left) & (1<<table.log - 1)
	}
	literalState := first[literalLengthCode]
	offsetState := first[offsetCode]
	lengthState := first[matchLengthCode]
	var statesEnd uint
	for i := range matches {
		literals := &r.states[literalLengthCode][literalState%maxStates]
		offset := &r.states[offsetCode][offsetState%maxStates]
		length := &r.states[matchLengthCode][lengthState%maxStates]
		m := &matches[i]
		// The window has enough for an offset and the states. It is loaded early, since all else waits for the states.
		start := left - 56
		window := r.wordAt(start)
		left -= uint(offset.extraBits)
		m.offset = offset.value(window >> ((left - start) % 64))
		m.length = length.base
		m.at = literals.base
		if length.extraMask|literals.extraMask != 0 {
			left -= uint(length.extraBits)
			m.length = length.value(r.wordAt(left))
			left -= uint(literals.extraBits)
			m.at = literals.value(r.wordAt(left))
			start = left - 56
			window = r.wordAt(start)
		}
		statesEnd = left
		left -= uint(literals.stateBits + length.stateBits + offset.stateBits)
		word := window >> ((left - start) % 64)
		offsetState, word = offset.next(word)
		lengthState, word = length.next(word)
		literalState, _ = literals.next(word)
	}
	return statesEnd == 8*streamMargin // No states follow the last sequence.
}

// wordAt returns at least 57 bits of the stream, or nonsense for a position that is outside it.
func (r *matchReader) wordAt(position uint) uint64 {
	at := min(position/8, uint(len(r.stream)-8))
	return binary.LittleEndian.Uint64(r.stream[at:at+8]) >> (position % 8)
}

// resolve completes the matches that decode left, and returns their total length.
func (r *matchReader) resolve(matches []match) (total int32) {
	at := r.rawSize
	first := r.latest[0]
	second := r.latest[1]
	third := r.latest[2]
	for i := range matches {
		m := &matches[i]
		offset := m.offset - repeatValues
		// rank is the offset's place among the latest, which is beyond them if it is new.
		rank := int32(repeatValues)
		if offset <= 0 {
			rank = m.offset - 1
			if m.at == 0 {
				rank++ // Without literals, the latest offset would only prolong the last match.
			}
			offset = [...]int32{first, second, third, first - 1}[rank]
			if offset == 0 {
				r.zeroOffset = true
			}
		}
		if rank > 1 {
			third = second
		}
		if rank > 0 {
			second = first
		}
		first = offset
		m.offset = first
		m.at += at
		at = m.at + m.length
		total += m.length
	}
	r.latest = [...]int32{first, second, third}
	return total
}
