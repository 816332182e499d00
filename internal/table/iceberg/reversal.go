package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// reversal is the net effect of a compaction's snapshots. Files that one wrote and the next merged again cancel out.
type reversal struct {
	versions []string
	files    *undo.Files
	resolver *deletes.Resolver
	census   *census

	inputs []*oldFile
	// equalities are the equality deletes that the compaction applied, by path.
	equalities map[string]*oldFile
	// outputs are by name, which is unique. A later undo may have brought one back as a copy.
	outputs map[string]manifest.Entry
	// carried has, by an output's name, the rows that the compaction itself marked as deleted.
	carried map[string]*roaring64.Bitmap

	// moved gives, for each partition that rows left or entered, the sequence number of the files that took them.
	moved map[string]int64

	// positions are the new deletes of the inputs' copies, written in the format version positionsVersion.
	positions        []manifest.Entry
	positionsVersion int
	// checkedSchemas is how many schemas the table had when the inputs' columns were last checked.
	checkedSchemas int
}

// oldFile is a data file or an equality delete file from before the compaction.
type oldFile struct {
	manifest.Entry
	copy string
	// deleted holds the rows of a data file that vectors and position deletes removed.
	deleted *roaring64.Bitmap
}

func (s *snapshot) newOldFile(e *manifest.Entry) *oldFile {
	return &oldFile{Entry: *e, copy: store.Join(s.partition(e.Partition).Dir, undo.CopyName(e.Path))}
}

// asCopy returns the copy's entry. It keeps both sequence numbers and the
// first row id, so the same deletes apply and rows keep their lineage.
func (f *oldFile) asCopy(s *snapshot) manifest.Entry {
	e := f.Entry
	e.Status = manifest.Added
	e.Path = s.spelled(f.copy)
	return e
}

func (r *reversal) refuse(format string, args ...any) error {
	return undo.Refusef(r.files.Table, format, args...)
}

// step is what one snapshot did to data files.
type step struct {
	added, removed []manifest.Entry
	// deletes are the manifests of the deletes that were live before it.
	deletes []manifest.File
	// carried are the manifests of the deletes that it added.
	carried []manifest.File
}

// readStep compares a snapshot's manifests with its parent's, which alone have the removed files' metrics.
func (s *snapshot) readStep(ctx context.Context, of *metadata.Snapshot) (*step, error) {
	parent := s.Snapshot(of.ParentID())
	if parent == nil {
		return nil, undo.Refusef(s.owner.name,
			"the snapshot before %d, which listed the old files, has expired or was vacuumed", of.ID)
	}
	before, _, err := s.list(ctx, parent)
	if err != nil {
		return nil, err
	}
	after, _, err := s.list(ctx, of)
	if err != nil {
		return nil, err
	}
	result := &step{deletes: selectManifests(before, holdsDeletes)}
	result.carried = selectManifests(after, func(file *manifest.File) bool {
		return holdsDeletes(file) && file.SnapshotID == of.ID && file.Files[manifest.Added] != 0
	})
	stays := map[string]bool{}
	err = s.eachEntry(ctx, dataManifestsNotIn(after, before), func(e *manifest.Entry) {
		if e.Status == manifest.Added && e.SnapshotID == of.ID {
			result.added = append(result.added, *e)
		} else {
			stays[e.Path] = true
		}
	})
	if err != nil {
		return nil, err
	}
	err = s.eachEntry(ctx, dataManifestsNotIn(before, after), func(e *manifest.Entry) {
		if !stays[e.Path] {
			result.removed = append(result.removed, *e)
		}
	})
	return result, err
}

func dataManifestsNotIn(files, others []manifest.File) []manifest.File {
	listed := map[string]bool{}
	for i := range others {
		listed[others[i].Path] = true
	}
	return selectManifests(files, func(file *manifest.File) bool { return holdsData(file) && !listed[file.Path] })
}

// eachEntry visits the live entries of manifests. They may be kept, but not changed.
func (s *snapshot) eachEntry(ctx context.Context, files []manifest.File, visit func(*manifest.Entry)) error {
	return s.each(ctx, files, s.readCached, func(_ *manifest.File, m *manifest.Manifest) error {
		for i := range m.Live {
			visit(&m.Live[i])
		}
		return nil
	})
}

