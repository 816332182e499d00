package rewrite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// spill keeps sorted runs in a temporary folder, as Parquet files with the sort key as one more column.
type spill struct {
	*run
	fields []schema.Field
	// width counts the leaves, and the key.
	width int
	dir   string
	runs  []table.NewFile
	// bytes is the size of all rows in memory.
	rows, bytes int64
}

func (s *spill) remove() {
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

// pageBytes is small, because a merge holds a page of every column of every run.
func (s *spill) pageBytes() int { return int(min(256<<10, max(16<<10, s.memory/768/int64(s.width)))) }

func (s *spill) add(ctx context.Context, sorted *sortedRows) error {
	if sorted.rows == 0 {
		return nil
	}
	if s.dir == "" {
		dir, err := os.MkdirTemp(s.tempDir, "desilt-sort-")
		if err != nil {
			return fmt.Errorf("cannot make a folder for the sort to spill into: %w", err)
		}
		s.dir, err = filepath.Abs(dir)
		if err != nil {
			return err
		}
	}
	s.rows, s.bytes, sorted.curve = s.rows+sorted.rows, s.bytes+sorted.bytes, nil
	run, err := s.writeRun(ctx, sorted)
	s.runs = append(s.runs, run)
	return err
}

func (s *spill) writeRun(ctx context.Context, src source) (table.NewFile, error) {
	key := schema.Field{Name: filepath.Base(s.dir), Required: true, Type: schema.Type{Kind: schema.Binary}}
	w, err := s.newWriter(ctx, writerSpec{
		store: local.New(), dir: filepath.ToSlash(s.dir), fields: append(slices.Clip(s.fields), key), codec: format.Snappy,
		groupBytes: s.groupBytes() / 2, batchBytes: s.batchBytes(), pageBytes: s.pageBytes(), workers: s.cores, unindexed: true,
		keyValues: func() map[string]string { return nil },
	})
	if err != nil {
		return table.NewFile{}, err
	}
	defer w.Abort()
	var files []table.NewFile
	if err = w.drain(src); err == nil {
		files, err = w.Close()
	}
	if err != nil {
		return table.NewFile{}, fmt.Errorf("cannot spill the sort; set TMPDIR to a disk with more room: %w", err)
	}
	return files[0], nil
}

// drainInto merges the runs, in several passes if too many would be open at once.
func (s *spill) drainInto(ctx context.Context, w *Writer, progress sortProgress) error {
	const perCursor = 24 << 10
	perRun := 4*max(int64(s.width*s.pageBytes()), s.bytes/s.rows) + perCursor*int64(s.width)
	for most := int(max(2, s.memory/2/perRun)); len(s.runs) > most; {
		var longer []table.NewFile
		for runs := range slices.Chunk(s.runs, most) {
			err := s.merge(ctx, runs, sortProgress{}, func(merged source) error {
				run, err := s.writeRun(ctx, merged)
				longer = append(longer, run)
				return err
			})
			if err != nil {
				return err
			}
			discard(ctx, local.New(), runs)
		}
		s.runs = longer
	}
	return s.merge(ctx, s.runs, progress, w.drain)
}

func (s *spill) merge(ctx context.Context, runs []table.NewFile, progress sortProgress, drain func(source) error) error {
	merged := &mergedRuns{sortProgress: progress}
	defer merged.close()
	for _, run := range runs {
		if err := merged.open(ctx, run, int64(s.width*s.pageBytes())); err != nil {
			return err
		}
	}
	merged.bytes = int64(float64(s.bytes) * float64(merged.rows) / float64(s.rows))
	return drain(merged)
}
