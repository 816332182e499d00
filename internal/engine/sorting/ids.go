package sorting

import (
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/parquet/column"
)

// An id is a position in a column's dictionary. It takes one byte while that is enough, and otherwise two.
const (
	maxIDWidth = 2
	maxIDs     = 1 << (8 * maxIDWidth)
)

func idWidth(dictionary *column.Values) int { return 1 + column.Is(dictionary.Len() > 1<<8) }

// readIDs returns stored ids, in the memory of dst.
func readIDs(dst []int32, stored *column.Values) []int32 {
	dst = column.Resize(dst, stored.Len())
	if stored.Width == 1 {
		convert(dst, stored.Data)
	} else {
		convert(dst, unsafecast.Slice[uint16](stored.Data))
	}
	return dst
}

func appendIDs(stored *column.Values, ids []int32) {
	added := column.Extend(&stored.Data, stored.Width*len(ids))
	if stored.Width == 1 {
		convert(added, ids)
	} else {
		convert(unsafecast.Slice[uint16](added), ids)
	}
}

func convert[To, From uint8 | uint16 | int32](dst []To, src []From) {
	dst = dst[:len(src)]
	// Eight at a time, because the loop's own instructions are half of the work.
	for len(src) >= 8 && len(dst) >= 8 {
		dst[0] = To(src[0])
		dst[1] = To(src[1])
		dst[2] = To(src[2])
		dst[3] = To(src[3])
		dst[4] = To(src[4])
		dst[5] = To(src[5])
		dst[6] = To(src[6])
		dst[7] = To(src[7])
		dst = dst[8:]
		src = src[8:]
	}
	for i, id := range src {
		dst[i] = To(id)
	}
}
