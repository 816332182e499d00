package output

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"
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
	sorted  sync.Pool

	mutex sync.Mutex
	spool spool
	// byValues is keyed by encoded values, and byKey by Partition.Key, under which some of those are one.
	byValues, byKey map[string]*queue
}

// runs are packed rows, cut wherever the partition changes.
type runs struct {
	rows, keys []byte
	ends       [][2]int
}

func newPartitioned(t *target) *partitioned {
	p := &partitioned{
		target: t, columns: t.write.Info().PartitionColumns, spool: spool{budget: t.Memory, dir: t.TempDir},
		byValues: map[string]*queue{}, byKey: map[string]*queue{}, sorted: sync.Pool{New: func() any { return new(runs) }},
	}
	for _, c := range p.columns {
		p.sources = append(p.sources, t.find(c.Source))
	}
	return p
}

func (p *partitioned) Write(columns []*column.Vector, rows int) error {
	r := p.sorted.Get().(*runs)
	defer func() {
		if !p.spool.isHuge(r.rows) {
			p.sorted.Put(r)
		}
	}()
	r.rows = r.rows[:0]
	r.keys = r.keys[:0]
	r.ends = r.ends[:0]
	source := newPacker(p.leaves, columns)
	var key, last []byte
	for row := range rows {
		key = p.appendKey(key[:0], &source)
		if row == 0 || !bytes.Equal(key, last) {
			r.keys = append(r.keys, key...)
			r.ends = append(r.ends, [2]int{})
			last = r.keys[len(r.keys)-len(key):]
		}
		r.rows = source.appendRow(r.rows)
		r.ends[len(r.ends)-1] = [2]int{len(r.keys), len(r.rows)}
	}
	return p.enqueue(r)
}

// appendKey encodes the partition values of the next row, each after its length plus one, or 0 for null.
func (p *partitioned) appendKey(dst []byte, source *packer) []byte {
	var scratch [16]byte
	for i, leaf := range p.sources {
		if leaf < 0 {
			dst = append(dst, 0)
			continue
		}
		value, present := source.peek(leaf)
		if c := &p.columns[i]; present && c.Apply != nil {
			decoded, _ := p.leaves[leaf].Field.Decode(value) // It fails only on a wrong width, which a column cannot hold.
			decoded = c.Apply(decoded)
			if decoded != nil {
				value = c.Encode(scratch[:0], decoded)
			}
			present = decoded != nil
		}
		if present {
			dst = append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
		} else {
			dst = append(dst, 0)
		}
	}
	return dst
}

func (p *partitioned) enqueue(r *runs) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var start [2]int
	for _, end := range r.ends {
		q, err := p.queueOf(r.keys[start[0]:end[0]])
		if err != nil {
			return err
		}
		if err := p.spool.add(q, r.rows[start[1]:end[1]]); err != nil {
			return err
		}
		start = end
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
	queues := p.spool.queues
	slices.SortFunc(queues, func(a, b *queue) int { return strings.Compare(a.partition.Key, b.partition.Key) })
	written := make([]table.PartitionFiles, len(queues))
	free := semaphore.NewWeighted(p.writerMemory)
	err := parallel.ForEach(p.ctx, len(queues), p.writers, func(ctx context.Context, i int) (err error) {
		needed := min(p.memoryToWrite(queues[i]), p.writerMemory)
		if err := free.Acquire(ctx, needed); err != nil {
			return err
		}
		defer free.Release(needed)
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
	err = p.spool.drain(q, func(rows []byte) error {
		for len(rows) > 0 {
			if u.bytes >= writeBytes {
				if err := w.add(u.columns, u.rows); err != nil {
					return err
				}
				u.reset()
			}
			rows = u.takeRow(rows)
		}
		return nil
	})
	if err == nil {
		err = w.add(u.columns, u.rows)
	}
	return w.finish(err)
}

func (p *partitioned) Abort() { p.spool.close() }
