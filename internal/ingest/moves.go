package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/ingest/ledger"
)

const (
	// tellingSize is the size from which the bytes of a truncated file show its copy under an unrelated name.
	// Smaller starts, such as headers and heartbeats, are often equal by chance.
	tellingSize = 4 << 10
	// maxNamedTwins bounds the files that one warning names.
	maxNamedTwins = 10
)

// change is a ledger entry that a move replaces. The round's first commit records it.
type change struct{ before, after ledger.Entry }

// mover recognises the loaded files that were moved, renamed, compressed or decompressed.
type mover struct {
	*run
	source *listing
	// listed has the source's files by key, including those that are not to be loaded.
	listed map[ledger.Key]*file
	// sources are those of the suspects, and the unknown one.
	sources map[uint64]bool
	// byHash has the entries that suspects may have come from, by their bytes and by their decompressed content.
	byHash     map[uint64][]ledger.Entry
	considered map[ledger.Key]bool
	// logSizes are the sizes of those whose files may have grown since, in order.
	logSizes []int64
	// truncated has the times of the files that are in their place but no longer start with what was loaded.
	truncated map[ledger.Key]time.Time
	// released holds the keys of the entries that have passed to another name.
	released map[ledger.Key]bool
}

// followMoves gives each moved file the entry of its old name, and empties that, so that the name is free again.
func (r *run) followMoves(ctx context.Context, l *ledger.Ledger, source *listing, pending []*file) error {
	r.changes = map[ledger.Key]change{}
	r.goneHashes = nil
	// Of a source that is one file, nothing shows that another is gone.
	if l.Sequence == 0 || len(pending) == 0 || source.single {
		return nil
	}
	m := &mover{
		run:        r,
		source:     source,
		listed:     source.byKey(),
		sources:    map[uint64]bool{ledger.UnknownSource: true},
		byHash:     map[uint64][]ledger.Entry{},
		considered: map[ledger.Key]bool{},
		truncated:  map[ledger.Key]time.Time{},
		released:   map[ledger.Key]bool{},
	}
	suspects, err := m.findSuspects(ctx, l, pending)
	if err != nil {
		return err
	}
	err = parallel.ForEach(ctx, len(suspects), r.workersFor(pending, 0), func(ctx context.Context, i int) error {
		return m.readContent(ctx, suspects[i])
	})
	if err != nil {
		return err
	}
	for _, s := range suspects {
		if err := m.recognise(ctx, s); err != nil {
			return err
		}
	}
	for _, f := range pending {
		if c, changed := r.changes[f.key]; changed {
			f.prior = c.after
		}
	}
	return nil
}

// isGone reports whether an entry's name is free, or now holds other content.
func (m *mover) isGone(ctx context.Context, entry ledger.Entry) (bool, error) {
	f := m.listed[entry.Key]
	if f == nil {
		return true, nil
	}
	intact, err := f.startsAs(ctx, m.Source.Store, entry)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return !intact, err
}

// recognise gives a suspect the first entry that it matches, if that entry's own file is gone.
func (m *mover) recognise(ctx context.Context, s *suspect) error {
	if s.prior.Taken > 0 {
		// A file that is only touched, or has grown, keeps its own entry.
		if replaced, err := m.isGone(ctx, s.prior); err != nil || !replaced {
			return err
		}
	}
	awaited := ""
	for _, found := range s.found {
		for _, entry := range slices.Concat(s.rotatedFrom, s.unpackedFrom, m.byHash[found.hash]) {
			if m.released[entry.Key] || entry.Key == s.key {
				continue
			}
			if !m.explains(entry, s, found) {
				s.doubtful = s.doubtful || found.content == contentOf(entry) && m.precedesTruncation(entry, s)
				continue
			}
			gone, err := m.isGone(ctx, entry)
			if err != nil {
				return err
			}
			if gone {
				m.transfer(entry, s, found)
				return nil
			}
			if m.mayAwaitTruncation(s, entry) {
				awaited = m.listed[entry.Key].Path
			}
		}
	}
	if awaited != "" {
		s.waiting = true
		m.warn(s.Path + " waits until it is five minutes old, because it is a copy of " + awaited +
			", whose rotation may not be over; if it is a file of its own, load it now with --settle 0s")
	}
	return nil
}

