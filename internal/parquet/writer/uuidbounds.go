package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet/column"
)

// signedUUIDs are the least and greatest of some UUIDs, each taken as two signed 64-bit numbers.
//
// Iceberg's Java library skips files and row groups by that order, and other readers by the order
// of the bytes. Bounds hide rows from one or the other unless both orders give the same.
type signedUUIDs struct {
	min, max [16]byte
	known    bool
}

func (s *signedUUIDs) include(values *column.Values, index []int32) {
	if index == nil {
		index = column.Positions(values.Len())
	}
	for _, at := range index {
		value := [16]byte(values.At(int(at)))
		if !s.known || compareSigned(&value, &s.min) < 0 {
			s.min = value
		}
		if !s.known || compareSigned(&value, &s.max) > 0 {
			s.max = value
		}
		s.known = true
	}
}

// contradict reports whether the bounds in the order of bytes are other values than these.
func (s *signedUUIDs) contradict(least, most []byte) bool {
	return s.known && (!bytes.Equal(least, s.min[:]) || !bytes.Equal(most, s.max[:]))
}

func compareSigned(a, b *[16]byte) int {
	if order := cmp.Compare(signedHalf(a[:8]), signedHalf(b[:8])); order != 0 {
		return order
	}
	return cmp.Compare(signedHalf(a[8:]), signedHalf(b[8:]))
}

func signedHalf(half []byte) int64 { return int64(binary.BigEndian.Uint64(half)) }
