package column

import (
	"bytes"
	"sync/atomic"

	"github.com/parquet-go/bitpack/unsafecast"
)

var positions atomic.Pointer[[]int32]

// Positions returns 0, 1, ..., n-1, in shared memory that must not be changed.
func Positions(n int) []int32 {
	if known := positions.Load(); known != nil && len(*known) >= n {
		return (*known)[:n:n]
	}
	grown := make([]int32, 2*n+1)
	for i := range grown {
		grown[i] = int32(i)
	}
	positions.Store(&grown)
	return grown[:n:n]
}

// InOrder reports whether v's present values are exactly v.Values, from first to last.
func (v *Vector) InOrder() bool {
	return v.Index == nil || len(v.Index) == v.Values.Len() && CountsFrom(v.Index, 0)
}

// CountsFrom reports whether index is first, first+1, and so on.
func CountsFrom(index []int32, first int) bool {
	counted := Positions(first + len(index))[first:]
	return bytes.Equal(unsafecast.Slice[byte](index), unsafecast.Slice[byte](counted))
}
