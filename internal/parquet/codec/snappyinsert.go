package codec

import (
	"encoding/binary"
	"math"
	"sort"

	"github.com/desilt/desilt/internal/base/pool"
)

// Bytes can be inserted into what a Snappy block holds without searching for matches again. The elements stay as they
// are, except that a copy reaches further back by what was inserted between it and its source.

// Insertion is Size new bytes before the byte At of a block's raw bytes.
type Insertion struct{ At, Size int }

// InsertIntoSnappy returns a block of grown, in a buffer from the pool. grown is what a sound block holds, with the
// insertions, which are in ascending order.
func InsertIntoSnappy(block, grown []byte, insertions []Insertion) []byte {
	rawSize, header := binary.Uvarint(block)
	s := &inserter{block: block[header:], grown: grown, shifts: newShifts(insertions, int(rawSize))}
	defer pool.PutSlice(&s.shifts.byGranule)
	s.out = binary.AppendUvarint(pool.Get(len(block) + len(block)/16)[:0], uint64(len(grown)))
	for len(s.block) > 0 {
		s.passElements()
		s.rewriteElement()
	}
	s.spellOutTo(len(grown))
	return s.out
}

// inserter moves a block's elements to the output.
type inserter struct {
	// block holds the elements that are left, which stand for the old raw bytes from position on.
	block    []byte
	position int
	shifts   shifts
	// out stands for the first bytes of grown, as many as written.
	out, grown []byte
	written    int
}

// rewriteElement takes any one element. What cannot stay a copy becomes a literal.
func (s *inserter) rewriteElement() {
	e := readSnappyElement(s.block)
	start := s.position
	s.block = s.block[e.size:]
	s.position += e.length
	shift, whole := s.shifts.of(start, e.length)
	sourceShift, sourceWhole := s.shifts.of(start-e.offset, e.length)
	if e.offset == 0 || !whole || !sourceWhole {
		lastShift, _ := s.shifts.of(s.position-1, 1)
		s.spellOutTo(s.position + lastShift)
		return
	}
	s.spellOutTo(start + shift)
	s.out = appendSnappyCopy(pool.Grow(s.out, snappyLongestHeader), e.offset+shift-sourceShift, e.length)
	s.written += e.length
}

func (s *inserter) spellOutTo(end int) {
	if end > s.written {
		s.out = appendSnappyLiteral(pool.Grow(s.out, snappyLongestHeader+end-s.written), s.grown[s.written:end])
		s.written = end
	}
}

// elementStride is the most bytes of an element that passElements takes.
const elementStride = 16

// passElements takes the short elements that need at most a new offset of the same size. That is nearly all, so it
// treats literals and copies alike: a branch between them would be mispredicted. It leaves at least one element.
func (s *inserter) passElements() {
	shift := s.written - s.position
	end := s.shifts.end(shift)
	s.out = pool.Grow(s.out, len(s.block))
	block := s.block
	out := s.out[len(s.out):][:len(block)]
	byGranule := s.shifts.byGranule
	position := s.position
	at := 0
	for at < len(block)-elementStride {
		from := (*[elementStride]byte)(block[at:])
		form := &elementForms[from[0]]
		head := binary.LittleEndian.Uint32(from[:])
		offset := int(head>>8&form.offsetMask | form.offsetHigh)
		offset += shift - int(byGranule[(position-offset)>>granuleBits])
		if offset > int(form.maxOffset) || position+int(form.length) > end {
			break
		}
		to := (*[elementStride]byte)(out[at:])
		*to = *from
		head = head&form.keptBits | uint32(offset)&form.offsetMask<<8 | uint32(offset)>>3&form.highBits
		binary.LittleEndian.PutUint32(to[:], head)
		position += int(form.length)
		at += int(form.size)
	}
	s.block = block[at:]
	s.out = s.out[:len(s.out)+at]
	s.position = position
	s.written = position + shift
}

// elementForm says where an element with some tag has its offset, within its first four bytes.
type elementForm struct {
	// offsetMask is for the bytes behind the tag. A near copy has offsetHigh in the highBits of its tag.
	offsetMask, offsetHigh, highBits uint32
	keptBits                         uint32
	// maxOffset is negative if passElements cannot take the element.
	maxOffset    int32
	size, length uint8
}

var elementForms = func() (forms [256]elementForm) {
	for tag := range forms {
		e := readSnappyElement([]byte{byte(tag), 0, 0, 0, 0})
		form := elementForm{size: uint8(e.size), length: uint8(e.length), maxOffset: -1}
		switch kind := tag & 3; {
		case kind == snappyNear:
			form.offsetMask = 0xff
			form.offsetHigh = uint32(e.offset)
			form.highBits = 0xe0
			form.maxOffset = 1<<11 - 1
		case kind == snappyFar:
			form.offsetMask = 0xffff
			form.maxOffset = math.MaxUint16
		case kind == snappyLiteral && tag>>2+2 <= elementStride:
			form.maxOffset = 0
		}
		form.keptBits = ^(form.offsetMask<<8 | form.highBits)
		forms[tag] = form
	}
	return forms
}()

const (
	granuleBits = 4
	longestCopy = 64
	// nearInsertion is a shift that makes any offset too large.
	nearInsertion = -1 << 30
)

// shifts say how far the insertions move each of the old raw bytes.
type shifts struct {
	// Each insertion is at one of places, and totals has the size of all before it, and then of all.
	places, totals []int
	// byGranule has the shift of each 16 bytes, or nearInsertion if a copy from there may be parted.
	byGranule []int32
}

func newShifts(insertions []Insertion, rawSize int) shifts {
	s := shifts{totals: []int{0}, byGranule: pool.Slice[int32](rawSize>>granuleBits + 1)}
	granule := 0
	fillTo := func(end, shift int) {
		for ; granule < end; granule++ {
			s.byGranule[granule] = int32(shift)
		}
	}
	total := 0
	for _, insertion := range insertions {
		fillTo((insertion.At-longestCopy)>>granuleBits, total)
		fillTo(insertion.At>>granuleBits+1, nearInsertion)
		total += insertion.Size
		s.places = append(s.places, insertion.At)
		s.totals = append(s.totals, total)
	}
	fillTo(len(s.byGranule), total)
	return s
}

// of returns the shift of some bytes, and reports whether they stay together.
func (s *shifts) of(start, length int) (shift int, whole bool) {
	next := sort.SearchInts(s.places, start+1)
	return s.totals[next], next == len(s.places) || s.places[next] >= start+length
}

// end returns where the bytes with a shift end.
func (s *shifts) end(shift int) int {
	if next := sort.SearchInts(s.totals, shift); next < len(s.places) {
		return s.places[next]
	}
	return math.MaxInt
}
