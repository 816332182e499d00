package codec

import (
	"math"
	"sync"
)

// Bytes can be inserted into what a Zstandard frame holds, or removed from it, without searching for matches again.
// A match moves with its bytes, and is cut where an edit parts it or its source.

// SpliceZstd returns a frame of edited that can be joined, in a buffer from the pool. edited is what a sound frame
// holds, with the edits, which are in ascending order. An edit with a negative size removes bytes from At on.
// It reports false if the frame is not an ordinary one, or edited is too large.
func SpliceZstd(frame, edited []byte, edits []Insertion) ([]byte, bool) {
	s := splicers.Get().(*splicer)
	defer splicers.Put(s)
	if len(edited) > zstdMaxWindow || !s.reader.read(frame) || s.setSpans(edits) != len(edited) {
		return nil, false
	}
	return appendFrame(growFor(nil, frame), edited, s.moveMatches()), true
}

type splicer struct {
	reader matchReader
	// spans are in order. The last is empty, and lies beyond all bytes.
	spans []span
	// spanAt has the first span that ends after each spanStride bytes.
	spanAt []int32
	moved  []match
}

var splicers = sync.Pool{New: func() any { return new(splicer) }}

// span is old raw bytes that stay together, and move by shift.
type span struct{ start, end, shift int32 }

const spanStride = 64

// setSpans returns the size of the edited bytes.
func (s *splicer) setSpans(edits []Insertion) int {
	s.spans = s.spans[:0]
	next := span{end: s.reader.rawSize}
	for _, edit := range edits {
		s.spans = append(s.spans, span{start: next.start, end: int32(edit.At), shift: next.shift})
		next.start = int32(edit.At + max(0, -edit.Size))
		next.shift += int32(edit.Size)
	}
	s.spans = append(s.spans, next, span{start: math.MaxInt32, end: math.MaxInt32})
	s.spanAt = s.spanAt[:0]
	index := int32(0)
	for at := int32(0); at < next.end; at += spanStride {
		for s.spans[index].end <= at {
			index++
		}
		s.spanAt = append(s.spanAt, index)
	}
	return int(next.end + next.shift)
}

// spanFrom returns the span that holds a byte, or the next one if it was removed.
func (s *splicer) spanFrom(at int32) *span {
	index := s.spanAt[uint32(at)/spanStride]
	for s.spans[index].end <= at {
		index++
	}
	return &s.spans[index]
}

// moveMatches returns the matches of the edited bytes.
func (s *splicer) moveMatches() []match {
	s.moved = s.moved[:0]
	for matches := s.reader.matches; len(matches) > 0; {
		whole := s.moveWhole(matches)
		s.moved = append(s.moved, matches[:whole]...)
		if whole == len(matches) {
			break
		}
		s.moveParts(matches[whole])
		matches = matches[whole+1:]
	}
	return s.moved
}

// moveWhole moves matches in place for as long as it is plain that no edit cuts them, and returns their number.
func (s *splicer) moveWhole(matches []match) int {
	to := *s.spanFrom(matches[0].at)
	if matches[0].at < to.start {
		return 0
	}
	spans := s.spans
	spanAt := s.spanAt
	for i := range matches {
		m := &matches[i]
		source := m.at - m.offset
		from := &spans[spanAt[uint32(source)/spanStride]]
		if m.at+m.length > to.end || source < from.start || source+m.length > from.end {
			return i
		}
		m.at += to.shift
		m.offset += to.shift - from.shift
	}
	return len(matches)
}

// moveParts adds the parts of a match that are left, and long enough.
func (s *splicer) moveParts(m match) {
	for m.length >= zstdShortestMatch {
		source := m.at - m.offset
		to := s.spanFrom(m.at)
		from := s.spanFrom(source)
		// The next bytes are either removed on one side, or stay together on both.
		length := max(to.start-m.at, from.start-source)
		if length <= 0 {
			length = min(m.length, to.end-m.at, from.end-source)
			if length >= zstdShortestMatch {
				part := match{at: m.at + to.shift, length: length, offset: m.offset + to.shift - from.shift}
				s.moved = append(s.moved, part)
			}
		}
		m.at += length
		m.length -= length
	}
}
