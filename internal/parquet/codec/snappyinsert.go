package codec

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Bytes can be inserted into what a Snappy block holds without searching for matches again. The elements stay as they
// are, except that a copy reaches further back by what was inserted between it and its source.

// insertIntoSnappy is Insert for Snappy.
func insertIntoSnappy(block, grown []byte, insertions []Insertion) []byte {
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

const (
	// passBytes bounds what passElements copies in vain, if it stops early.
	passBytes = 2 << 10
	// elementStride is the most bytes of an element that passElements takes.
	elementStride = 16
)

// passElements takes short elements that need at most a new offset of the same size, which is nearly all of them.
// It leaves at least one element.
func (s *inserter) passElements() {
	shift := s.written - s.position
	elements := s.block[:min(len(s.block), passBytes)]
	start := len(s.out)
	s.out = append(pool.Grow(s.out, len(elements)), elements...)
	size, position := moveOffsets(s.out[start:], elements, s.shifts.byGranule, s.position, s.shifts.end(shift), shift)
	s.block = s.block[size:]
	s.out = s.out[:start+size]
	s.position = position
	s.written = position + shift
}

// moveOffsets corrects out, which is a copy of some elements. They stand for the raw bytes from position on, which
// have one shift up to end. It returns the size of those that it took, and the position behind them.
// It treats literals and copies alike, since a branch between them would be mispredicted.
//
//go:noinline
func moveOffsets(out, elements []byte, byGranule []int32, position, end, shift int) (size, reached int) {
	// Equal lengths and capacities, in a function of its own, leave the loop enough registers.
	elements = slices.Clip(elements)
	out = out[:len(elements):len(elements)]
	at := 0
	for at < len(elements)-elementStride {
		head := binary.LittleEndian.Uint32(elements[at : at+4])
		form := &elementForms[uint8(head)]
		offset := int(head&form.offsetBits>>8 | form.offsetHigh)
		offset += shift - int(byGranule[(position-offset)>>granuleBits])
		next := position + int(form.length)
		if offset > int(form.maxOffset) || next > end {
			break
		}
		eitherWay := uint32(offset)<<8 | uint32(offset)>>3&0xe0
		binary.LittleEndian.PutUint32(out[at:at+4], head^(head^eitherWay)&form.offsetBits)
		position = next
		at += int(elementSizes[uint8(head)])
	}
	return at, position
}

// elementForm says where an element with some tag has its offset, within its first four bytes.
type elementForm struct {
	// A near copy has offsetHigh in its tag.
	offsetBits, offsetHigh uint32
	// maxOffset is negative if passElements cannot take the element.
	maxOffset int32
	length    uint32
}

// elementSizes are a table of their own, since each element waits for the size of the one before.
var elementForms, elementSizes = func() (forms [256]elementForm, sizes [256]uint8) {
	for tag := range forms {
		e := readSnappyElement([]byte{byte(tag), 0, 0, 0, 0})
		form := elementForm{length: uint32(e.length), maxOffset: -1}
		switch kind := tag & 3; {
		case kind == snappyNear:
			form.offsetBits = 0xffe0
			form.offsetHigh = uint32(e.offset)
			form.maxOffset = snappyMaxNearOffset
		case kind == snappyFar:
			form.offsetBits = 0xffff00
			form.maxOffset = math.MaxUint16
		case kind == snappyLiteral && tag>>2+2 <= elementStride:
			form.maxOffset = 0
		}
		forms[tag] = form
		sizes[tag] = uint8(e.size)
	}
	return forms, sizes
}()

const (
	granuleBits = 5
	// nearInsertion is a shift that makes any offset too large.
	nearInsertion = -1 << 30
)

// shifts say how far the insertions move each of the old raw bytes.
type shifts struct {
	// Each insertion is at one of places, and totals has the size of all before it, and then of all.
	places, totals []int
	// byGranule has the shift of each 32 bytes, or nearInsertion if a copy from there may be parted.
	byGranule []int32
}

func newShifts(insertions []Insertion, rawSize int) shifts {
	s := shifts{totals: []int{0}, byGranule: pool.Slice[int32](rawSize>>granuleBits + 1)}
	granule := 0
	fillTo := func(end, shift int) {
		if end > granule {
			column.Fill(s.byGranule[granule:end], int32(shift))
			granule = end
		}
	}
	total := 0
	for _, insertion := range insertions {
		fillTo((insertion.At-snappyLongestCopy)>>granuleBits, total)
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
