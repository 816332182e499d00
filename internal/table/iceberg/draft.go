package iceberg

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const defaultManifestSize = 8 << 20

// draft holds the metadata files of one commit across its attempts.
type draft struct {
	snapshotID int64
	name       string
	store      store.Store
	// written is every file that may exist, and needed those of the newest attempt.
	written, needed []string
	// manifests are kept by what they were made from, so that a retry is quick enough
	// to get between a busy writer's commits.
	manifests map[string][]manifest.File
}

func newDraft() *draft {
	return &draft{
		snapshotID: rand.Int64N(math.MaxInt64) + 1,
		name:       uuid.NewString(),
		manifests:  map[string][]manifest.File{},
	}
}

func (d *draft) note(s *snapshot, path string) {
	if path != "" {
		d.store = s.store
		d.written = append(d.written, path)
	}
}

func (d *draft) write(ctx context.Context, s *snapshot, path string, data []byte) error {
	d.note(s, path)
	if err := store.WriteAll(ctx, s.store, store.LocalPath(path), data); err != nil {
		return fmt.Errorf("%s: cannot write %s: %w", s.owner.name, path, err)
	}
	return nil
}

// discard removes what no commit refers to. What it cannot remove is left for vacuum.
func (d *draft) discard(ctx context.Context, keep []string) {
	var unused []string
	for _, path := range d.written {
		if !slices.Contains(keep, path) {
			unused = append(unused, store.LocalPath(path))
		}
	}
	if len(unused) > 0 {
		ctx, cancel := interrupt.WithGrace(ctx)
		defer cancel()
		d.store.Delete(ctx, unused)
	}
}

func (s *snapshot) manifestSize() int64 {
	size, _ := s.Number("commit.manifest.target-size-bytes", defaultManifestSize) // Any size is safe.
	return size
}

// writeManifests writes the entries that produce adds, unless an earlier attempt wrote them from the same source.
func (d *draft) writeManifests(
	ctx context.Context, s *snapshot, group manifestGroup, source string,
	produce func(add func(*manifest.Entry) error) error,
) ([]manifest.File, error) {
	key := fmt.Sprint(s.Version, group, source)
	if files, known := d.manifests[key]; known {
		return files, nil
	}
	var files []manifest.File
	writers := map[string]*manifest.Writer{}
	finish := func(class string) error {
		path := store.Join(s.Dir("metadata"), fmt.Sprintf("%s-m%d.avro", d.name, len(d.written)))
		data, file := writers[class].Finish(path)
		delete(writers, class)
		files = append(files, file)
		return d.write(ctx, s, file.Path, data)
	}
	size := s.manifestSize()
	spec := s.SpecByID(group.specID)
	err := produce(func(e *manifest.Entry) error {
		if e.Encrypted {
			return failure.Refusef("%s: %s is encrypted, which is not supported; use the engine that writes the table",
				s.owner.name, e.Path)
		}
		class := manifest.SummaryClass(spec, e.Partition)
		w := writers[class]
		if w == nil {
			w = manifest.NewWriter(s.Table, spec, group.content, d.snapshotID)
			writers[class] = w
		}
		w.Add(e)
		if w.Size() >= size {
			return finish(class)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, class := range slices.Sorted(maps.Keys(writers)) {
		if err := finish(class); err != nil {
			return nil, err
		}
	}
	d.manifests[key] = files
	return files, nil
}

// addFiles writes the manifests of new data files and delete files.
func (d *draft) addFiles(ctx context.Context, s *snapshot, entries []manifest.Entry) ([]manifest.File, error) {
	groups := map[manifestGroup][]manifest.Entry{}
	for _, e := range entries {
		e.SnapshotID = d.snapshotID
		group := manifestGroup{min(e.Content, manifest.PositionDeletes), e.Partition.SpecID}
		groups[group] = append(groups[group], e)
	}
	var files []manifest.File
	for _, group := range slices.SortedFunc(maps.Keys(groups), compareGroups) {
		members := groups[group]
		sortByPartition(members)
		var paths []string
		for i := range members {
			paths = append(paths, members[i].Path)
		}
		produce := func(add func(*manifest.Entry) error) error { return addAll(members, add) }
		written, err := d.writeManifests(ctx, s, group, fmt.Sprintf("%q", paths), produce)
		if err != nil {
			return nil, err
		}
		files = append(files, written...)
	}
	return files, nil
}

func addAll(entries []manifest.Entry, add func(*manifest.Entry) error) error {
	for i := range entries {
		if err := add(&entries[i]); err != nil {
			return err
		}
	}
	return nil
}

// snapshot writes the manifest list of the snapshot that follows the current one.
func (d *draft) snapshot(
	ctx context.Context, s *snapshot, files []manifest.File, summary map[string]string,
) (*metadata.Snapshot, error) {
	next := &metadata.Snapshot{
		ID: d.snapshotID,
		// Java rejects a snapshot log that runs backwards. After a rollback, its last entry is newer than the parent.
		Time:     max(time.Now().UnixMilli(), s.Updated),
		Summary:  summary,
		SchemaID: &s.SchemaID,
		ManifestList: store.Join(s.Dir("metadata"),
			fmt.Sprintf("snap-%d-%d-%s.avro", d.snapshotID, len(d.written), d.name)),
	}
	if parent := s.current(); parent != nil {
		next.Parent = &parent.ID
		next.Time = max(next.Time, parent.Time+1)
	}
	if s.Version >= 2 {
		next.Sequence = s.LastSequence + 1
	}
	d.needed = []string{next.ManifestList}
	files = slices.Clone(files)
	for i := range files {
		if err := s.complete(ctx, &files[i]); err != nil {
			return nil, err
		}
		if files[i].SnapshotID != d.snapshotID {
			continue
		}
		d.needed = append(d.needed, files[i].Path)
		files[i].Sequence = next.Sequence
		if files[i].MinSequence == manifest.None {
			files[i].MinSequence = next.Sequence
		}
	}
	if s.Version >= 3 {
		next.FirstRowID = &s.NextRowID
		next.AddedRows = new(assignRowIDs(files, s.NextRowID))
	}
	return next, d.write(ctx, s, next.ManifestList, manifest.WriteList(s.Version, next, files))
}

// complete fills in what the oldest writers left out of a manifest's description.
func (s *snapshot) complete(ctx context.Context, file *manifest.File) error {
	if file.Encrypted {
		return failure.Refusef("%s: %s is encrypted, which is not supported; use the engine that writes the table",
			s.owner.name, file.Path)
	}
	if file.Counted() {
		return nil
	}
	m, err := s.readCached(ctx, file)
	if err != nil {
		return err
	}
	file.SpecID = m.SpecID
	file.Length = m.Length
	file.Files = [3]int64{}
	file.Rows = [3]int64{}
	for _, e := range m.Live {
		file.Files[e.Status]++
		file.Rows[e.Status] += e.Rows
	}
	return nil
}

// assignRowIDs gives a range of ids to each data manifest that has none, and returns how many it used.
func assignRowIDs(files []manifest.File, first int64) (used int64) {
	for i := range files {
		if file := &files[i]; holdsData(file) && file.FirstRowID == manifest.None {
			file.FirstRowID = first + used
			used += file.Rows[manifest.Added] + file.Rows[manifest.Existing]
		}
	}
	return used
}
