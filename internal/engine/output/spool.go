package output

import (
	"bufio"
	"fmt"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/base/scratch"
	"github.com/desilt/desilt/internal/table"
)

// blockSize is the size up to which small packs are joined, so that each is not a read of its own.
const blockSize = 128 << 10

// queue holds the packs of one partition: first those on disk, then those in memory.
type queue struct {
	partition *table.Partition
	spilled   []extent
	blocks    [][]byte
	// size counts the bytes of all its packs, and largest those of the largest.
	size, largest int64
}

type extent struct{ offset, size int64 }

// spool keeps queues within a budget by moving them to one temporary file.
type spool struct {
	budget, held int64
	dir          string
	queues       []*queue
	file         *scratch.File
	size         int64
	// writing is the spill that is under way. Its blocks take up to half of the budget.
	writing parallel.Group
}

// add takes over a pack, which is a buffer from the pool.
func (s *spool) add(q *queue, pack []byte) error {
	size := len(pack)
	q.size += int64(size)
	q.largest = max(q.largest, int64(size))
	if last := len(q.blocks) - 1; last >= 0 && len(q.blocks[last])+size <= blockSize {
		before := cap(q.blocks[last])
		q.blocks[last] = append(pool.Grow(q.blocks[last], size), pack...)
		s.held += int64(cap(q.blocks[last]) - before)
		pool.Put(pack)
	} else {
		q.blocks = append(q.blocks, pack)
		s.held += int64(cap(pack))
	}
	// The first spill takes the whole budget, so nothing may be added while it is written.
	first := s.file == nil
	fits := first && s.held <= s.budget || !first && s.held <= s.budget/2
	if fits && !s.isHuge(size) {
		return nil
	}
	if err := s.startSpill(); err != nil {
		return err
	}
	if first || s.isHuge(size) {
		return s.wait()
	}
	return nil
}

func (s *spool) isHuge(size int) bool { return int64(size) > max(s.budget/8, 4*writeBytes) }

// release keeps a huge block out of the pool, which would hold on to it.
func (s *spool) release(block []byte) {
	if !s.isHuge(cap(block)) {
		pool.Put(block)
	}
}

// startSpill empties the queues' memory into the file, in the background.
func (s *spool) startSpill() (err error) {
	if err := s.wait(); err != nil {
		return err
	}
	if s.file == nil {
		s.file, err = scratch.Create(s.dir, "desilt-ingest-")
		if err != nil {
			return spillFailure(err)
		}
	}
	var blocks [][]byte
	for _, q := range s.queues {
		for _, block := range q.blocks {
			q.spilled = append(q.spilled, extent{s.size, int64(len(block))})
			s.size += int64(len(block))
		}
		blocks = append(blocks, q.blocks...)
		q.blocks = nil
	}
	s.held = 0
	s.writing.Go(func() error { return s.write(blocks) })
	return nil
}

func (s *spool) write(blocks [][]byte) error {
	w := bufio.NewWriterSize(s.file, blockSize)
	for i, block := range blocks {
		if _, err := w.Write(block); err != nil {
			return err
		}
		s.release(block)
		blocks[i] = nil
	}
	return w.Flush()
}

// wait returns once all that was spilled can be read back.
func (s *spool) wait() error {
	if err := s.writing.Wait(); err != nil {
		return spillFailure(err)
	}
	return nil
}

func spillFailure(err error) error {
	return fmt.Errorf("setting rows aside on disk: %w; make room, or choose another folder with --temp-dir", err)
}

// drain visits a queue's packs, a block at a time. Different queues may be drained at once, after wait.
func (s *spool) drain(q *queue, visit func(packs []byte) error) error {
	var block []byte
	defer func() { s.release(block) }()
	for _, e := range q.spilled {
		block = pool.Resize(block, int(e.size))
		if _, err := s.file.ReadAt(block, e.offset); err != nil {
			return err
		}
		if err := visit(block); err != nil {
			return err
		}
	}
	for i, block := range q.blocks {
		q.blocks[i] = nil
		if err := visit(block); err != nil {
			return err
		}
		s.release(block)
	}
	return nil
}

func (s *spool) close() {
	_ = s.writing.Wait() // Whoever reads the file has been told of a failure.
	s.file.Discard()
}
