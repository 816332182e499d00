package output

import (
	"context"
	"encoding/binary"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// writeBytes is how much is handed to a file's writer at a time.
const writeBytes = 1 << 20

// partitioned queues all rows by partition and then writes the partitions in
// turn, so that only a few writers are open however many partitions there are.
type partitioned struct {
	*target
	columns []table.PartitionColumn
	// sources are the leaves that the partition values come from.
	sources []int

	mutex sync.Mutex
	spool spool
	// byValues is keyed by encoded values, and byKey by Partition.Key, under which some of those are one.
	byValues, byKey map[string]*queue
}

func newPartitioned(t *target) *partitioned {
	p := &partitioned{
		target: t, columns: t.write.Info().PartitionColumns, spool: spool{budget: t.Memory, dir: t.TempDir},
		byValues: map[string]*queue{}, byKey: map[string]*queue{},
	}
	for _, c := range p.columns {
		p.sources = append(p.sources, t.find(c.Source))
	}
	return p
}

func (p *partitioned) Write(columns []*column.Vector, rows int) error {
	s := splitters.Get().(*splitter)
	size := batchSize(columns)
	if !p.spool.isHuge(size) {
		defer splitters.Put(s)
	}
	s.group(p, columns, rows)
	s.pack(p.leaves, columns, size)
	defer clear(s.packs)

	p.mutex.Lock()
	defer p.mutex.Unlock()
	for group, pack := range s.packs {
		q, err := p.queueOf(s.keys.At(group))
		if err != nil {
			return err
		}
		if err := p.spool.add(q, pack); err != nil {
			return err
		}
	}
	return nil
}

func (p *partitioned) queueOf(key []byte) (q *queue, err error) {
	q = p.byValues[string(key)]
	if q != nil {
		return q, nil
	}
	values := make([]schema.Value, len(p.columns))
	for i, rest := 0, key; i < len(values); i++ {
		size, n := binary.Uvarint(rest)
		rest = rest[n:]
		if size > 0 {
			values[i], err = p.columns[i].Decode(rest[:size-1])
			if err != nil {
				return nil, err
			}
			rest = rest[size-1:]
		}
	}
	partition, err := p.write.Partition(values)
	if err != nil {
		return nil, err
	}
	q = p.byKey[partition.Key]
	if q == nil {
		q = &queue{partition: partition}
		p.byKey[partition.Key] = q
		p.spool.queues = append(p.spool.queues, q)
	}
	p.byValues[string(key)] = q
	return q, nil
}

func (p *partitioned) Close() ([]table.PartitionFiles, error) {
	defer p.spool.close()
	if err := p.spool.wait(); err != nil {
		return nil, err
	}
	// A queue is empty if all its rows were streamed.
	queues := slices.DeleteFunc(p.spool.queues, func(q *queue) bool { return q.size == 0 })
	slices.SortFunc(queues, func(a, b *queue) int { return comparePartitions(a.partition, b.partition) })
	written := make([]table.PartitionFiles, len(queues))
	free := semaphore.NewWeighted(p.writerMemory)
	err := parallel.ForEach(p.ctx, len(queues), p.writers, func(ctx context.Context, i int) (err error) {
		needed := min(p.memoryToWrite(queues[i]), p.writerMemory)
		if err := free.Acquire(ctx, needed); err != nil {
			return err
		}
		defer free.Release(needed)
		if p.spool.isHuge(int(queues[i].largest)) {
			debug.FreeOSMemory() // Huge rows leave no room for the last writer's garbage.
		}
		written[i].Partition = queues[i].partition
		written[i].Files, err = p.writeQueue(ctx, queues[i])
		return err
	})
	return written, err
}

// memoryToWrite returns about what a partition's writer holds: a row group in the making and one being written,
// copies of the largest rows, and each column's buffers.
func (p *partitioned) memoryToWrite(q *queue) int64 {
	const columnBytes = 16 << 10
	return min(3*q.size, p.Memory/2) + 4*q.largest + int64(len(p.leaves))*columnBytes
}

func (p *partitioned) writeQueue(ctx context.Context, q *queue) ([]table.NewFile, error) {
	w, err := p.open(ctx, q.partition)
	if err != nil {
		return nil, err
	}
	u := newUnpacker(p.leaves)
	err = p.spool.drain(q, func(packs []byte) error {
		for len(packs) > 0 {
			if u.bytes >= writeBytes {
				if err := w.add(u.columns, u.rows); err != nil {
					return err
				}
				if p.spool.isHuge(u.bytes) {
					debug.FreeOSMemory() // The writer's copy of a huge row must be free before it makes the next.
				}
				u.reset()
			}
			packs = u.takePack(packs)
		}
		return nil
	})
	if err == nil {
		err = w.add(u.columns, u.rows)
	}
	return w.finish(err)
}

func (p *partitioned) Abort() { p.spool.close() }
