package parquet

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/base/pool"
)

// bridgedGap is the most unwanted bytes that are read to save a request.
const bridgedGap = 256 << 10

// extent is a part of a file. Its data is nil until it is read.
type extent struct {
	start, end int64
	data       []byte
}

// Prefetch reads some leaves into memory, so that their cursors wait for nothing.
// It reads none if they would take more than limit bytes.
func (p *Projection) Prefetch(ctx context.Context, f *File, leaves []int, limit int64) error {
	b, err := p.Bind(f)
	if err != nil {
		return err
	}
	extents := f.extentsOf(b, leaves)
	for _, e := range extents {
		limit -= e.end - e.start
		if limit < 0 {
			return nil
		}
	}
	for _, e := range extents {
		e.data = pool.Get(int(e.end - e.start))
		f.prefetched = append(f.prefetched, e)
		if err := f.readAt(ctx, e.data, e.start); err != nil {
			return f.wrap(err)
		}
	}
	return nil
}

// extentsOf returns, in order, the parts to read for the leaves' chunks that are not in memory.
func (f *File) extentsOf(b *Binding, leaves []int) (joined []extent) {
	var wanted []extent
	for _, group := range f.RowGroups {
		for _, leaf := range leaves {
			if at := b.sources[leaf].column; at >= 0 && group.Rows > 0 {
				if c := &group.chunks[at]; f.inMemory(c) == nil {
					wanted = append(wanted, extent{start: c.start, end: c.start + c.size})
				}
			}
		}
	}
	slices.SortFunc(wanted, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for _, e := range wanted {
		if last := len(joined) - 1; last >= 0 && e.start <= joined[last].end+bridgedGap {
			joined[last].end = max(joined[last].end, e.end)
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

// inMemory returns the bytes of a chunk, or nil if they have yet to be read.
func (f *File) inMemory(c *chunk) []byte {
	if at := c.start - (f.size - int64(len(f.tail))); at >= 0 {
		return f.tail[at:][:c.size]
	}
	i := sort.Search(len(f.prefetched), func(i int) bool { return f.prefetched[i].end >= c.start+c.size })
	if i == len(f.prefetched) || f.prefetched[i].start > c.start {
		return nil
	}
	return f.prefetched[i].data[c.start-f.prefetched[i].start:][:c.size]
}
