package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// codedSequence has the symbol of each code, and the extra bits of all three.
type codedSequence struct {
	extra     uint64
	extraBits uint8
	symbols   [3]uint8
}

func appendSequenceCount(dst []byte, count int) []byte {
	switch {
	case count < 128:
		return append(dst, byte(count))
	case count < longSequenceCount:
		return append(dst, byte(128+count>>8), byte(count))
	}
	return binary.LittleEndian.AppendUint16(append(dst, 255), uint16(count-longSequenceCount))
}

// codeSequences sets the sequences, and counts their symbols.
func (w *frameWriter) codeSequences(start int32, matches []match) {
	w.sequences = slices.Grow(w.sequences[:0], len(matches))[:len(matches)]
	w.counts = [3]symbolCounts{}
	for done := 0; done < len(matches); done++ {
		var usual int
		usual, start = w.codeUsualSequences(w.sequences[done:], matches[done:], start)
		done += usual
		if done == len(matches) {
			break
		}
		m := &matches[done]
		s := &w.sequences[done]
		w.setOffset(s, w.offsetValue(m.offset, m.at > start))
		s.setLengths(m.at-start, m.length)
		w.countLengths(s, 1)
		start = m.at + m.length
	}
}

// codeUsualSequences stops at a length that needs extra bits. It makes no calls, so that its state stays in registers.
func (w *frameWriter) codeUsualSequences(sequences []codedSequence, matches []match, start int32) (int, int32) {
	sequences = sequences[:len(matches)]
	for i := range matches {
		m := &matches[i]
		literals := uint32(m.at - start)
		length := uint32(m.length - zstdShortestMatch)
		if literals >= bareLiteralLengths || length >= bareMatchLengths {
			return i, start
		}
		start = m.at + m.length
		s := &sequences[i]
		s.symbols[literalLengthCode] = uint8(literals)
		s.symbols[matchLengthCode] = uint8(length)
		w.counts[literalLengthCode][literals]++
		w.counts[matchLengthCode][length]++
		w.setOffset(s, w.offsetValue(m.offset, literals > 0))
	}
	return len(matches), start
}

func (w *frameWriter) setOffset(s *codedSequence, value int32) {
	symbol, extra := splitOffsetValue(value)
	w.counts[offsetCode][symbol%maxSymbols]++
	s.symbols[offsetCode] = symbol
	s.extra = extra
	s.extraBits = symbol
}

func (w *frameWriter) countLengths(s *codedSequence, times int32) {
	w.counts[literalLengthCode][s.symbols[literalLengthCode]%maxSymbols] += times
	w.counts[matchLengthCode][s.symbols[matchLengthCode]%maxSymbols] += times
}

// splitOffsetValue returns a symbol, which is also the number of extra bits, and those.
func splitOffsetValue(value int32) (symbol uint8, extra uint64) {
	symbol = uint8(bits.Len32(uint32(value)|1) - 1)
	return symbol, uint64(value) ^ 1<<(symbol%64)
}

// setLengths must follow the setting of the offset.
func (s *codedSequence) setLengths(literals, length int32) {
	s.symbols[literalLengthCode] = uint8(literals)
	s.symbols[matchLengthCode] = uint8(length - zstdShortestMatch)
	if length >= zstdShortestMatch+bareMatchLengths {
		s.setLongLength(matchLengthCode, length)
	}
	if literals >= bareLiteralLengths {
		s.setLongLength(literalLengthCode, literals)
	}
}

// setLongLength puts the extra bits of a length below those that the sequence has.
func (s *codedSequence) setLongLength(code int, length int32) {
	kind := &fseKinds[code]
	symbol := kind.symbolOf(length)
	s.symbols[code] = symbol
	s.extra = s.extra<<kind.extraBits[symbol] | uint64(length-kind.bases[symbol])
	s.extraBits += kind.extraBits[symbol]
}

// offsetValue returns how a sequence names an offset, which becomes the latest.
func (w *frameWriter) offsetValue(offset int32, hasLiterals bool) int32 {
	latest := &w.latest
	if offset == latest[0] && hasLiterals {
		return 1
	}
	value := offset + repeatValues
	if offset == latest[2] {
		value = 3
	}
	if offset == latest[1] {
		value = 2
	} else {
		latest[2] = latest[1]
	}
	latest[1] = latest[0]
	latest[0] = offset
	if value <= repeatValues && !hasLiterals {
		return value - 1
	}
	return value
}

func (w *frameWriter) appendTables(dst []byte) []byte {
	modes := len(dst)
	dst = append(dst, 0)
	for code := range w.encoders {
		var mode byte
		dst, mode = w.encoders[code].fit(dst, &w.counts[code], len(w.sequences), &fseKinds[code])
		dst[modes] |= mode << (6 - 2*code)
	}
	return dst
}

// appendStream writes the sequences from last to first, since the stream is read backwards. dst must have room.
func (w *frameWriter) appendStream(dst []byte) []byte {
	literals := &w.encoders[literalLengthCode]
	offsets := &w.encoders[offsetCode]
	lengths := &w.encoders[matchLengthCode]
	sequences := w.sequences
	last := &sequences[len(sequences)-1]
	literalState := literals.anyState(last.symbols[literalLengthCode])
	offsetState := offsets.anyState(last.symbols[offsetCode])
	lengthState := lengths.anyState(last.symbols[matchLengthCode])
	if literals.table.log+offsets.table.log+lengths.table.log+last.extraBits == 0 {
		return append(dst, 1) // The sequences are all the same, and take no bits.
	}
	room := dst[:cap(dst)]
	out := forwardBits{at: len(dst)}.add(last.extra, last.extraBits).flush(room)
	for i := len(sequences) - 2; i >= 0; i-- {
		s := &sequences[i]
		var word, literalBits, lengthBits, offsetBits uint64
		literalState, word, literalBits = w.step(literalLengthCode, literalState, s, 0)
		lengthState, word, lengthBits = w.step(matchLengthCode, lengthState, s, word)
		offsetState, word, offsetBits = w.step(offsetCode, offsetState, s, word)
		out = out.add(word, uint8(literalBits+lengthBits+offsetBits))
		if out.count+s.extraBits >= 64 {
			out = out.flush(room)
		}
		out = out.add(s.extra, s.extraBits).flush(room)
	}
	out = lengths.finish(lengthState, out)
	out = offsets.finish(offsetState, out)
	out = literals.finish(literalState, out)
	return out.add(1, 1).end(room)
}

// step returns a state that gives a code of s. It puts the bits that lead from there to state below those of word.
func (w *frameWriter) step(code int, state uint64, s *codedSequence, word uint64) (next, longer, count uint64) {
	e := &w.encoders[code]
	symbol := e.symbols[s.symbols[code]]
	count = (state + uint64(symbol.bitsBias)) >> 16
	high := state >> (count % 64)
	return uint64(e.states[(high+uint64(symbol.indexBias))%maxStates]), (word-high)<<(count%64) + state, count
}
