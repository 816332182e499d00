package delta

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

func TestReplayKeysFilesByPathAndVector(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(), addLine("a"), addLine("b%20c"), addLine("d"),
		addLine("e"))
	l.commit(addLine("a", vectorMember(1)), removeLine("a"))
	l.commit(removeLine("b%20c"), removeLine("d"), removeLine("e"))
	l.commit(addLine("e"))
	l.expect("a", "e")
	want := []*table.Delete{{Kind: table.DeletionVector, Path: l.dir + "/" + vectorName, Offset: 1, Size: 48, Rows: 2}}
	if a := filesOf(t, l.open(), table.Scan{})[0]; !reflect.DeepEqual(a.Deletes, want) || a.DeletedRows != 2 ||
		a.Rows != 5 {
		t.Fatalf("%+v", a)
	}
}

func TestInlineVectorIsCutToItsSize(t *testing.T) {
	d, err := new(Table).deleteOf(&vector{StorageType: "i", PathOrInline: "HelloWorld", SizeInBytes: 7})
	if err != nil || string(d.Inline) != "\x86\x4f\xd2\x6f\xb5\x59\xf7" {
		t.Fatal(d, err)
	}
}

func TestDamageNamesTheFile(t *testing.T) {
	for name, content := range map[string]string{
		"cut short":  addLine("b") + "\n" + addLine("c")[:30],
		"empty":      "",
		"zeroed":     addLine("b", `"x":"`+strings.Repeat("\x00", 50)+`"`),
		"no size":    `{"add":{"path":"b"}}`,
		"not JSON":   "<html>",
		"bad schema": `{"metaData":{"schemaString":"{"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, oldProtocol, plainMeta(), addLine("a"))
			l.write(commitName(1), content)
			_, err := l.open().Snapshot(t.Context())
			wantError(t, err, l.dir+"/"+commitName(1), "damaged")
		})
	}
}

func TestGapAndMissingTable(t *testing.T) {
	l := newLab(t)
	if _, err := l.open().Snapshot(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	l.commit(oldProtocol, plainMeta())
	l.write(commitName(2), addLine("a"))
	_, err := l.open().Snapshot(t.Context())
	wantError(t, err, commitName(1), "missing")
}

func TestLargeCommitIsReadInBlocks(t *testing.T) {
	lines := []string{oldProtocol, plainMeta(), addLine("long", `"x":"`+strings.Repeat("x", 3*blockSize)+`"`)}
	for i := range 30_000 {
		lines = append(lines, addLine(fmt.Sprint(i)))
	}
	l := newLab(t, lines...)
	for _, scan := range []table.Scan{{}, {Bounds: [][]string{{"id"}}}} {
		if n := len(filesOf(t, l.open(), scan)); n != 30_001 {
			t.Fatal(n)
		}
	}
	l.commit(append(lines[3:], "{")...)
	_, err := l.open().Snapshot(t.Context())
	wantError(t, err, commitName(1), "line 30001")
}

func TestLaterSnapshotsReadOnlyWhatIsNew(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), addLine("a"))
	reads := storetest.Fault{
		Match: func(c storetest.Call) bool { return c.Op != "List" && strings.HasSuffix(c.Path, ".json") },
	}
	tbl := Open(reads.Wrap(local.New()), l.dir, Options{})
	first := must(tbl.Snapshot(t.Context()))
	l.commit(addLine("b"))
	files := filesOf(t, tbl, table.Scan{})
	history := must(tbl.latest.History(t.Context(), 9))
	if len(files) != 2 || len(history) != 2 || len(reads.Calls()) != 2 || first.Info().Version != "0" {
		t.Fatal(files, history, reads.Calls())
	}
	if err := os.RemoveAll(l.dir); err != nil {
		t.Fatal(err)
	}
	l.next = 0
	l.commit(oldProtocol, plainMeta(), addLine("reborn"))
	if files := filesOf(t, tbl, table.Scan{}); len(files) != 1 || files[0].Path != l.dir+"/reborn" {
		t.Fatal(files)
	}
}

func TestHistory(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(), addLine("a"),
		`{"commitInfo":{"operation":"WRITE","timestamp":5000,"engineInfo":"e"}}`)
	l.commit(`{"commitInfo":{"operation":"STREAMING UPDATE","operationParameters":{"queryId":"q","epochId":3}}}`,
		addLine("b"))
	l.commit(`{"commitInfo":{"operation":"MERGE"}}`, removeLine("a", `"size":10`), addLine("a", vectorMember(1)),
		addLine("c"))
	must(l.open().Checkpoint(t.Context()))
	l.commit(removeLine("b", `"size":10`), addLine("d"))
	l.commit(addLine("d", `"dataChange":false`))
	var got []string
	for _, c := range must(must(l.open().Snapshot(t.Context())).History(t.Context(), 10)) {
		got = append(got,
			fmt.Sprintf("%s %s +%d -%d/%d %s%s%s",
				c.Version, c.Kind, len(c.Added), c.FilesRemoved, c.BytesRemoved, c.Engine, c.Writer, c.Parameters["epochId"]))
	}
	want := []string{
		"4 other +0 -0/0 ",
		"3 overwrite +1 -1/10 ",
		"2 merge +1 -0/0 ",
		"1 stream +1 -0/0 q3",
		"0 append +1 -0/0 e",
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q", got)
	}
}

func TestPartitionsAreEqualExactlyWhenTheirValuesAre(t *testing.T) {
	for typ, groups := range map[string][][]string{
		"string": {{`"a b"`}, {`"a+b"`}, {`"a%20b"`}, {`null`}, {`""`},
			{`"__HIVE_DEFAULT_PARTITION__"`}, {`"é"`, `"\u00e9"`}},
		"decimal(5,2)": {{`"1.5"`, `"1.50"`}, {`"1.05"`}, {`null`, `""`}},
		"timestamp": {
			{`"2024-01-31 12:00:00"`, `"2024-01-31 12:00:00.000000"`,
				`"2024-01-31T12:00:00.000000Z" p=2024-01-31%2012%253A00%253A00`},
			// Its writer was eight hours behind, so the zoneless noon is another instant.
			{`"2024-01-31T12:00:00Z" p=2024-01-31%2004%253A00%253A00`, `"2024-01-31 12:00:00" p=2024-01-31T12%253A00%253A00Z`},
			{`"2024-01-31 12:00:00.000001"`},
		},
	} {
		lines := []string{oldProtocol, metaLine([]string{"id long", "p " + typ}, []string{"p"})}
		for g, group := range groups {
			for i, spelled := range group {
				value, folder, _ := strings.Cut(spelled, " p=")
				lines = append(lines, addLine(fmt.Sprintf("p=%s/%d", folder, i*10+g), `"partitionValues":{"p":`+value+`}`))
			}
		}
		files := filesOf(t, newLab(t, lines...).open(), table.Scan{})
		for _, a := range files {
			for _, b := range files {
				if same := a.Path[len(a.Path)-1] == b.Path[len(b.Path)-1]; same != (a.Partition == b.Partition) ||
					same != (a.Partition.Key == b.Partition.Key) {
					t.Errorf("%s: %s is in %s, and %s in %s", typ, a.Path, a.Partition.Key, b.Path, b.Partition.Key)
				}
			}
		}
	}
}

func TestFilesThatMustStayArePinned(t *testing.T) {
	l := newLab(t, oldProtocol, metaLine([]string{"id long", "p date"}, []string{"p"}),
		addLine("a", `"partitionValues":{"p":"soon"}`), addLine("b", `"clusteringProvider":"other"`),
		addLine("c", `"clusteringProvider":"liquid"`))
	files := filesOf(t, l.open(), table.Scan{})
	if !strings.Contains(files[0].Pinned, "soon") || !strings.Contains(files[1].Pinned, "other") ||
		files[2].Pinned != "" {
		t.Fatal(files)
	}
}
