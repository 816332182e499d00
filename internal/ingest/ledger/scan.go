package ledger

import (
	"context"
	"slices"
	"time"
)

// ModifiedIn returns the entries whose time is in one of these seconds since 1970.
// New files are mostly later than every entry, and then nothing is read.
func (l *Ledger) ModifiedIn(ctx context.Context, seconds []int64) ([]Entry, error) {
	seconds = slices.Compact(slices.Sorted(slices.Values(seconds)))
	segments := slices.DeleteFunc(slices.Clone(l.segments), func(s segment) bool {
		next, _ := slices.BinarySearch(seconds, s.Oldest)
		return s.Version > 1 && (next == len(seconds) || seconds[next] > s.Newest)
	})
	return l.scan(ctx, segments, func(e *Entry) bool {
		_, wanted := slices.BinarySearch(seconds, e.second())
		return wanted && e.Size > 0
	})
}

// Select reads the whole ledger, and returns the entries that are wanted.
func (l *Ledger) Select(ctx context.Context, wanted func(*Entry) bool) ([]Entry, error) {
	return l.scan(ctx, l.segments, wanted)
}

func (l *Ledger) scan(ctx context.Context, segments []segment, wanted func(*Entry) bool) ([]Entry, error) {
	var seen []Entry
	for _, s := range segments {
		r, err := l.openSegment(ctx, s)
		if err != nil {
			return nil, err
		}
		for first := 0; first < 1<<s.Bits; first += maxRun {
			entries, err := r.read(ctx, first, min(first+maxRun, 1<<s.Bits)-1)
			if err != nil {
				return nil, err
			}
			for i := range entries {
				if wanted(&entries[i]) {
					seen = append(seen, entries[i])
				}
			}
		}
	}
	return l.current(ctx, seen)
}

// current drops the entries that a newer object has replaced, and repeats.
func (l *Ledger) current(ctx context.Context, entries []Entry) ([]Entry, error) {
	keys := make([]Key, len(entries))
	for i := range entries {
		keys[i] = entries[i].Key
	}
	newest, err := l.Lookup(ctx, keys)
	if err != nil {
		return nil, err
	}
	var kept []Entry
	for i, e := range entries {
		if e == newest[i] {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(a, b Entry) int { return a.Key.compare(b.Key) })
	return slices.Compact(kept), nil
}

func (e *Entry) second() int64 { return time.Unix(0, e.Modified).Unix() }

// cover widens the segment's range of times to hold an entry.
func (s *segment) cover(e *Entry) {
	if e.Size > 0 {
		s.Oldest = min(s.Oldest, e.second())
		s.Newest = max(s.Newest, e.second())
	}
}
