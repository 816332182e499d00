package folder

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// repartition writes a copy with other partition folders.
type repartition struct {
	*Table
	info table.Info
	// old are the partition columns of the source, with the types and ids under which they enter the files.
	old   []table.PartitionColumn
	notes []string
}

// BeginRepartition implements table.Table.
func (t *Table) BeginRepartition(ctx context.Context, wanted table.Arrangement) (table.Repartition, error) {
	switch {
	case !wanted.Stated():
		return nil, nil
	case wanted.ClusterBy != nil:
		return nil, failure.Usagef("%s is a plain folder, which cannot record an order; use --sort or --zorder", t.root)
	case t.options.Out == "":
		return nil, failure.Refusef("%s is a plain folder, whose readers cannot be switched to other partitions; "+
			"write a copy with --out DIR", t.root)
	}
	listed, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	s := listed.(*snapshot)
	r := &repartition{Table: t, info: s.info, old: s.storedColumns()}
	r.info.Schema = slices.Clone(s.info.Schema)
	for _, column := range r.old {
		r.info.Schema[schema.Index(r.info.Schema, column.Name)] = column.Field
	}
	r.info.PartitionColumns = nil
	for _, text := range wanted.PartitionBy {
		if err := r.addColumn(table.ParsePartitionTerm(text, r.info.Schema)); err != nil {
			return nil, failure.Usagef("cannot partition %s by %q: %w", t.root, text, err)
		}
	}
	if len(r.info.PartitionColumns) == len(r.info.Schema) {
		return nil, failure.Usagef("cannot partition %s by all its columns, since files need one", t.root)
	}
	if err := r.checkOldFolders(s); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *repartition) addColumn(term table.PartitionTerm) error {
	field := schema.Find(r.info.Schema, []string{term.Column})
	switch {
	case field == nil:
		return fmt.Errorf("it has no top-level column %s", term.Column)
	case term.Transform != "identity":
		return fmt.Errorf("a plain folder cannot record a transform; name a column")
	case !slices.Contains([]schema.Kind{schema.Int, schema.Date, schema.String}, field.Kind):
		return fmt.Errorf("readers would not get a %s back from a folder's name", field.Describe())
	case strings.HasPrefix(field.Name, "_") || strings.HasPrefix(field.Name, "."):
		return fmt.Errorf("readers such as PyArrow would skip the folders of %s as hidden", field.Name)
	case slices.Contains(r.info.Partitioning(), field.Name):
		return fmt.Errorf("%s is named twice", field.Name)
	}
	column := table.PartitionColumn{Field: *field, Source: []string{field.Name}, Transform: "identity"}
	r.info.PartitionColumns = append(r.info.PartitionColumns, column)
	return nil
}

// storedColumns types the partition columns for files. One is an integer or a date only if that spells
// every folder's name again, so that 007 stays 007. Integers have 32 bits if they fit, as in Spark and Arrow.
func (s *snapshot) storedColumns() []table.PartitionColumn {
	columns := slices.Clone(s.info.PartitionColumns)
	for i := range columns {
		column := &columns[i]
		column.ID = -int32(i + 1)
		exact := column.Kind == schema.Int || column.Kind == schema.Date
		narrow := column.Kind == schema.Int
		for _, file := range s.files {
			if value := file.partition.Values[i]; exact && value != nil {
				exact = column.Format(value) == levelText(file.partition.Key, column.Name)
				narrow = narrow && value.(int64) >= math.MinInt32 && value.(int64) <= math.MaxInt32
			}
		}
		if !exact {
			column.Type = schema.Type{Kind: schema.String}
		} else if narrow {
			column.Bits = 32
		}
	}
	return columns
}

// levelText returns a column's value in a partition's folder, which is empty for null.
func levelText(dir, column string) string {
	text := ""
	for level := range strings.SplitSeq(dir, "/") {
		name, value, _ := strings.Cut(level, "=")
		if hivepath.Unescape(name) == column && value != hivepath.Null {
			text = hivepath.Unescape(value)
		}
	}
	return text
}

func (r *repartition) Info() *table.Info               { return &r.info }
func (r *repartition) Obstacle() string                { return "" }
func (r *repartition) Atomic() bool                    { return true }
func (r *repartition) Misplaced(*table.Partition) bool { return true }
func (r *repartition) Effects([]table.Commit) []string { return nil }

func (r *repartition) RowLayout() *table.Layout {
	return &table.Layout{NameSuffix: stagedSuffix, InheritAccess: true}
}

func (r *repartition) Layout() *table.Layout {
	layout := r.RowLayout()
	layout.Dropped = map[int32][]string{0: r.info.Partitioning()}
	return layout
}

