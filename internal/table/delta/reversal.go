package delta

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// longestUndo is the time that an undo is allowed between looking at the clock and its commit.
const longestUndo = time.Hour

// readingFeatures decide how old files are read. Dropping one rewrites the live files, but not those of the past.
var readingFeatures = []string{"deletionVectors", "typeWidening", "variant"}

// reversal is the net effect of a compaction's commits. Files that one wrote and the next merged again cancel out.
type reversal struct {
	table    *Table
	versions []string
	// before is the table before the first commit. It has the metadata that the inputs were read by.
	before *snapshot
	// inputs are the add actions of the replaced files, and outputs those of the files that replaced them.
	inputs  []fileAction
	outputs map[fileKey]fileAction

	// partitioned and clustered are the actions by which the first commit gave the table another arrangement.
	partitioned *metadata
	clustered   *domain
	// replaced are the table's actions that the undo overrides.
	replaced header

	// adds are the inputs as they return: themselves or, if copied is set, their copies.
	adds   []fileAction
	files  []undo.File
	copied bool
	// searched is the newest version that is known to start no vacuum with a short retention.
	searched int64
	// removed are the outputs as the table last listed them.
	removed []fileAction
	// newer are the files that others have written in the partitions of a repartitioning.
	newer []fileAction
}

func (r *reversal) refuse(format string, args ...any) error {
	return undo.Refusef(r.table.location, format, args...)
}

func (r *reversal) pathOf(a *fileAction) string { return r.table.pathOf(r.table.nameOf(a.path)) }

// readReversal reads a compaction's commits, which are given oldest first.
func (s *snapshot) readReversal(ctx context.Context, versions []string) (*reversal, error) {
	r := &reversal{table: s.table, versions: versions, outputs: map[fileKey]fileAction{}}
	first, err := parseVersion(versions[0])
	if err != nil {
		return nil, err
	}
	last, err := parseVersion(versions[len(versions)-1])
	if err != nil {
		return nil, err
	}
	commits, err := s.table.commitsBetween(ctx, first, last)
	if err == nil {
		r.before, err = s.table.load(ctx, first-1, nil)
	}
	if err == nil {
		r.noteArrangement(commits[0])
		err = r.follow(ctx, commits)
	}
	if errors.Is(err, errGap) || errors.Is(err, fs.ErrNotExist) {
		return nil, r.refuse("the log has been cleaned up, and no longer shows the files of version %d", first-1)
	}
	if err != nil {
		return nil, err
	}
	r.copied, err = s.pastRetention(r.before, commitTime(commits[0].commitInfo, commits[0].file))
	if err != nil {
		return nil, err
	}
	return r, r.listFiles()
}

