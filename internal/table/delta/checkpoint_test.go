package delta

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/table"
)

func checkpointName(version int64) string {
	return logFolder + "/" + versionPrefix(version) + ".checkpoint.parquet"
}

// everything spells all that a snapshot holds.
func everything(t *testing.T, tbl *Table) []string {
	s := must(tbl.refresh(t.Context()))
	var lines []string
	for name, action := range s.state().actions() {
		lines = append(lines, name+string(marshal(action)))
	}
	err := s.replay(
		t.Context(),
		needs{paths: true, details: true, stats: true, tombstones: true},
		func(a *fileAction) error {
			plain := *a
			plain.dataChange = false
			lines = append(lines, fmt.Sprint(string(plain.appendLine(nil)), a.rows))
			return nil
		},
	)
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

func TestCheckpointsChangeNothing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		l := newLab(t, featureProtocol("deletionVectors", "domainMetadata"),
			metaLine([]string{"id long", "p string", "q integer"}, []string{"p", "q"}, "a=b", "c="))
		line := rapid.Custom(func(r *rapid.T) string {
			pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(r, "option") }
			name := pick("a", "b", "c%20d")
			more := []string{
				pick(`"x":1`, vectorMember(1), vectorMember(2)),
				pick(`"x":1`, `"baseRowId":0,"defaultRowCommitVersion":9`),
				pick(`"x":1`, `"partitionValues":{"p":"\"é","q":null}`, `"partitionValues":{"p":"","q":"1"}`),
			}
			return pick(
				addLine(name, append(more, pick(`"x":1`, `"tags":{"a":null,"b":"c"},"clusteringProvider":"liquid"`))...),
				removeLine(name, append(more, fmt.Sprintf(`"deletionTimestamp":%d`, time.Now().UnixMilli()))...),
				fmt.Sprintf(`{"txn":{"appId":%q,"version":%s}}`, name, pick("0", `7,"lastUpdated":3`)),
				fmt.Sprintf(`{"domainMetadata":{"domain":%q,"configuration":"","removed":%s}}`, name, pick("true", "false")),
			)
		})
		for range 2 {
			l.commit(rapid.SliceOfN(line, 1, 12).Draw(r, "commit")...)
			before := everything(t, l.open())
			wrote := must(l.open().Checkpoint(t.Context()))
			if after := everything(t, l.open()); !wrote || !slices.Equal(before, after) ||
				must(l.open().Checkpoint(t.Context())) {
				r.Fatalf("before: %q\nafter:  %q", before, after)
			}
		}
	})
}

func TestCheckpointDropsOnlyExpiredTombstones(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), removeLine("expired", `"deletionTimestamp":1000`), removeLine("undated"))
	must(l.open().Checkpoint(t.Context()))
	if all := strings.Join(everything(t, l.open()), ""); strings.Contains(all, "expired") ||
		!strings.Contains(all, "undated") {
		t.Fatal(all)
	}
}

func TestStructStatisticsSurviveACheckpoint(t *testing.T) {
	stats := `{"numRecords":2,"minValues":{"d":123456789012345679,"t":"2024-01-01T00:00:00.000Z","s":{"f":-0.0}},` +
		`"maxValues":{"d":123456789012345679,"t":"2024-01-01T00:00:00.000700Z","s":{"f":1.5}},` +
		`"nullCount":{"d":0,"t":1,"s":{"f":0}},"tightBounds":false}`
	nested := `{"name":"s","type":{"type":"struct","fields":[{"name":"f","type":"double"}]}}`
	l := newLab(t, oldProtocol, metaLine([]string{"d decimal(20,0)", "t timestamp", nested, "p date"}, []string{"p"},
		"delta.checkpoint.writeStatsAsStruct=true", "delta.checkpoint.writeStatsAsJson=false"),
		addLine("a", fmt.Sprintf(`"stats":%q,"partitionValues":{"p":"2024-01-01"}`, stats)))
	before := everything(t, l.open())
	must(l.open().Checkpoint(t.Context()))
	if after := everything(t, l.open()); !slices.Equal(before, after) {
		t.Fatalf("before: %q\nafter:  %q", before, after)
	}
}

func TestManyFilesSpanBatches(t *testing.T) {
	lines := []string{featureProtocol("deletionVectors"), plainMeta(), addLine("holed", vectorMember(1))}
	for i := range 3 * batchRows {
		lines = append(lines, addLine(fmt.Sprint(i)), removeLine(fmt.Sprint("gone", i)))
	}
	l := newLab(t, lines...)
	must(l.open().Checkpoint(t.Context()))
	l.commit(removeLine("7"))
	files := filesOf(t, l.open(), table.Scan{Summary: true})
	if holed := slices.IndexFunc(files,
		func(f table.File) bool { return f.DeletedRows == 2 && f.Rows == 5 }); len(files) != 3*batchRows ||
		holed < 0 {
		t.Fatal(len(files), holed)
	}
}

func TestUnfinishedCheckpointsAndWrongHintsAreIgnored(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta(), addLine("a"))
	l.commit(addLine("b"))
	l.write(logFolder+"/"+versionPrefix(1)+".checkpoint.0000000001.0000000002.parquet", "half")
	l.write(checkpointName(1), "")
	for _, hint := range []string{`{"version":1}`, `{"version":99}`, `{"vers`} {
		l.write(logFolder+"/"+hintName, hint)
		l.expect("a", "b")
	}
}

func TestDamagedCheckpointGivesAnErrorAndNoPanic(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta("a=b"),
		addLine("a", vectorMember(1), `"tags":{"a":"b","c":"d"}`), removeLine("b"))
	must(l.open().Checkpoint(t.Context()))
	sound := must(os.ReadFile(l.dir + "/" + checkpointName(0)))
	scan := func(data []byte) error {
		l.write(checkpointName(0), string(data))
		s, err := l.open().refresh(t.Context())
		if err != nil {
			return err
		}
		return s.replay(t.Context(), needs{true, true, true, true}, func(*fileAction) error { return nil })
	}
	wantError(t, scan(sound[:len(sound)/2]), checkpointName(0))
	for at := 0; at < len(sound); at += 7 {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		if err := scan(flipped); err != nil {
			wantError(t, err, checkpointName(0))
		}
	}
}