func (r *repartition) Partition(values []schema.Value) (*table.Partition, error) {
	dir := "."
	for i, column := range r.info.PartitionColumns {
		text := hivepath.Null
		if values[i] != nil {
			text = hivepath.Escape(column.Format(values[i]))
		}
		if values[i] != nil && (text == "" || text == hivepath.Null) {
			return nil, failure.Refusef("cannot partition %s by %s: in a folder's name, readers would take its string %q "+
				"for null; choose another column, or use --sort", r.root, column.Name, text)
		}
		dir = path.Join(dir, hivepath.Escape(column.Name)+"="+text)
	}
	staging := store.Join(r.target().root, stageDir)
	return &table.Partition{Key: dir, Columns: r.info.PartitionColumns, Values: values, Dir: staging}, nil
}

func (r *repartition) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := r.Table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	sameName := func(a, b table.PartitionColumn) bool { return a.Name == b.Name }
	if !slices.EqualFunc(s.Info().PartitionColumns, r.old, sameName) {
		return nil, failure.Conflictf("another writer changed the partition columns of %s; run again", r.root)
	}
	return &movingSnapshot{Snapshot: s, of: r}, nil
}

// movingSnapshot shows the source's files as the inputs of the copy.
type movingSnapshot struct {
	table.Snapshot
	of *repartition
}

func (s *movingSnapshot) Info() *table.Info { return &s.of.info }

func (s *movingSnapshot) Layout(context.Context) (*table.Layout, error) { return s.of.Layout(), nil }

func (s *movingSnapshot) Files(ctx context.Context, scan table.Scan, visit func(*table.File) error) error {
	// Each holds the Partition and Constants that the files of one folder share.
	models := map[string]*table.File{}
	return s.Snapshot.Files(ctx, scan, func(file *table.File) error {
		model := models[file.Partition.Key]
		if model == nil {
			var err error
			model, err = s.of.modelFor(file.Partition.Key)
			if err != nil {
				return err
			}
			models[file.Partition.Key] = model
		}
		file.Partition = model.Partition
		file.Constants = model.Constants
		file.Handle = fmt.Sprint(file.Size, file.Modified)
		return visit(file)
	})
}

func (r *repartition) modelFor(dir string) (*table.File, error) {
	partition := &table.Partition{Key: dir, Columns: r.old, Values: make([]schema.Value, len(r.old))}
	constants := map[int32][]byte{}
	for i, column := range r.old {
		constants[column.ID] = nil
		text := levelText(dir, column.Name)
		if text == "" {
			continue
		}
		value, err := column.Parse(text)
		if err != nil {
			return nil, failure.Conflictf("another writer added the folder %s to %s; run again", dir, r.root)
		}
		partition.Values[i] = value
		constants[column.ID] = column.Encode([]byte{}, value)
	}
	return &table.File{Partition: partition, Constants: constants}, nil
}

func (r *repartition) Record(ctx context.Context, run table.Run) (table.Outcome, error) {
	return r.Replace(ctx, "", table.Replacement{Run: run})
}

// Replace publishes the copy, if the rewrites hold exactly the rows of a new listing of the source.
func (r *repartition) Replace(ctx context.Context, _ string, replacement table.Replacement) (table.Outcome, error) {
	inputs := map[string]table.File{}
	var outputs []table.NewFile
	var placed []table.Rewrite
	var reached []*table.Partition
	for _, rewrite := range replacement.Rewrites {
		for _, file := range rewrite.Removed {
			inputs[file.Path] = file
		}
		for i := range rewrite.Added {
			placed = append(placed, table.Rewrite{Partition: rewrite.Into[i].Key, Added: rewrite.Added[i : i+1]})
		}
		outputs = append(outputs, rewrite.Added...)
		reached = append(reached, rewrite.Into...)
	}
	s, err := r.list(ctx)
	if err != nil {
		return table.Outcome{}, err
	}
	if s.damaged != nil {
		return table.Outcome{}, s.damaged
	}
	changed := func(f dataFile) bool {
		read, found := inputs[f.Path]
		return !found || read.Size != f.Size || read.Modified != f.Modified.UnixMilli()
	}
	if len(s.files) != len(inputs) || slices.ContainsFunc(s.files, changed) {
		return table.Outcome{}, table.ErrBehind
	}
	if err := r.CheckPartitions(reached); err != nil {
		return table.Outcome{}, err
	}
	if err := table.CheckOutputs(ctx, r.store, outputs); err != nil {
		return table.Outcome{}, err
	}
	swaps, err := r.swapsOf(placed)
	if err != nil {
		return table.Outcome{}, err
	}
	outcome, err := r.swap(ctx, "", swaps, func(ctx context.Context) (contents, error) { return nil, r.outIsEmpty(ctx) })
	if err != nil {
		return table.Outcome{}, err
	}
	for _, reason := range outcome.Lost {
		return table.Outcome{}, failure.Conflictf("%s was not written: %s; run again", r.options.Out, reason)
	}
	r.notes = []string{"the copy is in " + r.options.Out}
	if len(s.others) > 0 {
		r.notes = append(r.notes, "files that hold no Parquet have no place in it, such as "+s.others[0].Path)
	}
	return outcome, nil
}

// Finish has nothing left to publish.
func (r *repartition) Finish(context.Context, bool) ([]string, error) { return r.notes, nil }
