package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/table"
)

// mergeEntries is about how many entries a merge holds in memory.
const mergeEntries = 1 << 16

// Draft is a stored object that counts once its Marker is committed.
type Draft struct {
	Marker table.Marker
	base   *Ledger
}

// Write stores the ledger with these entries added or replaced.
func (l *Ledger) Write(ctx context.Context, entries []Entry) (*Draft, error) {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int { return a.Key.compare(b.Key) })
	m := merge{ledger: l, added: entries, total: int64(len(entries)), kept: l.segments}
	for len(m.kept) > 0 && m.kept[0].Entries <= 2*m.total {
		r, err := l.openSegment(ctx, m.kept[0])
		if err != nil {
			return nil, err
		}
		m.absorbed = append(m.absorbed, r)
		m.total += r.Entries
		m.kept = m.kept[1:]
	}
	for sequence := slices.Max(append([]int64{l.Sequence}, l.stored...)) + 1; ; sequence++ {
		write := func(w io.Writer) error { return m.write(ctx, w, sequence) }
		err := l.store.CreateIfAbsent(ctx, l.path(sequence), write)
		if err == nil {
			return &Draft{table.Marker{Writer: Writer, Sequence: sequence, Previous: l.Sequence}, l}, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}

// Discard removes a draft that is known not to be committed. What remains is harmless.
func (d *Draft) Discard(ctx context.Context) {
	d.base.store.Delete(ctx, []string{d.base.path(d.Marker.Sequence)})
}

// Prune removes the objects that were out of use before the draft was committed. Another writer may yet overwrite
// that commit, which brings back the ledger that it followed. So that one stays whole until the next Prune, with
// the drafts that other ingests have made on it.
func (d *Draft) Prune(ctx context.Context) {
	var paths []string
	for _, sequence := range d.base.stored {
		inUse := slices.ContainsFunc(d.base.segments, func(s segment) bool { return s.Sequence == sequence })
		if sequence < d.base.Sequence && !inUse {
			paths = append(paths, d.base.path(sequence))
		}
	}
	d.base.store.Delete(ctx, paths)
}

type merge struct {
	ledger   *Ledger
	added    []Entry
	absorbed []*segmentReader
	kept     []segment
	// total counts replaced entries twice.
	total int64
}

func (m *merge) write(ctx context.Context, w io.Writer, sequence int64) error {
	own := segment{
		Sequence: sequence,
		Bits:     bitsFor(m.total, bucketEntries),
		Version:  formatVersion,
		Oldest:   math.MaxInt64,
		Newest:   math.MinInt64,
	}
	partBits := bitsFor(m.total, mergeEntries)
	var index, data []byte
	bucket := 0
	for part := range 1 << partBits {
		entries, err := m.part(ctx, part, partBits)
		if err != nil {
			return err
		}
		data = data[:0]
		for ; bucket>>(own.Bits-partBits) == part; bucket++ {
			start := len(data)
			for len(entries) > 0 && entries[0].Key.bucket(own.Bits) == bucket {
				entry := entries[0]
				if entry.Batch == ThisBatch {
					entry.Batch = sequence
				}
				data = entry.appendTo(data)
				own.Entries++
				own.cover(&entry)
				entries = entries[1:]
			}
			index = binary.LittleEndian.AppendUint32(index, uint32(own.Entries))
			index = binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(data[start:]))
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	head := trailer{formatVersion, m.ledger.tableID, m.ledger.Sequence, append([]segment{own}, m.kept...)}
	tail, err := head.appendTo(index)
	if err == nil {
		_, err = w.Write(tail)
	}
	return err
}

// part returns in order the newest entry of each key whose leading bits are these.
func (m *merge) part(ctx context.Context, part, bits int) ([]Entry, error) {
	within := func(entries []Entry) []Entry {
		from := func(part int) int {
			return sort.Search(len(entries), func(i int) bool { return entries[i].Key.bucket(bits) >= part })
		}
		return entries[from(part):from(part+1)]
	}
	merged := within(m.added)
	for _, r := range m.absorbed {
		older, err := r.read(ctx, part<<r.Bits>>bits, ((part+1)<<r.Bits-1)>>bits)
		if err != nil {
			return nil, err
		}
		merged = overlay(merged, within(older))
	}
	return merged, nil
}

func overlay(newer, older []Entry) []Entry {
	merged := make([]Entry, 0, len(newer)+len(older))
	for len(newer) > 0 && len(older) > 0 {
		switch order := newer[0].Key.compare(older[0].Key); {
		case order < 0:
			merged = append(merged, newer[0])
			newer = newer[1:]
		case order > 0:
			merged = append(merged, older[0])
			older = older[1:]
		default:
			older = older[1:]
		}
	}
	return append(append(merged, newer...), older...)
}
