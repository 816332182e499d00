package local

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"github.com/desilt/desilt/internal/base/pool"
)

const (
	blockSize = 4 << 20
	alignment = 4 << 10
	// blocksPerSync empties the device's own cache as the file grows, so that the last fsync is short.
	blocksPerSync = 6
)

// blockWriter sends a large file to the disk in whole blocks, around the page
// cache where the system allows. That takes a fraction of the processor time,
// and evicts nobody's cached files.
type blockWriter struct {
	file *os.File
	// pending holds the bytes not yet written, which are less than a block.
	// Once the file is known to be large, it is a part of buffer that is aligned for direct I/O.
	pending, buffer []byte
	direct          bool
	blocks          int
	err             error
}

func (w *blockWriter) Write(p []byte) (int, error) {
	if w.buffer == nil && len(w.pending)+len(p) > blockSize/16 {
		w.buffer = pool.Get(blockSize + alignment)
		skip := -uintptr(unsafe.Pointer(&w.buffer[0])) % alignment
		w.pending = append(w.buffer[skip:skip], w.pending...)
		w.direct = bypassCache(w.file, true) == nil
	}
	for rest := p; len(rest) > 0 && w.err == nil; {
		n := min(len(rest), blockSize-len(w.pending))
		w.pending = append(w.pending, rest[:n]...)
		rest = rest[n:]
		if len(w.pending) == blockSize {
			w.writePending()
			w.blocks++
			if w.err == nil && w.blocks%blocksPerSync == 0 {
				w.err = w.file.Sync()
			}
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *blockWriter) writePending() {
	n, err := w.file.Write(w.pending)
	if w.direct && errors.Is(err, syscall.EINVAL) { // the device wants another alignment
		err = w.useCache()
		if err == nil {
			_, err = w.file.Write(w.pending[n:])
		}
	}
	w.pending = w.pending[:0]
	w.err = err
}

func (w *blockWriter) useCache() error {
	if !w.direct {
		return nil
	}
	w.direct = false
	return bypassCache(w.file, false)
}

// flush writes the last, partial block.
func (w *blockWriter) flush() error {
	if w.err == nil {
		w.err = w.useCache()
	}
	if w.err == nil {
		w.writePending()
	}
	pool.Put(w.buffer)
	w.pending = nil
	w.buffer = nil
	return w.err
}
