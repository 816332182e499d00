package codec

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// Joinable reports whether blocks can be put end to end without compressing them again.
// Snappy's can, because their back-references are relative: the result is one ordinary block.
func Joinable(c Codec) bool { return c == format.Snappy }

// Body returns what a block contributes to a joined one.
func Body(block []byte) []byte {
	_, n := binary.Uvarint(block)
	return block[n:]
}

// Prefix turns a block into the start of a joined one that holds rawSize bytes in all.
func Prefix(block []byte, rawSize int) []byte {
	return append(binary.AppendUvarint(nil, uint64(rawSize)), Body(block)...)
}
