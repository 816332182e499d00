package output

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/scratch"
	"github.com/desilt/desilt/internal/table"
)

// blockSize is where a queue's block stops growing, so that rows are not copied again and again.
const blockSize = 256 << 10

// queue holds the packed rows of one partition: first those on disk, then those in memory.
type queue struct {
	partition *table.Partition
	spilled   []extent
	blocks    [][]byte
	// size counts the bytes of all its rows, and largest those of the most that came at once.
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
}

func (s *spool) add(q *queue, rows []byte) error {
	q.size += int64(len(rows))
	q.largest = max(q.largest, int64(len(rows)))
	if s.isHuge(rows) {
		q.blocks = append(q.blocks, rows) // Spilling it at once saves a copy.
		return s.spillOrExplain()
	}
	last := len(q.blocks) - 1
	if last < 0 || len(q.blocks[last]) >= blockSize {
		q.blocks = append(q.blocks, nil)
		last++
	}
	before := cap(q.blocks[last])
	q.blocks[last] = append(q.blocks[last], rows...)
	s.held += int64(cap(q.blocks[last]) - before)
	if s.held <= s.budget {
		return nil
	}
	return s.spillOrExplain()
}

func (s *spool) isHuge(rows []byte) bool { return int64(len(rows)) > max(s.budget/8, 4*writeBytes) }

func (s *spool) spillOrExplain() error {
	if err := s.spill(); err != nil {
		return fmt.Errorf("setting rows aside on disk: %w; make room, or choose another folder with --temp-dir", err)
	}
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		s.file, err = scratch.Create(s.dir, "desilt-ingest-")
		if err != nil {
			return err
		}
	}
	w := bufio.NewWriterSize(s.file, blockSize)
	for _, q := range s.queues {
		for _, block := range q.blocks {
			if _, err := w.Write(block); err != nil {
				return err
			}
			q.spilled = append(q.spilled, extent{s.size, int64(len(block))})
			s.size += int64(len(block))
		}
		q.blocks = nil
	}
	s.held = 0
	return w.Flush()
}

// drain visits a queue's rows, a block at a time. Different queues may be drained at once.
func (s *spool) drain(q *queue, visit func(rows []byte) error) error {
	var block []byte
	for _, e := range q.spilled {
		block = slices.Grow(block[:0], int(e.size))[:e.size]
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
	}
	return nil
}

func (s *spool) close() { s.file.Discard() }
