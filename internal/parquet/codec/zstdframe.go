package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
)

// Most of the time of Zstandard's encoders goes into the search for matches. Where we know them already, or know that
// there are none, frameWriter does the rest.

// frameWriter writes frames that can be joined, since they use no offset that they inherit.
type frameWriter struct {
	// latest has 0 for an offset that the frame has not set.
	latest [repeatValues]int32

	// These are of the current block.
	literals  [zstdMaxBlock + literalStride]byte
	sequences []codedSequence
	counts    [3]symbolCounts
	encoders  [3]fseEncoder
	huffman   huff0.Scratch
}

// codedSequence has the symbol of each code, and the extra bits of all three.
type codedSequence struct {
	extra     uint64
	extraBits uint8
	symbols   [3]uint8
}

var frameWriters = sync.Pool{New: func() any {
	return &frameWriter{huffman: huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 6}}
}}

// appendFrame appends a frame of raw to dst, which may move within the pool. It may change the matches.
// They must be in order, apart, at least zstdShortestMatch long and at most zstdMaxWindow from their source.
func appendFrame(dst, raw []byte, matches []match) []byte {
	w := frameWriters.Get().(*frameWriter)
	defer frameWriters.Put(w)
	w.latest = [repeatValues]int32{}
	dst = AppendJoinedHeader(format.Zstd, dst, len(raw))
	for start := 0; start < len(raw); {
		end := min(len(raw), start+zstdMaxBlock)
		count := sort.Search(len(matches), func(i int) bool { return int(matches[i].at+matches[i].length) > end })
		// A block ends before a match that it cannot hold. Only a match that is longer than a block is cut.
		if count < len(matches) && int(matches[count].at) == start {
			long := &matches[0]
			head := match{at: long.at, length: zstdMaxBlock - zstdShortestMatch, offset: long.offset}
			long.at += head.length
			long.length -= head.length
			dst = w.appendMatches(dst, raw, start, int(long.at), []match{head})
			start = int(long.at)
			continue
		}
		if count < len(matches) {
			end = min(end, int(matches[count].at))
		}
		dst = w.appendMatches(dst, raw, start, end, matches[:count])
		matches = matches[count:]
		start = end
	}
	return AppendJoinedEnd(format.Zstd, dst)
}

// appendMatches appends a block of raw[start:end], which holds the matches.
func (w *frameWriter) appendMatches(dst, raw []byte, start, end int, matches []match) []byte {
	latest := w.latest
	w.codeSequences(int32(start), matches)
	dst, compressed := w.appendBlock(dst, raw[start:end], w.gatherLiterals(raw[:end], start, matches))
	if !compressed {
		w.latest = latest
	}
	return dst
}

// appendBlock appends a block of the literals and the writer's sequences. If that saves nothing, it stores raw.
func (w *frameWriter) appendBlock(dst, raw, literals []byte) (_ []byte, compressed bool) {
	const mostForTables, mostForSequence = 512, 11
	dst = pool.Grow(dst, len(literals)+mostForTables+mostForSequence*len(w.sequences))
	header := len(dst)
	dst = w.appendLiterals(appendZstdBlockHeader(dst, 0), literals)
	dst = appendSequenceCount(dst, len(w.sequences))
	if len(w.sequences) > 0 {
		dst = w.appendStream(w.appendTables(dst))
	}
	size := len(dst) - header - zstdBlockHeader
	if size >= len(raw) {
		return appendZstdRawBlocks(dst[:header], raw), false
	}
	appendZstdBlockHeader(dst[:header], size<<3|zstdCompressedBlock<<1)
	return dst, true
}

// literalStride is how many bytes are moved at once. Most matches follow fewer literals.
const literalStride = 16

// gatherLiterals returns the bytes of raw from start on that are in no match.
func (w *frameWriter) gatherLiterals(raw []byte, start int, matches []match) []byte {
	if len(matches) == 0 {
		return raw[start:]
	}
	size := 0
	for i := range matches {
		m := &matches[i]
		count := int(m.at) - start
		if count <= literalStride && start+literalStride <= len(raw) {
			to := (*[literalStride]byte)(w.literals[uint(size)%zstdMaxBlock:])
			*to = [literalStride]byte(raw[start : start+literalStride])
		} else {
			copy(w.literals[size:], raw[start:m.at])
		}
		size += count
		start = int(m.at + m.length)
	}
	size += copy(w.literals[size:], raw[start:])
	return w.literals[:size]
}

func (w *frameWriter) appendLiterals(dst, literals []byte) []byte {
	const (
		// The headers with the longest sizes: 20 bits for raw literals, and twice 18 bits for four coded streams.
		longSizes       = 3 << 2
		rawHeaderSize   = 3
		codedHeaderSize = 5
		minCodedBytes   = 64
	)
	if len(literals) >= minCodedBytes && !looksRandom(literals) {
		// The coder refuses what it cannot make smaller.
		if coded, _, err := huff0.Compress4X(literals, &w.huffman); err == nil {
			header := codedLiterals | longSizes | uint64(len(literals))<<4 | uint64(len(coded))<<22
			return append(binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+codedHeaderSize], coded...)
		}
	}
	header := rawLiterals | longSizes | uint32(len(literals))<<4
	return append(binary.LittleEndian.AppendUint32(dst, header)[:len(dst)+rawHeaderSize], literals...)
}

// looksRandom reports whether a sample has so few pairs of equal bytes that coding would save about 1% at most.
func looksRandom(literals []byte) bool {
	const samples, runs = 2048, 16
	const randomPairs = samples * samples / 2 / 256
	if len(literals) < 4*samples {
		return false
	}
	var counts [256]int32
	var pairs int32
	for run := range runs {
		for _, b := range literals[run*len(literals)/runs:][:samples/runs] {
			pairs += counts[b]
			counts[b]++
		}
	}
	return pairs < randomPairs+randomPairs/16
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
		literalState, word, literalBits = w.encoders[literalLengthCode].encode(literalState, s.symbols[literalLengthCode], 0)
		lengthState, word, lengthBits = w.encoders[matchLengthCode].encode(lengthState, s.symbols[matchLengthCode], word)
		offsetState, word, offsetBits = w.encoders[offsetCode].encode(offsetState, s.symbols[offsetCode], word)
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

// forwardBits writes a stream into room that its caller has. It is passed by value, to stay in registers.
type forwardBits struct {
	// word holds count bits, which belong from the byte at on.
	word  uint64
	count uint8
	at    int
}

// add takes a value that fits count bits. The word must not become full.
func (b forwardBits) add(value uint64, count uint8) forwardBits {
	return forwardBits{word: b.word | value<<(b.count%64), count: b.count + count, at: b.at}
}

// flush writes all bits, and keeps those of the last byte.
func (b forwardBits) flush(room []byte) forwardBits {
	binary.LittleEndian.PutUint64(room[b.at:b.at+8], b.word)
	return forwardBits{word: b.word >> (b.count & 56), count: b.count % 8, at: b.at + int(b.count/8)}
}

// end returns the room up to the stream's last byte.
func (b forwardBits) end(room []byte) []byte {
	b.flush(room)
	return room[:b.at+int(b.count+7)/8]
}
