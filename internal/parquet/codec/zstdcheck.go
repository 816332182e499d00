package codec

import (
	"errors"
	"sync"
)

// A damaged frame can name one less than an offset of 1. The library takes that as 1, but the reference decoder
// rejects it. So a copy of such a frame would make a large file unreadable.

var errZeroOffset = errors.New("a match has an offset of 0")

var matchReaders = sync.Pool{New: func() any { return new(matchReader) }}

// checkZstdOffsets takes a page that the library has decompressed. It passes those that are not ordinary, and so are
// never copied.
func checkZstdOffsets(page []byte) error {
	r := matchReaders.Get().(*matchReader)
	defer matchReaders.Put(r)
	if _, _, harmless := splitZstdFrame(page, r.section.cannotLowerOffset); harmless {
		return nil
	}
	if r.read(page) && r.zeroOffset {
		return errZeroOffset
	}
	return nil
}

// cannotLowerOffset reports whether a block's tables leave no way to name one less than the latest offset.
// That takes the offset value 3 without literals, which quick levels never write. So most blocks need no decoding.
func (s *sequenceSection) cannotLowerOffset(block zstdBlock) bool {
	if block.compressed == nil {
		return true
	}
	if _, ok := s.read(block.compressed); !ok {
		return false
	}
	return s.count == 0 || !s.tables[offsetCode].has(1) || !s.tables[literalLengthCode].has(0)
}