// follow finds the inputs and outputs. A remove action lacks statistics, so each input is its last add action.
func (r *reversal) follow(ctx context.Context, commits []*commit) error {
	ours := func(c *commit) bool { return slices.Contains(r.versions, strconv.FormatInt(c.version, 10)) }
	lastAdd := map[fileKey]*fileAction{}
	for _, c := range commits {
		if ours(c) {
			for _, key := range c.keys {
				lastAdd[key] = nil
			}
		}
	}
	remember := func(a *fileAction) error {
		key := r.table.keyOf(a)
		if _, wanted := lastAdd[key]; wanted && !a.remove {
			lastAdd[key] = new(*a)
		}
		return nil
	}
	var current *commit
	exchange := func(a *fileAction) error {
		key := r.table.keyOf(a)
		_, own := r.outputs[key]
		switch {
		case !a.remove:
			r.outputs[key] = *a
		case own:
			delete(r.outputs, key)
		case r.partitioned != nil && current != commits[0]:
			return r.refuse("it merged %s, which another writer had put in the new partitions; %s",
				r.pathOf(a), goBackByRewrite)
		case lastAdd[key] == nil:
			return r.refuse("the log does not show how %s was added", r.pathOf(a))
		default:
			r.inputs = append(r.inputs, *lastAdd[key])
		}
		return nil
	}
	if err := r.before.replay(ctx, needs{paths: true, details: true, stats: true}, remember); err != nil {
		return err
	}
	for _, c := range commits {
		current = c
		visit := remember
		if ours(c) {
			visit = exchange
		}
		err := r.table.readJSON(ctx, c.file, true, func(b *block) error {
			for i := range b.files {
				if err := visit(&b.files[i]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pastRetention reports whether a vacuum may already have chosen the files that were removed at some time.
// A vacuum takes no lock, so such a file can be deleted after it has been put back.
func (s *snapshot) pastRetention(before *snapshot, removed time.Time) (bool, error) {
	now, err := s.duration(fileRetentionProperty, defaultFileRetention)
	if err != nil {
		return false, err
	}
	then, err := before.duration(fileRetentionProperty, defaultFileRetention)
	retention := min(now, then)
	return s.table.options.Now().Sub(removed) >= retention-min(retention/2, longestUndo), err
}

// listFiles fills in adds and files. Files outside the table's folder are never copied: its vacuum leaves them.
func (r *reversal) listFiles() error {
	t := r.table
	vectorCopies := map[string]*vector{}
	for _, a := range r.inputs {
		name := t.nameOf(a.path)
		file := undo.File{Path: t.pathOf(name), Size: a.size}
		if r.copied && !isAbsolute(name) {
			name = path.Join(path.Dir(name), undo.CopyName(name))
			a.path = uriOf(name)
			file.Copy = t.pathOf(name)
		}
		r.files = append(r.files, file)
		if a.extras().vector != nil {
			if err := r.listVector(&a, vectorCopies); err != nil {
				return err
			}
		}
		r.adds = append(r.adds, a)
	}
	return nil
}

// listVector lists the file of an action's deletion vector once, and points the action at its copy if it has one.
// Listed files are in copies, by name, with nil if they are not copied.
func (r *reversal) listVector(a *fileAction, copies map[string]*vector) error {
	rare := a.extras()
	name, err := r.table.vectorFile(rare.vector)
	if err != nil {
		return r.table.badVector(a, err)
	}
	if _, listed := copies[name]; !listed && name != "" {
		file := undo.File{Path: r.table.pathOf(name), Size: table.AnySize}
		copies[name] = nil
		if r.copied && !isAbsolute(name) {
			id := uuid.New()
			copies[name] = &vector{StorageType: "u", PathOrInline: encodeZ85(id[:])}
			copyName, _ := r.table.vectorFile(copies[name]) // It was made valid just above.
			file.Copy = r.table.pathOf(copyName)
		}
		r.files = append(r.files, file)
	}
	if place := copies[name]; place != nil {
		moved := *rare.vector
		moved.StorageType = place.StorageType
		moved.PathOrInline = place.PathOrInline
		rare.vector = &moved
		a.setExtras(rare)
	}
	return nil
}

// committedFiles returns the files that the undo's commit names.
func (r *reversal) committedFiles() []undo.File {
	files := slices.Clone(r.files)
	for i := range files {
		if files[i].Copy != "" {
			files[i].Path = files[i].Copy
		}
	}
	return files
}

// liveOutputs returns the outputs as the snapshot lists them, and refuses unless they are all as they were written.
// It also finds the newer files.
func (r *reversal) liveOutputs(ctx context.Context, s *snapshot) ([]fileAction, error) {
	missing := map[uint64]fileKey{}
	for key := range r.outputs {
		missing[key.path] = key
	}
	replaced := map[uint64]bool{}
	for i := range r.inputs {
		replaced[r.table.keyOf(&r.inputs[i]).path] = true
	}
	var live []fileAction
	r.newer = nil
	err := s.replay(ctx, needs{paths: true, details: true, stats: true}, func(a *fileAction) error {
		key := r.table.keyOf(a)
		written, isOutput := missing[key.path]
		if !isOutput {
			key = r.originalKey(a, key)
			written, isOutput = missing[key.path]
		}
		switch {
		case isOutput && key != written:
			return r.refuse("rows of its output %s have been deleted or updated since", r.pathOf(a))
		case isOutput && a.size != r.outputs[key].size:
			return r.refuse("its output %s has been changed since", r.pathOf(a))
		case isOutput && s.preservesRowIDs() && !sameRowIDs(a, new(r.outputs[key])):
			return r.refuse("its output %s has been given other row ids since", r.pathOf(a))
		case isOutput:
			delete(missing, key.path)
			live = append(live, *a)
		case replaced[key.path]:
			return r.refuse("the old file %s is back in the table, as after a RESTORE", r.pathOf(a))
		case r.partitioned != nil:
			r.newer = append(r.newer, *a)
		}
		return nil
	})
	if err != nil || len(missing) == 0 {
		return live, err
	}
	var gone []string
	for _, key := range missing {
		gone = append(gone, r.pathOf(new(r.outputs[key])))
	}
	return nil, r.refuse("its output %s has been changed or removed since", slices.Min(gone))
}

// originalKey returns the key of the file that an undo has made this one from, or else its own.
func (r *reversal) originalKey(a *fileAction, own fileKey) fileKey {
	name := r.table.nameOf(a.path)
	originalName := undo.OriginalName(name)
	if originalName == path.Base(name) {
		return own
	}
	original := *a
	original.path = uriOf(path.Join(path.Dir(name), originalName))
	return r.table.keyOf(&original)
}

func sameRowIDs(a, b *fileAction) bool {
	first := a.extras().baseRowID
	second := b.extras().baseRowID
	return first != nil && second != nil && *first == *second
}

// checkDefinition refuses if the table has changed so that the old files would read differently.
func (r *reversal) checkDefinition(ctx context.Context, s *snapshot, files *undo.Files) error {
	before := r.before
	switch {
	case s.metadata.ID != before.metadata.ID:
		return r.refuse("the table has been replaced since")
	case !slices.Equal(storedPartitionNames(s), storedPartitionNames(before)):
		return r.refuse("the table's partitioning has changed since")
	case before.mapping != "" && s.mapping != before.mapping:
		return r.refuse("the table's column mapping has changed since")
	case s.preservesRowIDs() && !before.preservesRowIDs():
		return r.refuse("row tracking has been enabled since, and the old files would change the rows' ids")
	}
	for i, old := range before.partitionColumns {
		column := s.partitionColumns[i]
		// The log spells a float in so few digits that it is another number as a double.
		if r.partitioned != nil && old.Kind == schema.Float && old.Bits != column.Bits {
			return r.refuse("the column %s has been widened since, and its old partition values would read as "+
				"other numbers; %s", column.Name, goBackByRewrite)
		}
	}
	for _, prefix := range readingFeatures {
		has := func(feature string) bool { return strings.HasPrefix(feature, prefix) }
		if slices.ContainsFunc(before.features, has) && !slices.ContainsFunc(s.features, has) {
			return r.refuse("the table feature %s has been dropped since, and the old files may need it", prefix)
		}
	}
	for i := range r.inputs {
		a := &r.inputs[i]
		if s.assignsRowIDs() && a.extras().baseRowID == nil && a.rows < 0 {
			return r.refuse("the table now gives files row ids, and the log has no row count for %s", r.pathOf(a))
		}
	}
	return r.checkNewColumns(ctx, s, files)
}

func storedPartitionNames(s *snapshot) []string {
	var names []string
	for _, column := range s.partitionColumns {
		names = append(names, column.StoredName())
	}
	return names
}

// checkNewColumns refuses if an old file holds a column that the schema has gained since.
// The outputs read it as null, so the old file's values would change rows.
func (r *reversal) checkNewColumns(ctx context.Context, s *snapshot, files *undo.Files) error {
	added := storedPaths(s.fields)
	for name := range storedPaths(r.before.fields) {
		delete(added, name)
	}
	// A column that is added under column mapping gets a stored name that no file has.
	if len(added) == 0 || r.before.mapping != "" {
		return nil
	}
	inputs := make([]undo.File, len(r.inputs))
	for i := range r.inputs {
		inputs[i] = undo.File{Path: r.pathOf(&r.inputs[i]), Size: r.inputs[i].size}
	}
	return files.CheckColumns(ctx, inputs, func(fields []schema.Field) string {
		for column := range storedPaths(fields) {
			if added[column] {
				return column
			}
		}
		return ""
	})
}

// storedPaths returns the dotted stored names, in lower case, of fields at every depth.
func storedPaths(fields []schema.Field) map[string]bool {
	paths := map[string]bool{}
	var walk func(prefix string, fields []schema.Field, named bool)
	walk = func(prefix string, fields []schema.Field, named bool) {
		for i := range fields {
			// Writers name the parts of lists and maps as they like.
			name := prefix + strconv.Itoa(i)
			if named {
				name = prefix + strings.ToLower(fields[i].StoredName())
			}
			paths[name] = true
			walk(name+".", fields[i].Fields, fields[i].Kind == schema.Struct)
		}
	}
	walk("", fields, true)
	return paths
}
