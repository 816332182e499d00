package delta

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

const oldProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

// lab is a table whose log the test writes by hand.
type lab struct {
	*testing.T
	dir  string
	next int64
}

func newLab(t *testing.T, lines ...string) *lab {
	l := &lab{T: t, dir: filepath.ToSlash(t.TempDir())}
	if len(lines) > 0 {
		l.commit(lines...)
	}
	return l
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (l *lab) open() *Table { return Open(local.New(), l.dir, Options{}) }

func (l *lab) write(name, content string) {
	l.Helper()
	path := filepath.Join(l.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		l.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		l.Fatal(err)
	}
}

func commitName(version int64) string { return logFolder + "/" + versionPrefix(version) + ".json" }

func (l *lab) exists(name string) bool {
	_, err := os.Stat(filepath.Join(l.dir, name))
	return err == nil
}

func (l *lab) commit(lines ...string) {
	for l.exists(commitName(l.next)) {
		l.next++
	}
	l.write(commitName(l.next), strings.Join(lines, "\n")+"\n")
}

func (l *lab) read(version int64) string {
	return string(must(os.ReadFile(filepath.Join(l.dir, commitName(version)))))
}

func filesOf(t testing.TB, tbl *Table, scan table.Scan) (files []table.File) {
	t.Helper()
	s, err := tbl.Snapshot(t.Context())
	if err == nil {
		err = s.Files(t.Context(), scan, func(f *table.File) error {
			files = append(files, *f)
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(files, func(a, b table.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// expect checks the live files, as a new process sees them.
func (l *lab) expect(names ...string) {
	l.Helper()
	var live []string
	for _, f := range filesOf(l, l.open(), table.Scan{}) {
		live = append(live, strings.TrimPrefix(f.Path, l.dir+"/"))
	}
	if !slices.Equal(live, names) {
		l.Fatalf("live files are %q, want %q", live, names)
	}
}

func featureProtocol(features ...string) string {
	return string(marshal(jsonObject{"protocol": protocol{3, 7, []string{}, features}}))
}

// metaLine takes columns as "name type" or as JSON fields, and properties as "key=value".
func metaLine(columns []string, partitionBy []string, properties ...string) string {
	m := metadata{ID: "lab", PartitionColumns: append([]string{}, partitionBy...), Configuration: map[string]string{}}
	m.Format.Provider = "parquet"
	m.Format.Options = map[string]string{}
	fields := slices.Clone(columns)
	for i, column := range columns {
		if name, typ, _ := strings.Cut(column, " "); column[0] != '{' {
			fields[i] = fmt.Sprintf(`{"name":%q,"type":%q,"nullable":true,"metadata":{}}`, name, typ)
		}
	}
	m.SchemaString = `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		m.Configuration[key] = value
	}
	return string(marshal(jsonObject{"metaData": m}))
}

func plainMeta(properties ...string) string { return metaLine([]string{"id long"}, nil, properties...) }

// addLine and removeLine take further members, which override their own.
func addLine(path string, more ...string) string {
	members := append(
		[]string{
			fmt.Sprintf(
				`"path":%q,"partitionValues":{},"size":10,"modificationTime":1,"dataChange":true,"stats":"{\"numRecords\":5}"`,
				path),
		},
		more...)
	return `{"add":{` + strings.Join(members, ",") + `}}`
}

func removeLine(path string, more ...string) string {
	return `{"remove":{` + strings.Join(
		append([]string{fmt.Sprintf(`"path":%q,"dataChange":true`, path)}, more...), ",",
	) + `}}`
}

func vectorMember(offset int) string {
	return fmt.Sprintf(
		`"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^",`+
			`"offset":%d,"sizeInBytes":40,"cardinality":2}`,
		offset)
}

const vectorName = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// useBlock does with a block's actions all that commands do.
func useBlock(t *Table, d *definition, b *block) {
	s := &snapshot{table: t, definition: d, partitions: newPartitions(t, d)}
	builder := s.newFileBuilder(table.Scan{Bounds: [][]string{{"id"}, {"p"}}})
	describeWriter(new(table.Commit), &b.header)
	add := addField
	add.Fields = slices.Concat(add.Fields, s.parsedPartitionField(), s.parsedStatsField())
	encoder := s.newEncoder([]schema.Field{add, removeField}, nil)
	// A full batch would be flushed, and there is no writer.
	for i := range min(len(b.files), batchRows-1) {
		t.keyOf(&b.files[i])
		_, _ = builder.build(&b.files[i], new(table.File))
		_ = encoder.putFile(&b.files[i])
	}
}

// newFile makes a data file that only claims to hold 5 rows.
func (l *lab) newFile(name string) table.NewFile {
	l.write(name, strings.Repeat("x", 20))
	return table.NewFile{Path: l.dir + "/" + name, Size: 20, Rows: 5}
}

// rewriteOf replaces some of the files by one new one.
func (l *lab) rewriteOf(files []table.File, output string, inputs ...string) table.Rewrite {
	removed := slices.DeleteFunc(slices.Clone(files),
		func(f table.File) bool { return !slices.Contains(inputs, strings.TrimPrefix(f.Path, l.dir+"/")) })
	return table.Rewrite{Removed: removed, Added: []table.NewFile{l.newFile(output)}}
}
