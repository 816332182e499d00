package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const (
	blockSize   = 1 << 20
	maxLineSize = 128 << 20
	// maxCachedFile is the largest JSON file whose actions are held, and cacheSize what all may weigh.
	maxCachedFile = 128 << 20
	cacheSize     = 96 << 20
)

// logFile is a file of the log. It compares equal only while the file is unchanged.
type logFile struct {
	path     string
	size     int64
	modified int64 // in nanoseconds
}

func logFileOf(entry store.Entry) logFile {
	return logFile{entry.Path, entry.Size, entry.Modified.UnixNano()}
}

func corrupt(path string, cause error) error {
	return fmt.Errorf("the log file %s is damaged (%w); restore it from a backup or an older object version", path, cause)
}

// readJSON visits the blocks of a commit or a JSON checkpoint in order. Blocks are shared, and must not be changed.
func (t *Table) readJSON(ctx context.Context, file logFile, needStats bool, visit func(*block) error) error {
	small := file.size <= blockSize
	if !small && (needStats || file.size > maxCachedFile) {
		return t.streamJSON(ctx, file, needStats, visit)
	}
	blocks, err := t.parsed.Get(ctx, file, func() (blocks []*block, weight int64, err error) {
		err = t.streamJSON(ctx, file, small, func(b *block) error {
			blocks = append(blocks, b)
			weight += b.weight
			return nil
		})
		return blocks, weight, err
	})
	for i := 0; i < len(blocks) && err == nil; i++ {
		err = visit(blocks[i])
	}
	return err
}

type parsedBlock struct {
	*block
	buffer []byte
	err    error
}

// streamJSON reads the file once, and holds only a few blocks at a time.
func (t *Table) streamJSON(ctx context.Context, file logFile, keepStats bool, visit func(*block) error) error {
	if file.size == 0 {
		return corrupt(file.path, errors.New("it is empty"))
	}
	source, err := t.store.Open(ctx, file.path)
	if err != nil {
		return fmt.Errorf("reading the log file %s: %w", file.path, err)
	}
	defer source.Close()

	lines := &lineReader{source: source, file: file, left: file.size}
	line := 0
	deliver := func(b *block, err error) error {
		line += b.lines
		if err != nil {
			return corrupt(file.path, fmt.Errorf("line %d: %w", line, err))
		}
		b.dateRemoves(file)
		return visit(b)
	}
	if file.size > blockSize {
		return parseInParallel(ctx, lines, keepStats, deliver)
	}
	data, err := lines.next()
	if err != nil {
		return err
	}
	return deliver(parseBlock(data, keepStats))
}

func parseInParallel(ctx context.Context, lines *lineReader, keepStats bool, deliver func(*block, error) error) error {
	window := parallel.Window{Tasks: runtime.GOMAXPROCS(0) + 2}
	// There is room for every buffer: those in the window, the one being filled and the one being delivered.
	lines.spare = make(chan []byte, window.Tasks+2)
	blocks := parallel.StartReadAhead(ctx, window, func(_ context.Context, start parallel.StartFunc[parsedBlock]) error {
		for lines.left > 0 {
			data, err := lines.next()
			if err != nil {
				return err
			}
			err = start(0, func() (parsedBlock, error) {
				// The parser's error travels with its block, because only deliver knows the line's number.
				b, err := parseBlock(data, keepStats)
				return parsedBlock{b, data, err}, nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	defer blocks.Close()
	return blocks.Each(func(b parsedBlock) error {
		lines.spare <- b.buffer
		return deliver(b.block, b.err)
	})
}

// dateRemoves gives undated remove actions the time of their commit, so that retention covers them.
func (b *block) dateRemoves(file logFile) {
	for i := range b.files {
		if a := &b.files[i]; a.remove && a.time == 0 {
			a.time = file.modified / int64(time.Millisecond)
		}
	}
}

// lineReader cuts a file into runs of whole lines.
type lineReader struct {
	source  io.Reader
	file    logFile
	left    int64
	partial []byte
	spare   chan []byte
}

func (r *lineReader) next() ([]byte, error) {
	var data []byte
	select {
	case data = <-r.spare:
	default:
	}
	data = append(data[:0], r.partial...)
	for len(data) <= maxLineSize {
		start := len(data)
		end := start + int(min(r.left, int64(max(blockSize-start, start))))
		if end > cap(data) {
			data = append(make([]byte, 0, end), data...)
		}
		data = data[:end]
		if _, err := io.ReadFull(r.source, data[start:]); err != nil {
			return nil, fmt.Errorf("reading the log file %s: %w", r.file.path, err)
		}
		r.left -= int64(end - start)
		if r.left == 0 {
			return data, nil
		}
		if cut := bytes.LastIndexByte(data, '\n') + 1; cut > 0 {
			r.partial = append(r.partial[:0], data[cut:]...)
			return data[:cut], nil
		}
	}
	return nil, corrupt(r.file.path, fmt.Errorf("a line is longer than %d MB", maxLineSize>>20))
}
