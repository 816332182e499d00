// Package ownership decides whether a table's own metadata is the authority on
// its files, for every format and every operation that changes or deletes. It
// also holds the one list of the layouts by which other systems are known.
package ownership

import (
	"iter"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
)

// Layout is the way in which one system arranges its files.
type Layout struct {
	// Name fits in "the folder holds ...".
	Name string
	// Advice says what to do instead of compacting the files as a plain folder.
	Advice string
	// ListsFiles means that its readers find data files through a list of its own, so
	// replacing one breaks them. Other layouts only keep files that must not be deleted.
	ListsFiles bool
	// Derived means that the list is made from another table, which still owns the folder.
	Derived bool
}

// The layouts.
var (
	Delta = &Layout{Name: "a Delta table", ListsFiles: true,
		Advice: "compact that table by its own path, with --where to choose partitions"}
	Iceberg  = &Layout{Name: "an Iceberg table", ListsFiles: true, Advice: "compact it by its catalog name"}
	Hudi     = &Layout{Name: "a Hudi table", ListsFiles: true, Advice: "use Hudi's own clustering"}
	Paimon   = &Layout{Name: "a Paimon table", ListsFiles: true, Advice: "use Paimon's own compaction"}
	DuckLake = &Layout{Name: "a DuckLake table", ListsFiles: true, Advice: "use ducklake_merge_adjacent_files"}
	HiveACID = &Layout{Name: "a Hive ACID table", ListsFiles: true, Advice: "use Hive's ALTER TABLE ... COMPACT"}
	// Lance lists only files of its own format, which no other table can share.
	Lance         = &Layout{Name: "a Lance dataset", Advice: "use Lance's own compaction"}
	StreamingSink = &Layout{Name: "the streaming log of a Spark file sink", ListsFiles: true,
		Advice: "Spark would miss compacted files, so write a copy with compact --out DIR, " +
			"or load it into a Delta or Iceberg table with ingest"}
	SymlinkManifest = &Layout{Name: "a generated manifest", ListsFiles: true, Derived: true,
		Advice: "it would go stale, so delete it if no reader needs it"}
	StreamCheckpoint = &Layout{Name: "a stream's checkpoint"}
)

// marker is a name that gives a layout away.
type marker struct {
	layout *Layout
	// folder is the exact name of a folder in the layout's root. It counts by itself unless file is set.
	folder string
	// name matches a file or folder in the layout's root, where the name is not fixed.
	name *lazyregexp.Regexp
	// hint is text that every match of name holds, and spares most names the pattern.
	hint string
	// file, if set, must match a file directly inside the folder.
	file *lazyregexp.Regexp
	// isRoot means that the name is that of the layout's root itself.
	isRoot bool
}

const (
	uuidPattern     = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	metadataPattern = `\.metadata\.json(\.gz)?$`
)

var markers = []marker{
	{layout: Delta, folder: "_delta_log"},
	{layout: Iceberg, folder: "metadata", file: lazyregexp.New(`^[^.].*` + metadataPattern)},
	{layout: Iceberg, hint: ".metadata.json",
		name: lazyregexp.New(`^(v\d+|\d{5,}-` + uuidPattern + `)(\.gz)?` + metadataPattern)},
	{layout: Hudi, folder: ".hoodie"},
	{layout: Hudi, hint: ".hoodie_", name: lazyregexp.New(`^\.hoodie_partition_metadata`)},
	{layout: Paimon, folder: "schema", file: lazyregexp.New(`^schema-\d+$`)},
	{layout: Paimon, hint: "snapshot", name: lazyregexp.New(`^snapshot$`),
		file: lazyregexp.New(`^snapshot-\d+$`)},
	{layout: Paimon, hint: "bucket-", name: lazyregexp.New(`^bucket-(\d+|postpone)$`),
		file: lazyregexp.New(`^(data|changelog)-.*` + uuidPattern + `-\d+\.`)},
	{layout: DuckLake, hint: "ducklake-", name: lazyregexp.New(`^ducklake-` + uuidPattern)},
	// By default, DuckLake's data lies beside its database, under that file's name and ".files".
	{layout: DuckLake, hint: ".files", name: lazyregexp.New(`\.(ducklake|duckdb|ddb|db)\.files$`), isRoot: true},
	{layout: Lance, folder: "_versions", file: lazyregexp.New(`^d?\d+\.manifest$`)},
	{layout: HiveACID, hint: "_orc_acid_version", name: lazyregexp.New(`^_orc_acid_version$`)},
	{layout: HiveACID, hint: "base_", name: lazyregexp.New(`^base_\d{7,}(_v\d+)?$`)},
	{layout: HiveACID, hint: "delta_", name: lazyregexp.New(`^(delete_)?delta_\d{7,}_\d{7,}`)},
	{layout: StreamingSink, folder: "_spark_metadata"},
	{layout: SymlinkManifest, folder: "_symlink_format_manifest"},
	{layout: StreamCheckpoint, folder: "offsets", file: lazyregexp.New(`^\d+$`)},
	{layout: StreamCheckpoint, hint: "chk-", name: lazyregexp.New(`^chk-\d+$`),
		file: lazyregexp.New(`^_metadata$`)},
}

// matches judges one name in a path. Inside is the rest of the path below that name.
func (m *marker) matches(name, inside string) bool {
	if m.name == nil && name != m.folder {
		return false
	}
	if m.name != nil && (!strings.Contains(name, m.hint) || !m.name.MatchString(name)) {
		return false
	}
	return m.file == nil || !strings.Contains(inside, "/") && m.file.MatchString(inside)
}

// Sign shows that a folder holds a layout.
type Sign struct {
	Layout *Layout
	// Root is the folder whose files, at every depth, are the layout's.
	Root string
	// Path is the file or folder that shows it.
	Path string
}

// Recognise returns the outermost of a file's Signs.
func Recognise(dir, file string) (Sign, bool) {
	for sign := range Signs(dir, file) {
		return sign, true
	}
	return Sign{}, false
}

// Signs yields the signs in the path of a file that lies below dir, outermost first. It does no I/O.
// The names in dir itself are not judged, and a sign in dir has dir as its Root, less any final slash.
func Signs(dir, file string) iter.Seq[Sign] {
	return func(yield func(Sign) bool) {
		for start := len(strings.TrimSuffix(dir, "/")) + 1; start < len(file); {
			name, inside, _ := strings.Cut(file[start:], "/")
			end := start + len(name)
			for i := range markers {
				m := &markers[i]
				if m.matches(name, inside) && !yield(m.sign(file, start, end)) {
					return
				}
			}
			start = end + 1
		}
	}
}

// sign describes a match of the name at file[start:end].
func (m *marker) sign(file string, start, end int) Sign {
	sign := Sign{Layout: m.layout, Root: file[:start-1], Path: file[:end]}
	if m.isRoot {
		sign.Root = sign.Path
	}
	if m.file != nil {
		sign.Path = file
	}
	return sign
}

// Hidden reports whether Spark and Hive skip a file or folder of this name.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") ||
		strings.HasPrefix(name, "_") && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$")
}
