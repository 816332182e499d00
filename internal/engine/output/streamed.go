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
	dealer   *sorting.Dealer
	cores    int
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
	// Several keys may be one partition, whose writer takes one group at a time.
	groups := map[*table.Partition][]int{}
	for group := range s.splitter.keys.Len() {
		q, err := s.queued.queueOf(s.splitter.keys.At(group))
		if err != nil {
			return err
		}
		groups[q.partition] = append(groups[q.partition], group)
	}
	// Each writer would keep buffers the size of the largest rows that it has had.
	if len(s.queued.byKey) > s.maxWriters || int64(batchSize(columns)) > s.groupBytes {
		if err := s.finish(); err != nil {
			return err
		}
		return s.queued.Write(columns, rows)
	}
	return s.deal(columns, groups)
}

// deal gives each partition's writer its groups of the rows.
func (s *streamed) deal(columns []*column.Vector, groups map[*table.Partition][]int) error {
	partitions := slices.SortedFunc(maps.Keys(groups), comparePartitions)
	for _, partition := range partitions {
		if err := s.openWriter(partition); err != nil {
			return err
		}
	}
	s.splitter.sortByGroup()
	err := parallel.ForEach(s.queued.ctx, len(columns), s.cores, func(_ context.Context, leaf int) error {
		s.dealer.Set(leaf, columns[leaf])
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.ForEach(s.queued.ctx, len(partitions), s.cores, func(_ context.Context, i int) error {
		return s.writeGroups(s.writers[partitions[i]], groups[partitions[i]])
	})
}

func (s *streamed) openWriter(partition *table.Partition) error {
	if s.writers[partition] != nil {
		return nil
	}
	w, err := s.newWriter(partition.Dir)
	if err != nil {
		return err
	}
	s.writers[partition] = &fileWriter{Writer: w, stored: s.queued.stored}
	return nil
}

func (s *streamed) writeGroups(w *fileWriter, groups []int) error {
	for _, group := range groups {
		rows := s.splitter.rowsOf(group)
		err := s.dealer.Deal(rows, func(columns []*column.Vector) error { return w.add(columns, len(rows)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func comparePartitions(a, b *table.Partition) int { return strings.Compare(a.Key, b.Key) }

// finish ends the streaming, and completes its files.
func (s *streamed) finish() error {
	partitions := slices.SortedFunc(maps.Keys(s.writers), comparePartitions)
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
