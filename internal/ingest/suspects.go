package ingest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/store"
)

// suspect is a file that may be a loaded one under a new name.
type suspect struct {
	*file
	// rotatedFrom are the entries of the names that its own was made from. It may have grown since they were loaded.
	rotatedFrom []ledger.Entry
	// unpackedFrom are the entries of its own name with a suffix of compression.
	unpackedFrom []ledger.Entry
	// traits are set if it may have been moved within a bucket.
	traits []trait
	// movedFrom are the considered keys from which its name shows a move. It is nil until that is first asked.
	movedFrom []ledger.Key
	// found holds its whole content, and its start where that is known, in each layer of compression, innermost first.
	found []match
	// own is its bytes as they are stored.
	own content
}

// isNoOlderThan goes by seconds, since some tools drop the finer digits.
func (s *suspect) isNoOlderThan(entry ledger.Entry) bool {
	return entry.Modified/int64(time.Second) <= s.Modified.Unix()
}

// findSuspects returns the files that are worth reading, and considers the entries that they may have come from.
func (m *mover) findSuspects(ctx context.Context, l *ledger.Ledger, pending []*file) ([]*suspect, error) {
	var suspects []*suspect
	for _, f := range pending {
		if f.link == nil {
			suspects = append(suspects, &suspect{file: f})
			m.sources[f.source] = true
		}
	}
	if err := m.findFormerNames(ctx, l, suspects); err != nil {
		return nil, err
	}
	goneTimes, err := m.findGone(ctx, l, suspects)
	if err != nil {
		return nil, err
	}
	lastTruncation, err := m.findTruncated(ctx, l, suspects)
	if err != nil {
		return nil, err
	}
	if !m.Source.onDisk() {
		if err := m.findBucketMoves(ctx, l, suspects); err != nil {
			return nil, err
		}
	}
	m.logSizes = slices.Compact(slices.Sorted(slices.Values(m.logSizes)))
	return slices.DeleteFunc(suspects, func(s *suspect) bool {
		related := len(s.rotatedFrom) > 0 || len(s.unpackedFrom) > 0 || len(s.traits) > 0
		return !related && !goneTimes[s.Modified.UnixNano()] && s.Modified.Unix() > lastTruncation.Unix()
	}), nil
}

// consider lets suspects match an entry's content.
func (m *mover) consider(entry ledger.Entry) {
	if m.considered[entry.Key] {
		return
	}
	m.considered[entry.Key] = true
	m.byHash[entry.Hash] = append(m.byHash[entry.Hash], entry)
	if entry.Plain != 0 {
		m.byHash[entry.Plain] = append(m.byHash[entry.Plain], entry)
	}
}

// considerLog also lets them match it with their first bytes.
func (m *mover) considerLog(entry ledger.Entry) {
	m.consider(entry)
	m.logSizes = append(m.logSizes, entry.Size)
}

// findFormerNames fills rotatedFrom and unpackedFrom.
func (m *mover) findFormerNames(ctx context.Context, l *ledger.Ledger, suspects []*suspect) error {
	type question struct {
		asker   *suspect
		rotated bool
	}
	var keys []ledger.Key
	var questions []question
	for _, s := range suspects {
		for _, key := range m.keysBeforeRotation(s.name) {
			keys = append(keys, key)
			questions = append(questions, question{s, true})
		}
		for _, name := range compressedNames(s.name) {
			keys = append(keys, m.source.keyOf(name))
			questions = append(questions, question{s, false})
		}
	}
	entries, err := l.Lookup(ctx, keys)
	for i, entry := range entries {
		s := questions[i].asker
		if entry.Taken == 0 || !s.isNoOlderThan(entry) || !m.mayBeGone(ctx, entry) && !m.mayAwaitTruncation(s, entry) {
			continue
		}
		if questions[i].rotated {
			s.rotatedFrom = append(s.rotatedFrom, entry)
			m.considerLog(entry)
		} else {
			s.unpackedFrom = append(s.unpackedFrom, entry)
			m.consider(entry)
		}
	}
	return err
}

// findGone considers the entries that share their second with a suspect, and returns the times that they may now show.
func (m *mover) findGone(ctx context.Context, l *ledger.Ledger, suspects []*suspect) (map[int64]bool, error) {
	if !m.Source.keepsTimes() {
		return nil, nil
	}
	seconds := make([]int64, len(suspects))
	for i, s := range suspects {
		seconds[i] = s.Modified.Unix()
	}
	entries, err := l.ModifiedIn(ctx, seconds)
	times := map[int64]bool{}
	for _, entry := range entries {
		if !m.sources[entry.Source] || !m.mayBeGone(ctx, entry) {
			continue
		}
		m.consider(entry)
		for _, copied := range copiedTimes(entry.Modified) {
			times[copied] = true
		}
	}
	return times, err
}

// findTruncated fills m.truncated, and returns the newest time of those files. Their copies are no newer.
func (m *mover) findTruncated(ctx context.Context, l *ledger.Ledger, suspects []*suspect) (last time.Time, err error) {
	var changed []*file
	for _, entry := range m.source.others {
		if name := strings.TrimPrefix(entry.Path, m.source.prefix); entry.Size == 0 && !isHidden(name) {
			changed = append(changed, &file{Entry: entry, key: m.source.keyOf(name)})
		}
	}
	entries, err := l.Lookup(ctx, keysOf(changed))
	for i := range entries {
		changed[i].prior = entries[i]
	}
	for _, s := range suspects {
		changed = append(changed, s.file)
	}
	changed = slices.DeleteFunc(changed, func(f *file) bool { return f.prior.Taken == 0 })
	if err != nil {
		return last, err
	}
	replaced, err := parallel.Map(ctx, changed, m.Source.Store.Concurrency(),
		func(ctx context.Context, f *file) (bool, error) { return m.isGone(ctx, f.prior) })
	if err != nil {
		return last, err
	}
	for i, f := range changed {
		if !replaced[i] {
			continue
		}
		m.truncated[f.key] = f.Modified
		m.considerLog(f.prior)
		if f.Modified.After(last) {
			last = f.Modified
		}
	}
	return last, nil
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
	if !m.Source.onDisk() {
		return false
	}
	// A file that was moved while the folder was listed shows under both names.
	now, err := m.Source.Store.Stat(ctx, f.Path)
	return err != nil || differs(now)
}
