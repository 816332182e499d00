package ledger

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
)

const (
	// maxGap is how many unwanted buckets are cheaper to read than another request.
	maxGap = 8
	maxRun = 512
)

// Lookup returns the entry of each key, or a zero Entry.
func (l *Ledger) Lookup(ctx context.Context, keys []Key) ([]Entry, error) {
	found := make([]Entry, len(keys))
	if len(l.segments) == 0 {
		return found, nil
	}
	wanted := make([]int, len(keys))
	for i := range wanted {
		wanted[i] = i
	}
	slices.SortFunc(wanted, func(a, b int) int { return keys[a].compare(keys[b]) })
	for _, s := range l.segments {
		if len(wanted) == 0 {
			break
		}
		if err := l.search(ctx, s, keys, wanted, found); err != nil {
			return nil, err
		}
		wanted = slices.DeleteFunc(wanted, func(i int) bool { return found[i].Key == keys[i] })
	}
	return found, nil
}

// search fills found for those of the wanted keys, which are in order, that the segment has.
func (l *Ledger) search(ctx context.Context, s segment, keys []Key, wanted []int, found []Entry) error {
	r, err := l.openSegment(ctx, s)
	if err != nil {
		return err
	}
	bucket := func(i int) int { return keys[i].bucket(s.Bits) }
	// Keys in buckets that lie close together share one read.
	var runs [][]int
	for rest := wanted; len(rest) > 0; {
		n := 1
		for n < len(rest) && bucket(rest[n])-bucket(rest[n-1]) <= maxGap && bucket(rest[n])-bucket(rest[0]) < maxRun {
			n++
		}
		runs = append(runs, rest[:n])
		rest = rest[n:]
	}
	compare := func(e Entry, k Key) int { return e.Key.compare(k) }
	return parallel.ForEach(ctx, len(runs), l.store.Concurrency(), func(ctx context.Context, n int) error {
		run := runs[n]
		entries, err := r.read(ctx, bucket(run[0]), bucket(run[len(run)-1]))
		for _, i := range run {
			if at, ok := slices.BinarySearchFunc(entries, keys[i], compare); ok {
				found[i] = entries[at]
			}
		}
		return err
	})
}

type segmentReader struct {
	segment
	ledger *Ledger
	index  []byte
}

func (l *Ledger) openSegment(ctx context.Context, s segment) (*segmentReader, error) {
	r := &segmentReader{segment: s, ledger: l, index: make([]byte, slotSize<<s.Bits)}
	err := l.store.ReadAt(ctx, l.path(s.Sequence), r.index, s.Entries*s.entrySize())
	for bucket := 0; err == nil && bucket < 1<<s.Bits; bucket++ {
		if r.start(bucket) > r.start(bucket+1) || r.start(1<<s.Bits) != s.Entries {
			err = errDamaged
		}
	}
	return r, l.explain(ctx, s.Sequence, err)
}

// start returns the number of entries before a bucket.
func (r *segmentReader) start(bucket int) int64 {
	if bucket == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint32(r.index[(bucket-1)*slotSize:]))
}

// read returns the entries of the buckets from first to last.
func (r *segmentReader) read(ctx context.Context, first, last int) ([]Entry, error) {
	base := r.start(first)
	l := r.ledger
	size := r.entrySize()
	data := make([]byte, (r.start(last+1)-base)*size)
	if len(data) > 0 {
		if err := l.store.ReadAt(ctx, l.path(r.Sequence), data, base*size); err != nil {
			return nil, l.explain(ctx, r.Sequence, err)
		}
	}
	for bucket := first; bucket <= last; bucket++ {
		part := data[(r.start(bucket)-base)*size : (r.start(bucket+1)-base)*size]
		if crc32.ChecksumIEEE(part) != binary.LittleEndian.Uint32(r.index[bucket*slotSize+4:]) {
			return nil, l.explain(ctx, r.Sequence, errDamaged)
		}
	}
	entries := make([]Entry, int64(len(data))/size)
	for i := range entries {
		entries[i] = decodeEntry(data[int64(i)*size:][:size])
	}
	return entries, nil
}
