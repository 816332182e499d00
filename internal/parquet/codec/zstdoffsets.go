package codec

import "encoding/binary"

// repeatOffsets proves that a Zstandard frame does not use the offsets that it inherits.
//
// A match may name one of the three latest offsets instead of giving its own. A frame starts with 1, 4 and 8,
// but behind other blocks it would start with theirs. So its first sequences are decoded, without their bytes,
// until it has replaced all three. All else that a block inherits, it can use only after its own frame has set it.
type repeatOffsets struct {
	// own is how many of the latest offsets the frame has set itself.
	own int
	// Unless thorough is set, a block is left once its tables prove the rest harmless. The offsets that it goes on to
	// set are then not counted, which may fail a later block. leftEarly says that this can have happened.
	thorough, leftEarly bool
	section             sequenceSection
}

func (r *repeatOffsets) allOwn() bool { return r.own >= 3 }

// follow goes through a compressed block. It reports false if that uses an inherited offset, or is not understood.
func (r *repeatOffsets) follow(block []byte) bool {
	_, ok := r.section.read(block)
	return ok && (r.section.count == 0 || r.followSequences())
}

func (r *repeatOffsets) followSequences() bool {
	in := backwardBits{data: r.section.stream, left: r.section.bits}
	count := r.section.count
	tables := &r.section.tables
	needed := r.neededOffsets()
	var states [3]fseState
	for code := range states {
		states[code] = tables[code].state(in.read(tables[code].log))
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
			r.leftEarly = r.leftEarly || count > 0
			return true
		}
		states[literalLengthCode] = tables[literalLengthCode].next(states[literalLengthCode], &in)
		states[matchLengthCode] = tables[matchLengthCode].next(states[matchLengthCode], &in)
		states[offsetCode] = tables[offsetCode].next(states[offsetCode], &in)
	}
}

// neededOffsets returns how many of the latest offsets the block's tables let a sequence name.
// Once the frame has set that many, the rest of the block need not be decoded.
func (r *repeatOffsets) neededOffsets() int {
	offsets := &r.section.tables[offsetCode]
	switch {
	case r.thorough || offsets.has(1):
		return 3
	case offsets.has(0) && r.section.tables[literalLengthCode].has(0):
		return 2
	}
	return 1
}

// use takes the offset value of a sequence, and reports whether it means the same behind any other blocks.
func (r *repeatOffsets) use(value int, hasLiterals bool) bool {
	if value > repeatValues {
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
