package sorting

import (
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/base/scratch"
)

const (
	// A block is stored compressed only if that makes it this many times smaller.
	// Less saves too little room to pay for the time.
	minCompressionRatio = 3
	// plainBlocks is how many blocks are not tried after one did not shrink enough.
	plainBlocks = 31
)

// spillFile keeps blocks in a temporary file. It is safe for concurrent use.
type spillFile struct {
	file  *scratch.File
	size  atomic.Int64
	skips atomic.Int32
}

// extent is where a spillFile has a block.
type extent struct {
	offset     int64
	size, sum  uint32
	compressed bool
}

func newSpillFile(dir string) (*spillFile, error) {
	file, err := scratch.Create(dir, "desilt-sort-")
	if err != nil {
		return nil, fmt.Errorf(
			"cannot make a file for the sort to spill into; set --temp-dir to a folder that can be written: %w", err)
	}
	return &spillFile{file: file}, nil
}

func (f *spillFile) close() { f.file.Discard() }

func (f *spillFile) write(data block) (at extent, err error) {
	if bound := s2.MaxEncodedLen(len(data)); bound > 0 && f.skips.Add(-1) < 0 {
		buffer := pool.Get(bound)
		defer pool.Put(buffer)
		compressed := s2.Encode(buffer, data)
		at.compressed = minCompressionRatio*len(compressed) <= len(data)
		if at.compressed {
			data = compressed
			f.skips.Store(0)
		} else {
			f.skips.Store(plainBlocks)
		}
	}
	at.size = uint32(len(data))
	at.sum = crc32.ChecksumIEEE(data)
	at.offset = f.size.Add(int64(len(data))) - int64(len(data))
	if _, err := f.file.WriteAt(data, at.offset); err != nil {
		return at, fmt.Errorf("cannot spill the sort; set --temp-dir to a disk with more room: %w", err)
	}
	return at, nil
}

func (f *spillFile) read(at extent) (block, error) {
	data := pool.Get(int(at.size))
	_, err := f.file.ReadAt(data, at.offset)
	if err == nil && crc32.ChecksumIEEE(data) != at.sum {
		err = errors.New("the disk returned other bytes than were written")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read back what the sort spilled to %s: %w", f.file.Name(), err)
	}
	if !at.compressed {
		return data, nil
	}
	defer pool.Put(data)
	size, err := s2.DecodedLen(data)
	if err != nil {
		return nil, err
	}
	return s2.Decode(pool.Get(size), data)
}
