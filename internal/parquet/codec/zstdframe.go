package codec

import (
	"encoding/binary"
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
