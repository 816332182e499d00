package folder

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

type snapshot struct {
	table   *Table
	version int64
	info    table.Info
	files   []dataFile
	// others are visible files that hold no Parquet or ORC.
	others []store.Entry
	// linked holds the symbolic links, and the files that they point to.
	linked map[string]bool
	// signs show other systems' layouts.
	signs []ownership.Sign
	// hazards gives a path at which each was seen.
	hazards map[*hazard]string
	// nested and journals are subfolders that hold another format's table, or a journal of their own.
	nested, journals []string
	// sinks are the folders whose files were taken from a streaming log.
	sinks []string
	// damaged is why the record of committed files could not be read.
	damaged error
}

type dataFile struct {
	store.Entry
	format    string
	partition *table.Partition
	// outlying is the listing that it is from, if that is not the root's.
	outlying *snapshot
}

// describe fills in the partitions and Info.
func (s *snapshot) describe(ctx context.Context) error {
	root := s.table.root
	if s.damaged != nil {
		return s.damaged
	}
	if len(s.files) == 0 && len(s.sinks) > 0 {
		return store.Missingf("%s holds no Parquet or ORC file that its streaming log has committed", root)
	}
	if len(s.files) == 0 {
		if len(s.nested) > 0 {
			return store.Missingf("%s is not a table, but holds some, such as %s; name one of them", root, s.nested[0])
		}
		return store.Missingf("%s holds no Delta log, Iceberg metadata, Parquet or ORC files; check the path", root)
	}
	s.chooseFormat()
	info := &s.info
	info.Location = root
	info.ID = root
	info.Version = strconv.FormatInt(s.version, 10)
	info.Created = s.files[0].Modified
	// Files merge only within their own folder, even if another spells the same values: a metastore may point to each.
	byDir := map[string]*table.Partition{}
	var partitions []*table.Partition
	var names []string
	for i := range s.files {
		file := &s.files[i]
		relative, _ := below(root, file.Path)
		dir := path.Dir(relative)
		if byDir[dir] == nil {
			target := cmp.Or(file.outlying, s).table.target()
			byDir[dir] = &table.Partition{Key: dir, Dir: store.Join(target.root, stageDir)}
			partitions = append(partitions, byDir[dir])
			names = append(names, s.partitionName(dir, file.Path))
		}
		file.partition = byDir[dir]
		if file.Modified.Before(info.Created) {
			info.Created = file.Modified
		}
		if file.Modified.After(info.Modified) {
			info.Modified = file.Modified
		}
	}
	if len(s.sinks) > 0 {
		info.Features = []string{"streaming-sink"}
	}
	info.PartitionColumns = typePartitions(partitions, names)
	if err := s.readSchema(ctx); err != nil {
		return err
	}
	for _, column := range info.PartitionColumns {
		if i := schema.Index(info.Schema, column.Name); i >= 0 {
			info.Schema[i] = column.Field
		} else {
			info.Schema = append(info.Schema, column.Field)
		}
	}
	return nil
}

// partitionName spells the partition values of a file. Its folder does so, unless a catalog knows better.
func (s *snapshot) partitionName(dir, file string) string {
	registered := s.table.options.Registered
	if !registered.listsPartitions() {
		return dir
	}
	return registered.Partitions[registered.folderOf(file)]
}

// readSchema takes the columns of the newest Parquet file that can be read. One
// that cannot may still be being written, and fails only the task that meets it.
func (s *snapshot) readSchema(ctx context.Context) error {
	const attempts = 3
	candidates := slices.DeleteFunc(slices.Clone(s.files),
		func(f dataFile) bool { return f.format != parquetFormat || f.Size < smallestFile })
	for range min(attempts, len(candidates)) {
		newest := slices.MaxFunc(candidates, func(a, b dataFile) int { return a.Modified.Compare(b.Modified) })
		file, err := parquet.OpenFooter(ctx, s.table.store, newest.Path, newest.Size)
		if err != nil {
			candidates = slices.DeleteFunc(candidates, func(f dataFile) bool { return f.Path == newest.Path })
			continue
		}
		defer file.Close()
		fields, _ := file.Schema()
		s.info.Schema = slices.Clone(fields)
		break
	}
	return ctx.Err()
}

func (s *snapshot) Info() *table.Info { return &s.info }

func (s *snapshot) Layout(context.Context) (*table.Layout, error) {
	return &table.Layout{NameSuffix: stagedSuffix, InheritAccess: true}, nil
}

// History is empty, because nothing records who wrote a folder.
func (s *snapshot) History(context.Context, int) ([]table.Commit, error) { return nil, nil }

func (s *snapshot) Files(ctx context.Context, scan table.Scan, visit func(*table.File) error) error {
	unknown := make([]table.Range, len(scan.Bounds))
	for i := range unknown {
		unknown[i].Nulls = -1
	}
	kept := map[*table.Partition]bool{}
	keep := func(partition *table.Partition) bool {
		wanted, asked := kept[partition]
		if !asked {
			wanted = scan.Keep == nil || scan.Keep(partition)
			kept[partition] = wanted
		}
		return wanted
	}
	refusals, err := s.outlyingRefusals(ctx, keep)
	if err != nil {
		return err
	}
	var file table.File
	for _, f := range s.files {
		if !keep(f.partition) {
			continue
		}
		file = table.File{
			Path:      f.Path,
			Size:      f.Size,
			Modified:  f.Modified.UnixMilli(),
			Rows:      -1,
			Partition: f.partition,
			Bounds:    unknown,
		}
		switch {
		case f.format != s.info.Format:
			file.Pinned = fmt.Sprintf("it is %s in a folder of %s files", f.format, s.info.Format)
		case f.Size < smallestFile:
			file.Pinned = "it is empty, or still being written"
		case s.table.options.InPlace && cmp.Or(f.outlying, s).linked[f.Path]:
			file.Pinned = "it is a symbolic link, or one points to it"
		case f.outlying != nil:
			file.Pinned = s.table.outlyingPin(f, refusals[f.outlying])
		}
		if err := visit(&file); err != nil {
			return err
		}
	}
	return ctx.Err()
}
