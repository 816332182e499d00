package ownership

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// sampledPairs bounds the footers that are read, whatever the folder's size.
const sampledPairs = 16

// Folder is what a listing shows of a folder that has no log.
type Folder struct {
	Store    store.Store
	Location string
	// Signs were found in the listing.
	Signs []Sign
	// Parquet and Others are the visible files, with those of one folder in order.
	Parquet, Others []store.Entry
	// Compacted means that Desilt has written here as to a plain folder.
	Compacted    bool
	Registration Registration
	// CopiedSinks are the streaming sinks whose log chose the files, if those are only to be copied.
	CopiedSinks []string
}

// Permit refuses unless the folder's listing is the authority on its files. For
// a swap in place, nothing else may name the files, and they must be one table.
// The caller adds the folder's name to the error.
func (f *Folder) Permit(ctx context.Context, inPlace bool) error {
	if err := f.Registration.permit(inPlace); err != nil {
		return err
	}
	around, err := Around(ctx, f.Store, f.Location)
	if err != nil {
		return err
	}
	for _, sign := range slices.Concat(around, f.Signs) {
		if sign.Layout == StreamingSink && slices.Contains(f.CopiedSinks, sign.Root) {
			continue
		}
		if sign.Layout != StreamCheckpoint && (inPlace || !sign.Layout.Derived) {
			return failure.Refusef("%s belongs to %s; %s", sign.Path, sign.Layout.Name, sign.Layout.Advice)
		}
	}
	if !inPlace {
		return nil
	}
	if err := f.checkExport(); err != nil {
		return err
	}
	footers, err := f.readSample(ctx)
	if err != nil {
		return err
	}
	for _, footer := range footers {
		if f.writtenForTable(footer) {
			return failure.Refusef("%s was written for an Iceberg or Delta table, which may refer to it from "+
				"elsewhere; compact that table by its name, or write a copy with --out DIR", footer.path)
		}
	}
	return checkOneTable(footers)
}

// checkExport knows DuckDB's EXPORT DATABASE, whose tables may well share a column.
func (f *Folder) checkExport() error {
	for _, other := range f.Others {
		dir, name := store.Split(other.Path)
		if name != "load.sql" {
			continue
		}
		if slices.ContainsFunc(f.Others, func(e store.Entry) bool { return e.Path == store.Join(dir, "schema.sql") }) {
			return failure.Refusef("%s shows an exported database, in which each file is a table of its own", other.Path)
		}
	}
	return nil
}

type footer struct {
	path, createdBy  string
	hasIcebergSchema bool
	columns          []schema.Field
}

// sample picks neighbours in the listing, evenly spread, since only the files of one folder are merged.
func (f *Folder) sample() []store.Entry {
	var pairs []int
	for i := 1; i < len(f.Parquet); i++ {
		if path.Dir(f.Parquet[i-1].Path) == path.Dir(f.Parquet[i].Path) {
			pairs = append(pairs, i)
		}
	}
	if len(pairs) == 0 {
		return f.Parquet[:min(len(f.Parquet), sampledPairs)]
	}
	var files []store.Entry
	count := min(len(pairs), sampledPairs)
	for n := range count {
		i := pairs[n*(len(pairs)-1)/max(count-1, 1)]
		files = append(files, f.Parquet[i-1], f.Parquet[i])
	}
	return slices.Compact(files)
}

// readSample leaves out a file that cannot be read. It may still be being written, and fails the task that meets it.
func (f *Folder) readSample(ctx context.Context) ([]footer, error) {
	files := f.sample()
	// A table's files may be a small part of the folder, and their names give them away.
	named := slices.IndexFunc(f.Parquet, func(e store.Entry) bool { return icebergName.MatchString(path.Base(e.Path)) })
	if named >= 0 && !slices.Contains(files, f.Parquet[named]) {
		files = append(slices.Clip(files), f.Parquet[named])
	}
	read := func(ctx context.Context, entry store.Entry) (footer, error) {
		file, err := parquet.OpenFooter(ctx, f.Store, entry.Path, entry.Size)
		if err != nil {
			return footer{}, ctx.Err()
		}
		defer file.Close()
		columns, _ := file.Schema()
		_, hasIcebergSchema := file.KeyValues["iceberg.schema"]
		return footer{entry.Path, file.CreatedBy, hasIcebergSchema, slices.Clone(columns)}, nil
	}
	footers, err := parallel.Map(ctx, files, f.Store.Concurrency(), read)
	return slices.DeleteFunc(footers, func(read footer) bool { return len(read.columns) == 0 }), err
}

// icebergName is how Iceberg's libraries name data files.
var icebergName = lazyregexp.New(`^\d{5}-\d+-` + uuidPattern)

// writtenForTable knows the data files of a table whose metadata lies elsewhere.
// Field ids alone prove nothing, since files made from Protobuf or Thrift have them too.
func (f *Folder) writtenForTable(file footer) bool {
	if file.hasIcebergSchema {
		return true
	}
	if slices.ContainsFunc(file.columns, func(column schema.Field) bool { return column.ID == 0 }) {
		return false
	}
	if icebergName.MatchString(path.Base(file.path)) {
		return true
	}
	return strings.HasPrefix(file.createdBy, "desilt ") && !f.Compacted
}

// checkOneTable refuses if the files of one folder fall into groups that have no column in common.
func checkOneTable(footers []footer) error {
	for len(footers) > 0 {
		first := footers[0]
		footers = withoutLinked(first, footers[1:])
		for _, other := range footers {
			if path.Dir(other.path) == path.Dir(first.path) {
				return failure.Refusef("%s and %s have no column in common, so the folder is not one table; "+
					"give each table its own folder", first.path, other.path)
			}
		}
	}
	return nil
}

// withoutLinked drops the files beside first that share a column with it, directly or by way of other files.
func withoutLinked(first footer, others []footer) []footer {
	columns := slices.Clone(first.columns)
	isKnown := func(column schema.Field) bool { return schema.Index(columns, column.Name) >= 0 }
	isLinked := func(file footer) bool {
		return path.Dir(file.path) == path.Dir(first.path) && slices.ContainsFunc(file.columns, isKnown)
	}
	for {
		i := slices.IndexFunc(others, isLinked)
		if i < 0 {
			return others
		}
		columns = append(columns, others[i].columns...)
		others = slices.Delete(others, i, i+1)
	}
}
