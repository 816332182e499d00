package codec

import "sync"

// Bytes can be inserted into what a Zstandard frame holds without searching for matches again.
// A match moves with its bytes, and is cut where an insertion parts it or its source.

// insertIntoZstd is Insert for Zstandard. It reports false if the frame is not an ordinary one, or grown is too large.
func insertIntoZstd(frame, grown []byte, insertions []Insertion) ([]byte, bool) {
	s := splicers.Get().(*splicer)
	defer splicers.Put(s)
	if len(grown) > zstdMaxWindow || !s.reader.read(frame) || s.setSpans(insertions) != len(grown) {
		return nil, false
	}
	return appendFrame(growFor(nil, frame), grown, s.moveMatches()), true
}

type splicer struct {
	reader matchReader
	spans  []span
	// spanAt has the span of the first of each spanStride bytes.
	spanAt []int32
	moved  []match
}

var splicers = sync.Pool{New: func() any { return new(splicer) }}

// span is the old raw bytes from the span before up to end. They stay together, and move by shift.
type span struct{ end, shift int32 }

const spanStride = 64

// setSpans returns the size of the grown bytes.
func (s *splicer) setSpans(insertions []Insertion) int {
	s.spans = s.spans[:0]
	shift := int32(0)
	for _, insertion := range insertions {
		s.spans = append(s.spans, span{end: int32(insertion.At), shift: shift})
		shift += int32(insertion.Size)
	}
	s.spans = append(s.spans, span{end: s.reader.rawSize, shift: shift})
	s.spanAt = s.spanAt[:0]
	for index, span := range s.spans {
		for len(s.spanAt)*spanStride < int(span.end) {
			s.spanAt = append(s.spanAt, int32(index))
		}
	}
	return int(s.reader.rawSize + shift)
}

func (s *splicer) spanOf(at int32) span {
	index := s.spanAt[at/spanStride]
	for s.spans[index].end <= at {
		index++
	}
	return s.spans[index]
}

// moveMatches returns the matches of the grown bytes.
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

// moveWhole moves matches in place for as long as it is plain that no insertion cuts them, and returns their number.
func (s *splicer) moveWhole(matches []match) int {
	to := s.spanOf(matches[0].at)
	spans := s.spans
	spanAt := s.spanAt
	for i := range matches {
		m := &matches[i]
		source := m.at - m.offset
		from := spans[spanAt[uint32(source)/spanStride]]
		if m.at+m.length > to.end || source+m.length > from.end {
			return i
		}
		m.at += to.shift
		m.offset += to.shift - from.shift
	}
	return len(matches)
}

// moveParts adds those parts of a match that are long enough. The others become literals.
func (s *splicer) moveParts(m match) {
	for m.length > 0 {
		source := m.at - m.offset
		to := s.spanOf(m.at)
		from := s.spanOf(source)
		length := min(m.length, to.end-m.at, from.end-source)
		if length >= zstdShortestMatch {
			part := match{at: m.at + to.shift, length: length, offset: m.offset + to.shift - from.shift}
			s.moved = append(s.moved, part)
		}
		m.at += length
		m.length -= length
	}
}
