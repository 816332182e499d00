package ingest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/store"
)

// content identifies a file's bytes, or the first of them.
type content struct {
	size int64
	hash uint64
}

func contentOf(entry ledger.Entry) content { return content{entry.Size, entry.Hash} }

// match is the content of one layer of a file, or of its start.
type match struct {
	content
	whole, decompressed bool
}

// startsAs reports whether a file starts with an entry's bytes. It remembers its last answer.
func (f *file) startsAs(ctx context.Context, s store.Store, entry ledger.Entry) (bool, error) {
	if f.Size < entry.Size {
		return false, nil
	}
	if f.start == contentOf(entry) {
		return f.startsSo, nil
	}
	source, err := s.Open(ctx, f.Path)
	if err != nil {
		return false, err
	}
	defer source.Close()
	hash := xxh3.New()
	if _, err := io.Copy(hash, io.LimitReader(source, entry.Size)); err != nil {
		return false, err
	}
	f.start = contentOf(entry)
	f.startsSo = hash.Sum64() == entry.Hash
	return f.startsSo, nil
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
		hasher := &contentHasher{stops: m.logSizes, known: m.byHash, decompressed: depth > 0}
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

// contentHasher hashes one layer of a file, and notes where what it has so far is known.
type contentHasher struct {
	// stops are the sizes at which it still has to look, in order.
	stops        []int64
	known        map[uint64][]ledger.Entry
	decompressed bool
	rest         io.Reader
	hash         xxh3.Hasher
	size         int64
	starts       []match
}

func (h *contentHasher) Write(p []byte) (int, error) {
	written := len(p)
	for len(h.stops) > 0 && h.stops[0]-h.size <= int64(len(p)) {
		n := h.stops[0] - h.size
		_, _ = h.hash.Write(p[:n]) // A hash cannot fail.
		p = p[n:]
		h.size += n
		h.stops = h.stops[1:]
		if hash := h.hash.Sum64(); h.known[hash] != nil {
			h.starts = append(h.starts, match{content{h.size, hash}, false, h.decompressed})
		}
	}
	h.size += int64(len(p))
	_, err := h.hash.Write(p)
	return written, err
}

// matches returns the longest first.
func (h *contentHasher) matches() []match {
	found := append(h.starts, match{content{h.size, h.hash.Sum64()}, true, h.decompressed})
	slices.Reverse(found)
	return found
}
