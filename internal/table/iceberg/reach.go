package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// reached is a file that the table refers to.
type reached struct {
	path string
	// size is -1 if unknown.
	size int64
	// metadata is set for all but data files and delete files.
	metadata bool
	// optional is set for files that may rightly be missing.
	optional bool
}

// reach is a set of files, by their canonical paths.
type reach map[string]reached

func (r reach) add(file reached) {
	file.path = store.LocalPath(file.path)
	r[store.Canonical(file.path)] = file
}

func (r reach) has(path string) bool {
	_, found := r[store.Canonical(path)]
	return found
}

// gather returns what the snapshots refer to, leaving out all that known has.
// Unless lenient, a missing manifest or list is an error.
func (s *snapshot) gather(
	ctx context.Context, snapshots []*metadata.Snapshot, known reach, lenient bool,
) (reach, error) {
	found := reach{}
	add := func(file reached) {
		if !known.has(file.path) {
			found.add(file)
		}
	}
	manifests, err := s.gatherLists(ctx, snapshots, known, lenient, add)
	if err != nil {
		return nil, err
	}
	read := func(ctx context.Context, file *manifest.File) (*manifest.Manifest, error) {
		m, err := s.read(ctx, file)
		if lenient && errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return m, err
	}
	return found, s.each(ctx, manifests, read, func(file *manifest.File, m *manifest.Manifest) error {
		if m != nil {
			add(reached{path: file.Path, size: m.Length, metadata: true})
			for i := range m.Live {
				add(reached{path: m.Live[i].Path, size: m.Live[i].Size})
			}
		}
		return nil
	})
}

// gatherLists adds the snapshots' manifest lists and statistics. It returns their manifests, less the known ones.
func (s *snapshot) gatherLists(
	ctx context.Context, snapshots []*metadata.Snapshot, known reach, lenient bool, add func(reached),
) ([]manifest.File, error) {
	var mu sync.Mutex
	var manifests []manifest.File
	seen := map[string]bool{}
	ids := map[int64]bool{}
	err := s.inParallel(ctx, len(snapshots), func(ctx context.Context, i int) error {
		list := snapshots[i].ManifestList
		if list != "" && known.has(list) {
			return nil
		}
		files, size, err := s.list(ctx, snapshots[i])
		if lenient && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if list != "" {
			add(reached{path: list, size: size, metadata: true})
		}
		for _, file := range files {
			if !seen[file.Path] {
				seen[file.Path] = true
				if !known.has(file.Path) {
					manifests = append(manifests, file)
				}
			}
		}
		return err
	})
	for _, snapshot := range snapshots {
		ids[snapshot.ID] = true
	}
	for _, file := range slices.Concat(s.Statistics, s.PartitionStatistics) {
		// Statistics of no known snapshot stay for as long as they are listed.
		if ids[file.SnapshotID] || !lenient && s.Snapshot(file.SnapshotID) == nil {
			add(reached{path: file.Path, size: -1, metadata: true, optional: true})
		}
	}
	return manifests, err
}

// retained returns what the table refers to apart from some snapshots, leaving out all that known has.
func (s *snapshot) retained(ctx context.Context, except []int64, known reach) (reach, error) {
	dropped := setOf(except)
	snapshots := slices.DeleteFunc(slices.Clone(s.Snapshots),
		func(snapshot *metadata.Snapshot) bool { return dropped[snapshot.ID] })
	found, err := s.gather(ctx, snapshots, known, false)
	if err != nil {
		return nil, err
	}
	paths := []string{s.state.File, store.Join(s.Dir("metadata"), catalog.VersionHint)}
	for _, entry := range s.MetadataLog {
		paths = append(paths, entry.File)
	}
	for _, path := range paths {
		found.add(reached{path: path, size: -1, metadata: true, optional: true})
	}
	return found, nil
}
