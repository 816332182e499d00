package main

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// preferHugePages marks the addresses that the heap will grow into, without touching them.
// Faulting in a rewrite's buffers 4 KB at a time costs several times as much.
func preferHugePages(size int64) {
	// In pieces, because the runtime clears all of a piece that overlaps used memory.
	const piece = 16 << 20
	// With the collector off, no piece reuses the addresses of an earlier one.
	gcPercent := debug.SetGCPercent(-1)
	defer debug.SetGCPercent(gcPercent)
	for range size / piece {
		_ = unix.Madvise(make([]byte, piece), unix.MADV_HUGEPAGE)
	}
	runtime.GC()
}
