package ingest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/store"
)

// change is a ledger entry that a move replaces. The round's first commit records it.
type change struct{ before, after ledger.Entry }

// content identifies a file's bytes, or the first of them.
type content struct {
	size int64
	hash uint64
}

// suspect is a file that may be a loaded one under a new name.
type suspect struct {
	*file
	// rotatedFrom are the entries of the names that its own was made from. It may have grown since they were loaded.
	rotatedFrom []ledger.Entry
	// sameTime says that some entry whose file may be gone has its time.
	sameTime bool
	// found holds its whole content, and its start at the size of each of rotatedFrom, in each layer of compression.
	found []match
	// own is its bytes as they are stored.
	own content
}

type match struct {
	content
	whole, decompressed bool
}

// mover recognises the loaded files that were moved, renamed or compressed.
type mover struct {
	*run
	source *listing
	// listed has the source's files by key, including those that are not to be loaded.
	listed map[ledger.Key]*file
	// byContent has the entries that share their time with a suspect.
	byContent map[content][]ledger.Entry
	// released holds the keys of the entries that have passed to another name.
	released map[ledger.Key]bool
}

// followMoves gives each moved file the entry of its old name, and empties that, so that the name is free again.
func (r *run) followMoves(ctx context.Context, l *ledger.Ledger, source *listing, pending []*file) error {
	r.changes = map[ledger.Key]change{}
	// Of a source that is one file, nothing shows that another is gone.
	if l.Sequence == 0 || len(pending) == 0 || source.single {
		return nil
	}
	m := &mover{run: r, source: source, listed: source.byKey(), released: map[ledger.Key]bool{}}
	suspects, err := m.findSuspects(ctx, l, pending)
	if err != nil {
		return err
	}
	files := make([]*file, len(suspects))
	byFile := map[*file]*suspect{}
	for i, s := range suspects {
		files[i] = s.file
		byFile[s.file] = s
	}
	err = r.inParallel(ctx, files, func() (visitor, func() error) {
		return func(_ int, f *file) error { return m.readContent(ctx, byFile[f]) }, nil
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

func (m *mover) findSuspects(ctx context.Context, l *ledger.Ledger, pending []*file) ([]*suspect, error) {
	var suspects []*suspect
	var times []int64
	var keys []ledger.Key
	var askers []*suspect
	sources := map[uint64]bool{ledger.UnknownSource: true}
	for _, f := range pending {
		if f.link != nil {
			continue
		}
		s := &suspect{file: f}
		suspects = append(suspects, s)
		times = append(times, f.Modified.Unix())
		sources[f.source] = true
		for _, key := range m.keysBeforeRotation(f.name) {
			keys = append(keys, key)
			askers = append(askers, s)
		}
	}
	entries, err := l.Lookup(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		isEarlier := entry.Modified/int64(time.Second) <= askers[i].Modified.Unix()
		if entry.Taken > 0 && isEarlier && m.mayBeGone(ctx, entry) {
			askers[i].rotatedFrom = append(askers[i].rotatedFrom, entry)
		}
	}
	goneTimes, err := m.findGone(ctx, l, times, sources)
	if err != nil {
		return nil, err
	}
	for _, s := range suspects {
		s.sameTime = goneTimes[s.Modified.UnixNano()]
	}
	return slices.DeleteFunc(suspects, func(s *suspect) bool { return !s.sameTime && len(s.rotatedFrom) == 0 }), nil
}

// findGone fills byContent from the entries of these seconds, and returns the times that their files may now show.
func (m *mover) findGone(
	ctx context.Context, l *ledger.Ledger, seconds []int64, sources map[uint64]bool,
) (map[int64]bool, error) {
	entries, err := l.ModifiedIn(ctx, seconds)
	m.byContent = map[content][]ledger.Entry{}
	times := map[int64]bool{}
	for _, entry := range entries {
		if !sources[entry.Source] || !m.mayBeGone(ctx, entry) {
			continue
		}
		id := content{entry.Size, entry.Hash}
		m.byContent[id] = append(m.byContent[id], entry)
		for _, copied := range copiedTimes(entry.Modified) {
			times[copied] = true
		}
	}
	return times, err
}

// copiedTimes returns what a time becomes when a tool gives it to a new file. Some drop the finer digits.
func copiedTimes(nanos int64) []int64 {
	return []int64{nanos, nanos - nanos%1e3, nanos - nanos%1e6, nanos - nanos%1e9}
}

func (m *mover) keysBeforeRotation(name string) (keys []ledger.Key) {
	for _, former := range namesBeforeRotation(name) {
		keys = append(keys, m.source.keyOf(former))
	}
	for _, former := range append(namesWithoutLastNumber(name), withoutInnerNumber(name)) {
		if former == "" || m.source.sourceOf(former) != m.source.sourceOf(name) {
			continue
		}
		key := m.source.keyOf(former)
		// Separate batches have names such as data-2.csv. Only a new data.csv shows that to be a rotation.
		isLikeBatch := former == withoutInnerNumber(name) && formatOf(former) != ""
		if (m.listed[key] != nil || !isLikeBatch) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// mayBeGone reports whether the source lacks an entry's file as it was.
func (m *mover) mayBeGone(ctx context.Context, entry ledger.Entry) bool {
	differs := func(e store.Entry) bool { return e.Size != entry.Size || e.Modified.UnixNano() != entry.Modified }
	f := m.listed[entry.Key]
	if f == nil || differs(f.Entry) {
		return true
	}
	if _, onDisk := m.Source.Store.(store.InPlace); !onDisk {
		return false
	}
	// A file that was moved while the folder was listed shows under both names.
	now, err := m.Source.Store.Stat(ctx, f.Path)
	return err != nil || differs(now)
}

// isGone reports whether an entry's name is free, or now holds other content.
func (m *mover) isGone(ctx context.Context, entry ledger.Entry) (bool, error) {
	f := m.listed[entry.Key]
	if f == nil {
		return true, nil
	}
	intact, err := startsAsLoaded(ctx, m.Source.Store, &file{Entry: f.Entry, prior: entry})
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return !intact, err
}

// readContent fills s.found. A file that changes meanwhile, or cannot be decompressed, is left to the load.
func (m *mover) readContent(ctx context.Context, s *suspect) error {
	source, err := m.Source.Store.Open(ctx, s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		s.waiting = true
		return nil
	}
	if err != nil {
		return err
	}
	defer source.Close()
	watched := &watchedReader{Reader: io.LimitReader(source, s.Size)}
	var hashers []*contentHasher
	var reader io.Reader = watched
	for depth := 0; reader != nil && depth <= maxCompressions; depth++ {
		hasher := &contentHasher{wanted: s.rotatedFrom, decompressed: depth > 0}
		hashers = append(hashers, hasher)
		buffered := bufio.NewReader(io.TeeReader(reader, hasher))
		hasher.rest = buffered
		head, _ := buffered.Peek(magicLength)
		reader, _ = new(decompressor).open(compressionOf(head, s.name, depth), buffered)
	}
	for _, hasher := range slices.Backward(hashers) {
		if _, err := io.Copy(io.Discard, hasher.rest); err == nil {
			s.found = append(s.found, hasher.matches()...)
		}
	}
	s.own = content{watched.size, watched.hash.Sum64()}
	if watched.size != s.Size {
		s.found = nil
		s.waiting = true
	}
	return watched.err
}

// contentHasher hashes one layer of a file, and notes the hash at the size of each wanted entry.
type contentHasher struct {
	wanted       []ledger.Entry
	decompressed bool
	rest         io.Reader
	hash         xxh3.Hasher
	size         int64
	starts       []match
}

func (h *contentHasher) Write(p []byte) (int, error) {
	for _, entry := range h.wanted {
		if n := entry.Size - h.size; n > 0 && n <= int64(len(p)) {
			start := h.hash
			_, _ = start.Write(p[:n]) // A hash cannot fail.
			h.starts = append(h.starts, match{content{entry.Size, start.Sum64()}, false, h.decompressed})
		}
	}
	h.size += int64(len(p))
	return h.hash.Write(p)
}

func (h *contentHasher) matches() []match {
	return append([]match{{content{h.size, h.hash.Sum64()}, true, h.decompressed}}, h.starts...)
}

// recognise gives a suspect the first entry that it matches, if that entry's own file is gone.
func (m *mover) recognise(ctx context.Context, s *suspect) error {
	if s.prior.Taken > 0 {
		// A file that is only touched, or has grown, keeps its own entry.
		if replaced, err := m.isGone(ctx, s.prior); err != nil || !replaced {
			return err
		}
	}
	for _, found := range s.found {
		for _, entry := range slices.Concat(s.rotatedFrom, m.byContent[found.content]) {
			if m.released[entry.Key] || entry.Key == s.key || !m.explains(entry, s, found) {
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
		}
	}
	return nil
}

// explains reports whether a suspect has an entry's content, and also its time or a name made from its own.
func (m *mover) explains(entry ledger.Entry, s *suspect, found match) bool {
	isEntryName := func(name string) bool {
		return m.source.keyOf(name) == entry.Key && m.source.sourceOf(name) == s.source
	}
	if found.content != (content{entry.Size, entry.Hash}) {
		return false
	}
	// Without a new log or a plain suffix of rotation, equal bytes at another time are another file.
	grown := !slices.Contains(s.found, match{found.content, true, found.decompressed})
	rotated := grown || m.listed[entry.Key] != nil || slices.ContainsFunc(namesBeforeRotation(s.name), isEntryName)
	switch {
	case rotated && slices.Contains(s.rotatedFrom, entry):
		return true
	case !found.whole || !slices.Contains(copiedTimes(entry.Modified), s.Modified.UnixNano()):
		return false
	case entry.Source == s.source || slices.Contains(s.rotatedFrom, entry):
		return true
	}
	// An entry of unknown source may be of a folder that is not listed, unless its name can be told from this one.
	return slices.ContainsFunc(namesBeforeMove(s.name), isEntryName)
}

func (m *mover) transfer(entry ledger.Entry, to *suspect, found match) {
	m.released[entry.Key] = true
	if _, refilled := m.changes[entry.Key]; !refilled {
		m.changes[entry.Key] = change{before: entry, after: ledger.Entry{Key: entry.Key}}
	}
	after := entry
	after.Key = to.key
	after.Source = to.source
	switch {
	case found.whole:
		after.Size = to.own.size
		after.Hash = to.own.hash
		after.Modified = to.Modified.UnixNano()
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
