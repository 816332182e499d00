package codec

import (
	"encoding/binary"
	"math/bits"
)

// repeatOffsets proves that a Zstandard frame does not use the offsets that it inherits.
//
// A match may name one of the three latest offsets instead of giving its own. A frame starts with 1, 4 and 8,
// but behind other blocks it would start with theirs. So its first sequences are decoded, without their bytes,
// until it has replaced all three. All else that a block inherits, it can use only after its own frame has set it.
// The layouts are those of RFC 8878, section 3.1.1.3.
type repeatOffsets struct {
	// own is how many of the latest offsets the frame has set itself.
	own int
	// tables are those of the last block, which the next may use again.
	tables [3]fseTable
}

// A sequence has three codes, whose tables come in this order.
const (
	literalLengthCode = iota
	offsetCode
	matchLengthCode
)

// The extra bits that follow each code of a length.
var (
	literalLengthBits = [36]uint8{16: 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	matchLengthBits   = [53]uint8{32: 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
)

func (r *repeatOffsets) allOwn() bool { return r.own >= 3 }

// follow goes through a compressed block. It reports false if that uses an inherited offset, or is not understood.
func (r *repeatOffsets) follow(block []byte) bool {
	section, ok := skipLiterals(block)
	if !ok {
		return false
	}
	count, section, ok := cutSequenceCount(section)
	if !ok || count == 0 {
		return ok
	}
	if len(section) == 0 {
		return false
	}
	modes := section[0]
	section = section[1:]
	for code := range r.tables {
		section, ok = r.tables[code].read(section, modes>>(6-2*code)&3, &fseKinds[code])
		if !ok {
			return false
		}
	}
	return r.followSequences(section, count)
}

func (r *repeatOffsets) followSequences(stream []byte, count int) bool {
	if len(stream) == 0 || stream[len(stream)-1] == 0 {
		return false
	}
	in := backwardBits{data: stream, left: 8*(len(stream)-1) + bits.Len8(stream[len(stream)-1]) - 1}
	needed := r.neededOffsets()
	var states [3]fseState
	for code := range states {
		states[code] = r.tables[code].state(in.read(r.tables[code].log))
	}
	for {
		offsetBits := states[offsetCode].symbol
		offset := 1 << offsetBits
		if offsetBits == 1 {
			offset += in.read(offsetBits)
		} else {
			in.left -= int(offsetBits) // Any other code is the latest offset or a new one, whatever its bits.
		}
		in.left -= int(matchLengthBits[states[matchLengthCode].symbol])
		in.left -= int(literalLengthBits[states[literalLengthCode].symbol])
		if in.left < 0 || !r.use(offset, states[literalLengthCode].symbol > 0) {
			return false
		}
		count--
		if count == 0 || r.own >= needed {
			return true
		}
		states[literalLengthCode] = r.tables[literalLengthCode].next(states[literalLengthCode], &in)
		states[matchLengthCode] = r.tables[matchLengthCode].next(states[matchLengthCode], &in)
		states[offsetCode] = r.tables[offsetCode].next(states[offsetCode], &in)
	}
}

// neededOffsets returns how many of the latest offsets the block's tables let a sequence name.
// Once the frame has set that many, the rest of the block need not be decoded.
func (r *repeatOffsets) neededOffsets() int {
	offsets := &r.tables[offsetCode]
	switch {
	case offsets.has(1):
		return 3
	case offsets.has(0) && r.tables[literalLengthCode].has(0):
		return 2
	}
	return 1
}

// use takes the offset value of a sequence, and reports whether it means the same behind any other blocks.
func (r *repeatOffsets) use(value int, hasLiterals bool) bool {
	if value > 3 {
		r.own++
		return true
	}
	latest := value - 1
	if !hasLiterals {
		latest++
	}
	if latest < 3 {
		return latest < r.own // It only moves to the front.
	}
	// This is a new offset, one less than the latest.
	r.own++
	return r.own > 1
}

// skipLiterals returns what follows the literals of a compressed block.
func skipLiterals(block []byte) (rest []byte, ok bool) {
	const raw, repeatedByte = 0, 1
	var padded [8]byte
	copy(padded[:], block)
	header := binary.LittleEndian.Uint64(padded[:])
	kind := header & 3
	sizeFormat := header >> 2 & 3
	var headerSize, size uint64
	if kind == raw || kind == repeatedByte {
		headerSize = [...]uint64{1, 2, 1, 3}[sizeFormat]
		size = header & (1<<(8*headerSize) - 1) >> [...]uint64{3, 4, 3, 4}[sizeFormat]
	} else {
		headerSize = [...]uint64{3, 3, 4, 5}[sizeFormat]
		sizeBits := 4*headerSize - 2
		size = header >> (4 + sizeBits) & (1<<sizeBits - 1)
	}
	if kind == repeatedByte {
		size = 1
	}
	if headerSize+size > uint64(len(block)) {
		return nil, false
	}
	return block[headerSize+size:], true
}

func cutSequenceCount(section []byte) (count int, rest []byte, ok bool) {
	switch {
	case len(section) >= 1 && section[0] < 128:
		return int(section[0]), section[1:], true
	case len(section) >= 2 && section[0] < 255:
		return int(section[0]-128)<<8 + int(section[1]), section[2:], true
	case len(section) >= 3:
		return int(binary.LittleEndian.Uint16(section[1:])) + 0x7f00, section[3:], true
	}
	return 0, nil, false
}

// backwardBits reads a stream from its end. Past its start, it gives zeros and left is negative.
type backwardBits struct {
	data []byte
	left int
}

func (b *backwardBits) read(count uint8) int {
	b.left -= int(count)
	if b.left < 0 {
		return 0
	}
	return bitsAt(b.data, b.left, count)
}

// bitsAt returns up to 32 bits from a position, with zeros for those past the end.
func bitsAt(data []byte, position int, count uint8) int {
	rest := data[min(position>>3, len(data)):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return int(binary.LittleEndian.Uint64(rest) >> (position & 7) & (1<<(count&63) - 1))
}
