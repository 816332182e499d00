package local

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
)

const (
	blockSize = 4 << 20
	alignment = 4 << 10
	// syncBytes empties the device's own cache as the file grows, so that the last fsync is short.
	syncBytes = 6 * blockSize
)

// queuedBlocks bounds the blocks of all files that are written in the background.
// With none waiting, the disk would idle until a busy core got round to filling the next.
var queuedBlocks = make(chan struct{}, 3)

// blockWriter sends a large file to the disk in whole blocks, around the page
// cache where the system allows. That takes a fraction of the processor time,
// and evicts nobody's cached files.
type blockWriter struct {
	file *os.File
	// pending is less than a block.
	pending block
	// direct means that the file was set to bypass the cache.
	direct bool
	queued parallel.Group
	err    error
}

// block is bytes for some place in a file.
type block struct {
	data   []byte
	offset int64
	// buffer is from the pool, and data is a part of it that is aligned for direct I/O. A small file has none.
	buffer []byte
}

func (b *block) align() {
	b.buffer = pool.Get(blockSize + alignment)
	skip := -uintptr(unsafe.Pointer(&b.buffer[0])) % alignment
	b.data = append(b.buffer[skip:skip], b.data...)
}

func (b *block) end() int64 { return b.offset + int64(len(b.data)) }

func (w *blockWriter) Write(p []byte) (int, error) {
	if w.pending.buffer == nil && len(w.pending.data)+len(p) > blockSize/16 {
		w.pending.align()
		w.direct = bypassCache(w.file, true) == nil
	}
	for rest := p; len(rest) > 0 && w.err == nil; {
		n := min(len(rest), blockSize-len(w.pending.data))
		w.pending.data = append(w.pending.data, rest[:n]...)
		rest = rest[n:]
		if len(w.pending.data) == blockSize {
			w.err = w.send(w.pending)
			w.pending = block{offset: w.pending.end()}
			w.pending.align()
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// send writes a whole block, in the background if the queue has room.
func (w *blockWriter) send(b block) error {
	write := func() error {
		if err := w.write(b); err != nil || b.end()%syncBytes != 0 {
			return err
		}
		return w.file.Sync()
	}
	select {
	case queuedBlocks <- struct{}{}:
		w.queued.Go(func() error {
			defer func() { <-queuedBlocks }()
			return write()
		})
		return nil
	default:
		return write()
	}
}

func (w *blockWriter) write(b block) error {
	defer pool.Put(b.buffer)
	_, err := w.file.WriteAt(b.data, b.offset)
	if w.direct && errors.Is(err, syscall.EINVAL) { // the device wants another alignment
		err = bypassCache(w.file, false)
		if err == nil {
			_, err = w.file.WriteAt(b.data, b.offset)
		}
	}
	return err
}

// flush waits for the queued blocks, and writes the last, partial one.
func (w *blockWriter) flush() error {
	w.err = errors.Join(w.err, w.queued.Wait())
	if w.err == nil && w.direct {
		w.err = bypassCache(w.file, false)
	}
	if w.err == nil {
		w.err = w.write(w.pending)
	}
	w.pending = block{}
	return w.err
}
