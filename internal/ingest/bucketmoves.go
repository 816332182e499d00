package ingest

import (
	"context"
	"slices"

	"github.com/desilt/desilt/internal/ingest/ledger"
)

// A bucket moves a file by copying it, which gives it a new time. So the name must tell a moved file from another
// delivery with equal bytes, and names that differ only in their numbers are always two deliveries.

// tellingSize is the size from which equal bytes show a move even to an unrelated name.
// Smaller files, such as heartbeats and empty reports, are often equal by chance.
const tellingSize = 4 << 10

// trait is something that a file keeps when it is moved. One field is set.
type trait struct {
	stem uint32
	size int64
	// key stands for the names of an entry from an older ledger.
	key ledger.Key
}

// kinIndex has the series of the files that share a trait.
type kinIndex map[trait]map[uint32]bool

func (k kinIndex) add(traits []trait, series uint32) {
	for _, t := range traits {
		if k[t] == nil {
			k[t] = map[uint32]bool{}
		}
		k[t][series] = true
	}
}

// hasKin reports whether a file of another series has one of the traits.
func (k kinIndex) hasKin(traits []trait, series uint32) bool {
	return slices.ContainsFunc(traits, func(t trait) bool { return len(k[t]) > 1 || len(k[t]) == 1 && !k[t][series] })
}

func traitsOf(entry *ledger.Entry) []trait {
	switch {
	case entry.Series == 0:
		return []trait{{key: entry.Key}}
	case entry.Size < tellingSize:
		return []trait{{stem: entry.Stem}}
	}
	return []trait{{stem: entry.Stem}, {size: entry.Size}}
}

func (m *mover) formerTraits(f *file) []trait {
	traits := []trait{{size: f.Size}}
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

// findBucketMoves gives traits to the suspects that share one with an entry whose file may be gone.
func (m *mover) findBucketMoves(ctx context.Context, l *ledger.Ledger, suspects []*suspect) error {
	arrived := kinIndex{}
	for _, s := range suspects {
		// A name whose file has moved away before is where deliveries arrive.
		if s.prior != (ledger.Entry{Key: s.key}) {
			s.traits = m.formerTraits(s.file)
			arrived.add(s.traits, seriesOf(s.name))
		}
	}
	entries, err := l.Select(ctx, func(e *ledger.Entry) bool {
		return e.Size > 0 && m.sources[e.Source] && arrived.hasKin(traitsOf(e), e.Series)
	})
	loaded := kinIndex{}
	for _, entry := range entries {
		// One that is listed as it was may have moved during the listing. Its file is looked at if the bytes match.
		loaded.add(traitsOf(&entry), entry.Series)
		m.consider(entry)
	}
	for _, s := range suspects {
		if !loaded.hasKin(s.traits, seriesOf(s.name)) {
			s.traits = nil
		}
	}
	return err
}

// mayBeCopyOf reports whether a suspect with an entry's bytes is where a bucket has moved that entry's file.
func (s *suspect) mayBeCopyOf(entry ledger.Entry) bool {
	shares := slices.ContainsFunc(traitsOf(&entry), func(t trait) bool { return slices.Contains(s.traits, t) })
	sameSource := entry.Source == s.source || entry.Source == ledger.UnknownSource && entry.Series == 0
	return shares && sameSource && entry.Series != seriesOf(s.name) && s.isNoOlderThan(entry)
}
