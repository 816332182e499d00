package output

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// streamed keeps a writer open for each of a few partitions, so that no rows wait in memory or on disk.
// If the rows turn out to need more memory than that leaves, it finishes its files and queues all later rows.
// It takes one batch at a time.
type streamed struct {
	queued *partitioned
	store  store.Store
	// maxWriters may be open, each with row groups of groupBytes.
	maxWriters int
	groupBytes int64
	newWriter  func(dir string) (*rewrite.Writer, error)

	writers  map[*table.Partition]*fileWriter
	finished []table.PartitionFiles
	ended    bool

	splitter splitter
	pickers  []sorting.Picker
	views    []column.Vector
	picked   []*column.Vector
}

// streamedGroupBytes returns the size of row groups at which so many writers take three quarters of the memory.
// Each holds a row group in the making, its dictionaries, one being written, and each column's buffers.
func streamedGroupBytes(memory int64, writers, leaves int) int64 {
	const columnBytes = 512 << 10
	share := memory * 3 / 4 / int64(max(1, writers))
	return (share - int64(leaves)*columnBytes) / 3
}

func (s *streamed) Write(columns []*column.Vector, rows int) error {
	if s.ended {
		return s.queued.Write(columns, rows)
	}
	s.splitter.group(s.queued, columns, rows)
	partitions := make([]*table.Partition, s.splitter.keys.Len())
	for group := range partitions {
		q, err := s.queued.queueOf(s.splitter.keys.At(group))
		if err != nil {
			return err
		}
		partitions[group] = q.partition
	}
	// Each writer would keep buffers the size of the largest rows that it has had.
	if len(s.queued.byKey) > s.maxWriters || int64(batchSize(columns)) > s.groupBytes {
		if err := s.finish(); err != nil {
			return err
		}
		return s.queued.Write(columns, rows)
	}
	s.splitter.sortByGroup()
	s.pickers = column.Resize(s.pickers, len(columns))
	s.views = column.Resize(s.views, len(columns))
	s.picked = column.Resize(s.picked, len(columns))
	for i, v := range columns {
		if !hasValueInEachRow(v) {
			s.pickers[i].Set(&s.queued.leaves[i], v)
		}
	}
	for group, partition := range partitions {
		if err := s.writeRows(partition, columns, s.splitter.rowsOf(group)); err != nil {
			return err
		}
	}
	return nil
}

func (s *streamed) writeRows(partition *table.Partition, columns []*column.Vector, rows []int32) error {
	if s.writers[partition] == nil {
		w, err := s.newWriter(partition.Dir)
		if err != nil {
			return err
		}
		s.writers[partition] = &fileWriter{Writer: w, stored: s.queued.stored}
	}
	for i, v := range columns {
		if hasValueInEachRow(v) {
			s.views[i] = column.Vector{Entries: len(rows), Values: v.Values, Index: rows}
			s.picked[i] = &s.views[i]
		} else {
			s.picked[i] = s.pickers[i].Pick(rows)
		}
	}
	return s.writers[partition].add(s.picked, len(rows))
}

// finish ends the streaming, and completes its files.
func (s *streamed) finish() error {
	partitions := slices.SortedFunc(maps.Keys(s.writers), func(a, b *table.Partition) int {
		return strings.Compare(a.Key, b.Key)
	})
	finished := make([]table.PartitionFiles, len(partitions))
	err := parallel.ForEach(s.queued.ctx, len(partitions), s.maxWriters, func(_ context.Context, i int) (err error) {
		finished[i].Partition = partitions[i]
		finished[i].Files, err = s.writers[partitions[i]].Close()
		return err
	})
	s.abortWriters()
	*s = streamed{queued: s.queued, store: s.store, finished: finished, ended: true}
	return err
}

// abortWriters removes the files of the writers that have not been closed.
func (s *streamed) abortWriters() {
	for _, w := range s.writers {
		w.Abort()
	}
}

func (s *streamed) Close() ([]table.PartitionFiles, error) {
	var err error
	if !s.ended {
		err = s.finish()
	}
	later, laterErr := s.queued.Close()
	return append(s.finished, later...), cmp.Or(err, laterErr)
}

func (s *streamed) Abort() {
	s.abortWriters()
	s.queued.Abort()
	for _, partition := range s.finished {
		rewrite.Discard(s.queued.ctx, s.store, partition.Files)
	}
}
