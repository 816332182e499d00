package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
)

// sortBytes bounds the entries that are held to be sorted by partition.
const sortBytes = 64 << 20

// manifestGroup is what the entries of one manifest have in common.
type manifestGroup struct {
	content manifest.Content
	specID  int
}

func groupOf(file *manifest.File) manifestGroup { return manifestGroup{file.Content, file.SpecID} }

func compareGroups(a, b manifestGroup) int {
	return cmp.Or(cmp.Compare(a.content, b.content), cmp.Compare(a.specID, b.specID))
}

// edits says which manifests to rewrite, by path, and what to do with entries, by their position in Live.
type edits map[string]map[int]edit

// edit gives an entry new metrics or, if there are none, deletes it.
type edit struct{ metrics *manifest.Metrics }

func (e edits) set(entry *located, change edit) {
	if e[entry.manifest] == nil {
		e[entry.manifest] = map[int]edit{}
	}
	e[entry.manifest][entry.position] = change
}

// apply returns the manifests after the edits. Those that it rewrites
// are merged, which matters after a stream of small commits.
func (d *draft) apply(
	ctx context.Context, s *snapshot, files []manifest.File, changes edits,
) (written, kept []manifest.File, err error) {
	groups := map[manifestGroup][]manifest.File{}
	// Lists put the newest manifest first.
	for _, file := range slices.Backward(files) {
		if _, edited := changes[file.Path]; !edited {
			continue
		}
		if err := s.complete(ctx, &file); err != nil {
			return nil, nil, err
		}
		groups[groupOf(&file)] = append(groups[groupOf(&file)], file)
	}
	for _, group := range slices.SortedFunc(maps.Keys(groups), compareGroups) {
		var source strings.Builder
		for _, file := range groups[group] {
			fmt.Fprint(&source, keyOf(&file), slices.Sorted(maps.Keys(changes[file.Path])))
		}
		merged, err := d.writeManifests(ctx, s, group, source.String(), func(add func(*manifest.Entry) error) error {
			return d.carryOver(ctx, s, groups[group], changes, add)
		})
		if err != nil {
			return nil, nil, err
		}
		written = append(written, merged...)
	}
	return written, selectManifests(files,
		func(file *manifest.File) bool { _, edited := changes[file.Path]; return !edited }), nil
}

// carryOver adds the live entries of the manifests, with the numbers that they inherited spelled out.
func (d *draft) carryOver(
	ctx context.Context, s *snapshot, files []manifest.File, changes edits, add func(*manifest.Entry) error,
) error {
	var batch []manifest.Entry
	var memory int64
	flush := func() error {
		sortByPartition(batch)
		err := addAll(batch, add)
		batch, memory = batch[:0], 0
		return err
	}
	err := s.each(ctx, files, s.readCached, func(file *manifest.File, m *manifest.Manifest) error {
		for position, e := range m.Live {
			e.Status = manifest.Existing
			if change, edited := changes[file.Path][position]; edited && change.metrics != nil {
				e.Metrics = *change.metrics
			} else if edited {
				e.Status = manifest.Deleted
				e.SnapshotID = d.snapshotID
				e.Metrics = manifest.Metrics{}
				if err := add(&e); err != nil {
					return err
				}
				continue
			}
			batch = append(batch, e)
			memory += m.Memory / int64(len(m.Live))
		}
		if memory < sortBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// sortByPartition lets readers skip whole manifests.
func sortByPartition(entries []manifest.Entry) {
	byPartition := map[string][]manifest.Entry{}
	for _, e := range entries {
		byPartition[e.Partition.Key] = append(byPartition[e.Partition.Key], e)
	}
	runs := slices.SortedFunc(maps.Values(byPartition), func(a, b []manifest.Entry) int {
		return slices.CompareFunc(a[0].Partition.Values, b[0].Partition.Values, schema.Compare)
	})
	for _, run := range runs {
		entries = entries[copy(entries, run):]
	}
}
