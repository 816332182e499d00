package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A Snappy block is its raw size, and then elements.
// The two low bits of an element's first byte, its tag, give its kind.
const (
	snappyLiteral = iota
	// The three kinds of copy have offsets of 11, 16 and 32 bits.
	snappyNear
	snappyFar
	snappyFarthest
)

const (
	// snappyShortestCopy holds for a near copy only.
	snappyShortestCopy  = 4
	snappyLongestCopy   = 64
	snappyMaxNearOffset = 1<<11 - 1
	// A literal of over snappyShortLiteral bytes has its length behind its tag.
	snappyShortLiteral = 60
	// snappyLongestHeader is the most that an element takes, besides the bytes of a literal.
	snappyLongestHeader = 5
)

// snappyNearCopy returns both bytes of a copy of 4 to 11 bytes.
func snappyNearCopy(offset, length int) uint16 {
	return uint16(offset<<8 | offset>>8<<5 | (length-snappyShortestCopy)<<2 | snappyNear)
}

// appendSnappyCopy takes a length of 1 to 64.
func appendSnappyCopy(dst []byte, offset, length int) []byte {
	if offset <= snappyMaxNearOffset && length >= snappyShortestCopy && length < snappyShortestCopy+8 {
		return binary.LittleEndian.AppendUint16(dst, snappyNearCopy(offset, length))
	}
	tag := byte((length - 1) << 2)
	if offset <= math.MaxUint16 {
		return binary.LittleEndian.AppendUint16(append(dst, tag|snappyFar), uint16(offset))
	}
	return binary.LittleEndian.AppendUint32(append(dst, tag|snappyFarthest), uint32(offset))
}

func appendSnappyLiteral(dst, literal []byte) []byte {
	last := len(literal) - 1
	if len(literal) <= snappyShortLiteral {
		dst = append(dst, byte(last<<2))
	} else {
		size := (bits.Len(uint(last)) + 7) / 8
		dst = append(dst, byte((snappyShortLiteral-1+size)<<2))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(last))[:len(dst)+size]
	}
	return append(dst, literal...)
}

// snappyElement is a literal if its offset is 0, and otherwise a copy.
type snappyElement struct {
	// size is what the element takes in the block, and length what it stands for.
	size, length, offset int
}

// readSnappyElement takes the rest of a sound block.
func readSnappyElement(block []byte) snappyElement {
	tag := int(block[0])
	length := tag>>2 + 1
	switch tag & 3 {
	case snappyNear:
		return snappyElement{size: 2, length: tag>>2&7 + snappyShortestCopy, offset: tag>>5<<8 | int(block[1])}
	case snappyFar:
		return snappyElement{size: 3, length: length, offset: int(binary.LittleEndian.Uint16(block[1:]))}
	case snappyFarthest:
		return snappyElement{size: 5, length: length, offset: int(binary.LittleEndian.Uint32(block[1:]))}
	}
	lengthBytes := max(0, length-snappyShortLiteral)
	if lengthBytes > 0 {
		var last [4]byte
		copy(last[:lengthBytes], block[1:])
		length = int(binary.LittleEndian.Uint32(last[:])) + 1
	}
	return snappyElement{size: 1 + lengthBytes + length, length: length}
}
