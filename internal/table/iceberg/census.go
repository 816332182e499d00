package iceberg

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// census knows just enough of the live files to validate a commit and to find
// dead deletes. Taken again after a lost race, it reads only the new manifests.
type census struct {
	// wanted holds the paths of the data files that are needed in full.
	wanted map[string]bool
	known  map[manifestKey]*manifestDigest
	// named holds the hashes of the paths in each position delete file that was read.
	named map[string][]uint64

	manifests []manifest.File
	found     map[string][]*located
	deletes   []*located
}

// manifestDigest is what the census keeps of one manifest. Its files match Manifest.Live, position by position.
type manifestDigest struct {
	files   []dataFile
	entries []*located
}

type dataFile struct {
	// pathHash is only used where a collision makes us keep a delete or give up a rewrite.
	pathHash  uint64
	sequence  int64
	partition *metadata.Partition
}

// located is an entry, without its metrics, and its place in its manifest.
type located struct {
	manifest.Entry
	manifest string
	position int
}

func newCensus() *census {
	return &census{wanted: map[string]bool{}, known: map[manifestKey]*manifestDigest{}, named: map[string][]uint64{}}
}

func (c *census) take(ctx context.Context, s *snapshot) (err error) {
	c.manifests, err = s.liveManifests(ctx)
	if err != nil {
		return err
	}
	unknown := selectManifests(c.manifests, func(file *manifest.File) bool { return c.known[keyOf(file)] == nil })
	err = s.each(ctx, unknown, s.readCached, func(file *manifest.File, m *manifest.Manifest) error {
		c.known[keyOf(file)] = c.digest(file, m)
		return nil
	})
	if err != nil {
		return err
	}
	c.found = make(map[string][]*located, len(c.wanted))
	c.deletes = nil
	for i := range c.manifests {
		for _, entry := range c.known[keyOf(&c.manifests[i])].entries {
			if entry.Content == manifest.Data {
				path := store.LocalPath(entry.Path)
				c.found[path] = append(c.found[path], entry)
			} else {
				c.deletes = append(c.deletes, entry)
			}
		}
	}
	return nil
}

func (c *census) digest(file *manifest.File, m *manifest.Manifest) *manifestDigest {
	digest := &manifestDigest{}
	for position := range m.Live {
		e := &m.Live[position]
		if e.Content == manifest.Data {
			digest.files = append(digest.files, dataFile{xxh3.HashString(e.Path), e.Sequence, e.Partition})
		}
		if e.Content != manifest.Data || c.wanted[store.LocalPath(e.Path)] {
			entry := &located{*e, file.Path, position}
			entry.Metrics = manifest.Metrics{}
			digest.entries = append(digest.entries, entry)
		}
	}
	return digest
}

func (c *census) deleteEntries() []*manifest.Entry {
	entries := make([]*manifest.Entry, len(c.deletes))
	for i, entry := range c.deletes {
		entries[i] = &entry.Entry
	}
	return entries
}

// readTargets learns which data files these position delete files name.
func (c *census) readTargets(ctx context.Context, s *snapshot, files []*manifest.Entry) error {
	var unread []*manifest.Entry
	for _, e := range files {
		if _, read := c.named[e.Path]; !read {
			unread = append(unread, e)
			c.named[e.Path] = nil
		}
	}
	reader := deletes.NewPositionFiles(s.store)
	hashes := make([][]uint64, len(unread))
	err := s.inParallel(ctx, len(unread), func(ctx context.Context, i int) (err error) {
		hashes[i], err = reader.TargetHashes(ctx, positionalDelete(unread[i], ""))
		return err
	})
	for i, e := range unread {
		c.named[e.Path] = hashes[i]
	}
	return err
}

// survivors visits the data files that the edits leave.
func (c *census) survivors(changes edits, visit func(*dataFile)) {
	for i := range c.manifests {
		files := c.known[keyOf(&c.manifests[i])].files
		edited := changes[c.manifests[i].Path]
		for position := range files {
			if change, found := edited[position]; !found || change.metrics != nil {
				visit(&files[position])
			}
		}
	}
}

// oldestSequences holds the lowest data sequence number in each scope.
type oldestSequences map[string]int64

func (o oldestSequences) of(scope string) int64 {
	if sequence, found := o[scope]; found {
		return sequence
	}
	return math.MaxInt64
}

func (o oldestSequences) add(partition *metadata.Partition, sequence int64) {
	o[partition.Key] = min(o.of(partition.Key), sequence)
	o[everywhere] = min(o.of(everywhere), sequence)
}

// deadDeletes returns the deletes that apply to no data file once the edits
// are made and the new files added. Position delete files that do not say what
// they name are read, in the partitions that inspect selects.
func (c *census) deadDeletes(
	ctx context.Context, s *snapshot, changes edits, added []manifest.Entry, inspect func(partitionKey string) bool,
) (dead []*located, err error) {
	if len(c.deletes) == 0 {
		return nil, nil
	}
	oldest := oldestSequences{}
	oldestAdded := oldestSequences{}
	c.survivors(changes, func(file *dataFile) { oldest.add(file.partition, file.sequence) })
	for i := range added {
		oldestAdded.add(added[i].Partition, added[i].Sequence)
	}
	var byName []*located
	var targetsUnknown []*manifest.Entry
	for _, e := range c.deletes {
		scope := s.scopeOf(&e.Entry)
		switch {
		case e.Content == manifest.EqualityDeletes:
			if min(oldest.of(scope), oldestAdded.of(scope)) >= e.Sequence {
				dead = append(dead, e)
			}
		case e.Target != "":
			byName = append(byName, e)
		case oldest.of(scope) > e.Sequence:
			dead = append(dead, e)
		case inspect(scope) && unreadableDelete(&e.Entry) == "":
			byName = append(byName, e)
			targetsUnknown = append(targetsUnknown, &e.Entry)
		}
	}
	if err := c.readTargets(ctx, s, targetsUnknown); err != nil {
		return nil, err
	}
	return append(dead, c.namingNoSurvivor(byName, changes)...), nil
}

// namingNoSurvivor returns the position deletes whose data files are all gone after the edits.
func (c *census) namingNoSurvivor(positional []*located, changes edits) (dead []*located) {
	survives := map[uint64]bool{}
	for _, e := range positional {
		for _, target := range c.targets(&e.Entry) {
			survives[target] = false
		}
	}
	c.survivors(changes, func(file *dataFile) {
		if _, named := survives[file.pathHash]; named {
			survives[file.pathHash] = true
		}
	})
	for _, e := range positional {
		if !slices.ContainsFunc(c.targets(&e.Entry), func(target uint64) bool { return survives[target] }) {
			dead = append(dead, e)
		}
	}
	return dead
}

// targets returns the hashes of the paths that a vector, or a position delete file that was read, names.
func (c *census) targets(e *manifest.Entry) []uint64 {
	if e.Target != "" {
		return []uint64{xxh3.HashString(e.Target)}
	}
	return c.named[e.Path]
}