// mayAwaitTruncation reports whether a suspect is new, and named as a copy that rotation has made of an entry's file.
func (m *mover) mayAwaitTruncation(s *suspect, entry ledger.Entry) bool {
	return s.mayGrow && time.Since(s.Modified) < cutPatience && m.isAmong(entry, s, namesBeforeRotation(s.name))
}

// isAmong reports whether an entry is of one of the names that a suspect may have had.
func (m *mover) isAmong(entry ledger.Entry, s *suspect, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return m.source.keyOf(name) == entry.Key && m.source.sourceOf(name) == s.source
	})
}

// explains reports whether a suspect has an entry's content, and something besides shows it to be that file.
func (m *mover) explains(entry ledger.Entry, s *suspect, found match) bool {
	sameTime := slices.Contains(copiedTimes(entry.Modified), s.Modified.UnixNano())
	unpacked := slices.Contains(s.unpackedFrom, entry)
	if unpacked && entry.Plain == 0 && found == s.found[0] && sameTime && found.size == entry.Taken {
		return true // An older ledger has only the length of the text.
	}
	if found.content != contentOf(entry) && (!found.whole || found.hash != entry.Plain) {
		return false
	}
	// Without a new log or a plain suffix of rotation, equal bytes at another time are another file.
	grown := !slices.Contains(s.found, match{found.content, true, found.decompressed})
	rotated := grown || m.listed[entry.Key] != nil || m.isAmong(entry, s, namesBeforeRotation(s.name))
	switch {
	case rotated && slices.Contains(s.rotatedFrom, entry) || m.wasCopiedAndTruncated(entry, s):
		return true
	case !found.whole:
		return false
	case unpacked || m.wasMovedInBucket(entry, s):
		return true
	case !m.Source.keepsTimes():
		return false
	}
	// An entry of unknown source may be of a folder that is not listed, unless its name can be told from this one.
	return sameTime && (entry.Source == s.source || slices.Contains(s.rotatedFrom, entry) ||
		m.isAmong(entry, s, namesBeforeMove(s.name)))
}

// wasCopiedAndTruncated reports whether a suspect that starts with an entry's bytes is a copy of that entry's file.
func (m *mover) wasCopiedAndTruncated(entry ledger.Entry, s *suspect) bool {
	if !m.precedesTruncation(entry, s) {
		return false
	}
	isSameLog := plainName(m.listed[entry.Key].Path) == plainName(s.Path)
	return entry.Size >= tellingSize || isSameLog || m.nameShowsMove(entry, s)
}

// precedesTruncation reports whether a suspect was written after an entry's file was loaded, and before it lost
// that content.
func (m *mover) precedesTruncation(entry ledger.Entry, s *suspect) bool {
	truncation, found := m.truncated[entry.Key]
	return found && entry.Source == s.source && s.isNoOlderThan(entry) && s.Modified.Unix() <= truncation.Unix()
}

func (m *mover) transfer(entry ledger.Entry, to *suspect, found match) {
	m.released[entry.Key] = true
	if _, refilled := m.changes[entry.Key]; !refilled {
		m.changes[entry.Key] = change{before: entry, after: ledger.Entry{Key: entry.Key}}
	}
	after := to.named(entry)
	after.Plain = 0
	switch {
	case found.whole:
		after.Size = to.own.size
		after.Hash = to.own.hash
		after.Modified = to.Modified.UnixNano()
		if innermost := to.found[0]; innermost.decompressed {
			after.Plain = innermost.hash
		}
		to.touched = true
		to.taken = after
	case found.decompressed:
		// It grew before it was compressed. No bytes of it were loaded as they are now, but its first records were.
		after.Size = 0
		after.Hash = xxh3.Hash(nil)
	}
	to.moved = true
	m.changes[to.key] = change{before: to.prior, after: after}
}

// warnOfTwins names the files that were loaded as new, although they may be loaded ones that have moved.
func (r *run) warnOfTwins(files []*file) {
	var paths []string
	for _, f := range files {
		_, equal := slices.BinarySearch(r.goneHashes, f.taken.Hash)
		if (equal || f.doubtful) && !f.moved && !f.touched && !f.waiting {
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		return
	}
	names := strings.Join(paths[:min(len(paths), maxNamedTwins)], ", ")
	if len(paths) > maxNamedTwins {
		names += fmt.Sprintf(" and %d more", len(paths)-maxNamedTwins)
	}
	r.warn("taken as new, although equal to, or starting as, a loaded file that is gone: " + names +
		"; to keep moved files from loading again, move them out of the source, or keep their path under done/")
}
