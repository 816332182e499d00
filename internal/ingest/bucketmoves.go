package ingest

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/ingest/ledger"
)

// A bucket moves a file by copying it, which gives it a new time. So only the name can tell a moved file from another
// delivery with equal bytes. Traits narrow down which files are worth reading for that.

// trait is something that a file keeps when it is moved. One field is set.
type trait struct {
	stem uint32
	// key stands for the names of an entry from an older ledger.
	key ledger.Key
}

// kinIndex has the series of the files that share a trait.
type kinIndex map[trait]map[uint32]bool

func (k kinIndex) add(series uint32, traits ...trait) {
	for _, t := range traits {
		if k[t] == nil {
			k[t] = map[uint32]bool{}
		}
		k[t][series] = true
	}
}

// hasKin reports whether a file of another series has one of the traits.
func (k kinIndex) hasKin(series uint32, traits ...trait) bool {
	return slices.ContainsFunc(traits, func(t trait) bool { return len(k[t]) > 1 || len(k[t]) == 1 && !k[t][series] })
}

func traitOf(entry *ledger.Entry) trait {
	if entry.Series == 0 {
		return trait{key: entry.Key}
	}
	return trait{stem: entry.Stem}
}

func (m *mover) formerTraits(f *file) (traits []trait) {
	for _, stem := range formerStems(f.name) {
		traits = append(traits, trait{stem: stem})
	}
	for _, name := range namesBeforeMove(f.name) {
		if m.source.sourceOf(name) == f.source {
			traits = append(traits, trait{key: m.source.keyOf(name)})
		}
	}
	return traits
}

// findBucketMoves gives traits to the suspects that share one with an entry, and fills m.goneHashes.
func (m *mover) findBucketMoves(ctx context.Context, l *ledger.Ledger, suspects []*suspect) error {
	arrived := kinIndex{}
	sizes := map[int64]bool{}
	for _, s := range suspects {
		sizes[s.Size] = true
		// A name whose file has moved away before is where deliveries arrive.
		if s.prior != (ledger.Entry{Key: s.key}) {
			s.traits = m.formerTraits(s.file)
			arrived.add(seriesOf(s.name), s.traits...)
		}
	}
	entries, err := l.Select(ctx, func(e *ledger.Entry) bool {
		if e.Size == 0 || !m.sources[e.Source] {
			return false
		}
		if sizes[e.Size] && m.mayBeGone(ctx, *e) {
			m.goneHashes = append(m.goneHashes, e.Hash)
		}
		return arrived.hasKin(e.Series, traitOf(e))
	})
	slices.Sort(m.goneHashes)
	loaded := kinIndex{}
	for _, entry := range entries {
		// One that is listed as it was may have moved during the listing. Its file is looked at if the bytes match.
		loaded.add(entry.Series, traitOf(&entry))
		m.consider(entry)
	}
	for _, s := range suspects {
		if !loaded.hasKin(seriesOf(s.name), s.traits...) {
			s.traits = nil
		}
	}
	return err
}

// wasMovedInBucket reports whether a suspect with an entry's bytes is where a bucket has moved that entry's file.
func (m *mover) wasMovedInBucket(entry ledger.Entry, s *suspect) bool {
	return len(s.traits) > 0 && s.isNoOlderThan(entry) && m.nameShowsMove(entry, s)
}