// readReversal reads a compaction's snapshots.
func (s *snapshot) readReversal(ctx context.Context, versions []string, files *undo.Files) (*reversal, error) {
	r := &reversal{
		versions: versions, files: files, resolver: deletes.NewResolver(s.store, s.newRowsLayout()),
		equalities: map[string]*oldFile{}, outputs: map[string]manifest.Entry{},
		carried: map[string]*roaring64.Bitmap{}, moved: map[string]int64{},
	}
	for _, compaction := range s.snapshotsOf(versions) {
		err := r.follow(ctx, s, compaction)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, r.refuse("an old manifest or delete file is gone, as after a vacuum (%v)", err)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *reversal) follow(ctx context.Context, s *snapshot, compaction *metadata.Snapshot) error {
	step, err := s.readStep(ctx, compaction)
	if err != nil {
		return err
	}
	var entries []*manifest.Entry
	err = s.eachEntry(ctx, step.deletes, func(e *manifest.Entry) { entries = append(entries, e) })
	if err != nil {
		return err
	}
	index := s.indexDeletes(entries)
	// This step may have applied and dropped deletes that came after an earlier step's move.
	if err := r.checkMoves(index); err != nil {
		return err
	}
	deleted := make([]*roaring64.Bitmap, len(step.removed))
	err = s.inParallel(ctx, len(step.removed), func(ctx context.Context, i int) (err error) {
		deleted[i], err = r.deletedRows(ctx, index, &step.removed[i])
		return err
	})
	if err != nil {
		return err
	}
	oldest := map[string]int64{}
	for i := range step.removed {
		e := &step.removed[i]
		if known, found := oldest[e.Partition.Key]; !found || e.Sequence < known {
			oldest[e.Partition.Key] = e.Sequence
		}
		name := undo.OriginalName(e.Path)
		if _, own := r.outputs[name]; !own {
			input := s.newOldFile(e)
			input.deleted = deleted[i]
			r.inputs = append(r.inputs, input)
			continue
		}
		if !r.asCommitted(name, deleted[i]) {
			return r.refuse(rowsChanged, e.Path)
		}
		delete(r.outputs, name)
	}
	for partition, sequence := range oldest {
		index.equalitiesAfter(partition, sequence, func(_ string, run *deleteRun, first int) {
			for _, e := range run.entries[first:] {
				r.equalities[e.Path] = s.newOldFile(e)
			}
		})
	}
	r.noteMoves(step)
	for _, e := range step.added {
		r.outputs[undo.OriginalName(e.Path)] = e
	}
	return r.readCarried(ctx, s, step)
}

// noteMoves records the partitions of a step that took rows from one spec to another.
// Later equality deletes in them would reach the outputs but not the inputs, or the reverse.
func (r *reversal) noteMoves(step *step) {
	if len(step.added) == 0 {
		return
	}
	removed := map[string]bool{}
	for i := range step.removed {
		removed[step.removed[i].Partition.Key] = true
	}
	if !slices.ContainsFunc(step.added, func(e manifest.Entry) bool { return !removed[e.Partition.Key] }) {
		return
	}
	for _, e := range slices.Concat(step.removed, step.added) {
		if _, known := r.moved[e.Partition.Key]; !known {
			r.moved[e.Partition.Key] = step.added[0].Sequence
		}
	}
}

// checkMoves refuses if the index has an equality delete that came after a move, in one of its partitions.
func (r *reversal) checkMoves(index *deleteIndex) error {
	for partition, sequence := range r.moved {
		if index.scopedAfter(partition, sequence) {
			return r.refuse("it moved rows between partitions, and rows of %s have been deleted by key since", partition)
		}
	}
	return nil
}

const rowsChanged = "rows of its output %s have been deleted or updated since"

// deletedRows returns the rows that vectors and position deletes remove from a data file.
func (r *reversal) deletedRows(
	ctx context.Context, index *deleteIndex, data *manifest.Entry,
) (*roaring64.Bitmap, error) {
	positional, obstacle := index.positional(data).describe()
	if obstacle != "" {
		return nil, r.refuse("%s cannot be checked, because %s", data.Path, obstacle)
	}
	file := &table.File{Path: store.LocalPath(data.Path), Deletes: positional}
	return r.resolver.ByPosition(ctx, file, data.Rows)
}

// liveOutputs takes the census and returns the outputs in it. It refuses unless they are all as they were written.
func (r *reversal) liveOutputs(ctx context.Context, s *snapshot) ([]*located, error) {
	if err := r.takeCensus(ctx, s); err != nil {
		return nil, err
	}
	byName := map[string][]*located{}
	for path, entries := range r.census.found {
		name := undo.OriginalName(path)
		byName[name] = append(byName[name], entries...)
	}
	for _, input := range r.inputs {
		if r.census.found[store.LocalPath(input.Path)] != nil {
			return nil, r.refuse("the old file %s is back in the table", input.Path)
		}
	}
	index := s.indexDeletes(r.census.deleteEntries())
	if err := r.checkMoves(index); err != nil {
		return nil, err
	}
	var live []*located
	for _, name := range slices.Sorted(maps.Keys(r.outputs)) {
		written := r.outputs[name]
		entries := byName[name]
		if len(entries) != 1 || !sameFile(&written, &entries[0].Entry) {
			return nil, r.refuse("its output %s has been changed or removed since", written.Path)
		}
		deleted, err := r.deletedRows(ctx, index, &entries[0].Entry)
		if err != nil {
			return nil, err
		}
		if !r.asCommitted(name, deleted) {
			return nil, r.refuse(rowsChanged, written.Path)
		}
		live = append(live, entries[0])
	}
	lacksRowIDs := slices.ContainsFunc(r.inputs, func(f *oldFile) bool { return f.FirstRowID == manifest.None })
	if lacksRowIDs && slices.ContainsFunc(live, func(e *located) bool { return e.FirstRowID != manifest.None }) {
		return nil, r.refuse("the rows were given ids after the upgrade to format version 3, " +
			"and the old files would change them")
	}
	return live, nil
}

// takeCensus asks for the inputs, and for the outputs under whatever paths they now have.
func (r *reversal) takeCensus(ctx context.Context, s *snapshot) error {
	if r.census == nil {
		r.census = newCensus()
		for _, input := range r.inputs {
			r.census.wanted[store.LocalPath(input.Path)] = true
		}
	}
	manifests, err := s.liveManifests(ctx)
	if err != nil {
		return err
	}
	unseen := selectManifests(manifests, func(file *manifest.File) bool {
		return holdsData(file) && r.census.known[keyOf(file)] == nil
	})
	err = s.eachEntry(ctx, unseen, func(e *manifest.Entry) {
		if _, isOutput := r.outputs[undo.OriginalName(e.Path)]; isOutput {
			r.census.wanted[store.LocalPath(e.Path)] = true
		}
	})
	if err != nil {
		return err
	}
	return r.census.take(ctx, s)
}

// sameFile compares the sequence number too, which decides the equality deletes that apply.
func sameFile(a, b *manifest.Entry) bool {
	return a.Size == b.Size && a.Rows == b.Rows && a.Sequence == b.Sequence && a.Partition.Key == b.Partition.Key
}

// droppedEqualities returns the equality deletes that the inputs need and the table no longer has.
// Those committed since need nothing: the inputs are no newer than the outputs, and in the same partitions
// unless liveOutputs has found no such deletes.
func (r *reversal) droppedEqualities(s *snapshot) ([]*oldFile, error) {
	live := map[string]int64{}
	for _, e := range r.census.deletes {
		live[e.Path] = e.Sequence
	}
	var dropped []*oldFile
	for _, path := range slices.Sorted(maps.Keys(r.equalities)) {
		file := r.equalities[path]
		if slices.ContainsFunc(file.EqualityIDs, func(id int32) bool { return s.Schema.Chain(id) == nil }) {
			return nil, r.refuse("the old files need the deletes in %s, which match on a dropped column", path)
		}
		if sequence, found := live[path]; !found || sequence != file.Sequence {
			dropped = append(dropped, file)
		}
	}
	return dropped, nil
}
