package pool

import (
	"testing"
	"unsafe"
)

func TestASliceOfAnyElementsFindsItsWayBackToAPool(t *testing.T) {
	type triple [3]int32
	for n := 0; n < 100_000; n += 1 + n/20 {
		s := Slice[triple](n)
		bytes := cap(s) * int(unsafe.Sizeof(triple{}))
		if _, size := class(bytes); size != bytes || len(s) != n {
			t.Fatalf("%d elements get %d with room for %d bytes, which no pool takes", n, len(s), bytes)
		}
	}
}
