package delta

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

func (l *lab) begin(fields []schema.Field, partitionBy ...string) (table.PendingAppend, error) {
	return l.open().BeginAppend(l.Context(), table.AppendRequest{Schema: fields, PartitionBy: partitionBy})
}

func (l *lab) append(p table.PendingAppend, name string, previous int64, values ...schema.Value) error {
	files := []table.PartitionFiles{{Partition: must(p.Partition(values)), Files: []table.NewFile{l.newFile(name)}}}
	_, err := p.Commit(l.Context(), files, table.Marker{Writer: "w", Sequence: previous + 2, Previous: previous})
	return err
}

func wantClass(t *testing.T, err, class error) {
	t.Helper()
	if !errors.Is(err, class) {
		t.Fatalf("got %v, want %v", err, class)
	}
}

func TestFirstAppendCreatesTheTableOnce(t *testing.T) {
	l := newLab(t)
	_, err := l.begin(nil)
	wantClass(t, err, table.ErrSchemaNeeded)
	fields := slices.Concat(typed("timestamp_ntz", "local"), textMapOf("m"), typed("timestamp", "at"))
	first := must(l.begin(fields, "AT"))
	second := must(l.begin(fields, "at"))
	wantClass(t, l.append(first, "a", 0, int64(1)), nil)
	wantClass(t, l.append(second, "b", 2, int64(1)), failure.ErrConflict)
	l.expect("a")
	info := must(l.open().Snapshot(t.Context())).Info()
	if !reflect.DeepEqual(optional(info.Schema, false), optional(fields, false)) ||
		!slices.Contains(info.Features, "timestampNtz") ||
		!strings.Contains(l.read(0), `{"at":"1970-01-01T00:00:00.000001Z"}`) {
		t.Fatal(l.read(0))
	}
}

func TestMarkerIsComparedAndOutlivesCheckpoints(t *testing.T) {
	l := newLab(t, oldProtocol, plainMeta("delta.checkpointInterval=2"))
	first := must(l.begin(nil))
	second := must(l.begin(nil))
	wantClass(t, l.append(first, "a", 0), nil)
	wantClass(t, l.append(second, "b", 0), failure.ErrConflict)
	wantClass(t, l.append(second, "b", 2), nil)
	l.expect("a", "b")
	if marker := must(l.open().Progress(t.Context(), "w")); marker.Sequence != 4 || !l.exists(checkpointName(2)) {
		t.Fatal(marker)
	}
}

func TestNewColumnsGetIDsAndPhysicalNames(t *testing.T) {
	renamed := `{"name":"id","type":"long","nullable":false,` +
		`"metadata":{"comment":"kept","delta.columnMapping.id":1,"delta.columnMapping.physicalName":"old"}}`
	mapped := func(more ...string) string {
		return metaLine([]string{renamed}, nil, append(more, mappingProperty+"=name", maxColumnIDProperty+"=5")...)
	}
	l := newLab(t, featureProtocol("columnMapping"), mapped())
	own := must(l.begin(nil)).Info().Schema
	p := must(l.begin(slices.Concat(own, structOf("s", typed("date", "d")))))
	stale := must(l.begin(slices.Concat(own, typed("long", "x"))))
	l.commit(mapped("set=meanwhile"))
	wantClass(t, l.append(p, "a", 0), nil)
	wantClass(t, l.append(stale, "b", 2), failure.ErrConflict)
	info := must(l.open().Snapshot(t.Context())).Info()
	if added := info.Schema[1]; added.ID != 6 || added.Fields[0].ID != 7 || !strings.HasPrefix(added.Physical, "col-") ||
		info.Properties[maxColumnIDProperty] != "7" || info.Properties["set"] != "meanwhile" ||
		!strings.Contains(l.read(2), "kept") ||
		!reflect.DeepEqual(p.Layout().Fields, info.Schema) {
		t.Fatal(l.read(2))
	}
}

func TestAppendsThatDeltaCannotHold(t *testing.T) {
	_, err := newLab(t).begin([]schema.Field{{Name: "u", Type: schema.Type{Kind: schema.Int, Bits: 64, Unsigned: true}}})
	wantClass(t, err, failure.ErrRefused)
	_, err = newLab(t).begin(typed("long", "a", "A"))
	wantClass(t, err, failure.ErrRefused)
	_, err = newLab(t).begin(typed("date", "a", "b"), "hour(a)")
	wantClass(t, err, failure.ErrUsage)
	_, err = must(newLab(t).begin(typed("string", "a", "p"), "p")).Partition([]schema.Value{""})
	wantError(t, err, "empty value")
	l := newLab(t, oldProtocol, plainMeta())
	_, err = l.begin(slices.Concat(typed("long", "id"), typed("timestamp_ntz", "t")))
	wantError(t, err, "timestampNtz")
	_, err = l.begin(typed("string", "id"))
	wantClass(t, err, failure.ErrConflict)
}

func TestRules(t *testing.T) {
	column := func(name, typ, metadata string) string {
		return `{"name":"` + name + `","type":"` + typ + `","metadata":{` + metadata + `}}`
	}
	l := newLab(t, featureProtocol("allowColumnDefaults"), metaLine([]string{
		column("a", "byte", `"CURRENT_DEFAULT":"7"`),
		column("b", "string", `"CURRENT_DEFAULT":"''","__CHAR_VARCHAR_TYPE_STRING":"varchar(3)"`),
		column("c", "timestamp", `"CURRENT_DEFAULT":"'2024-01-01 00:00:00'"`),
		column("d", "date", `"CURRENT_DEFAULT":"DATE '1970-01-02'"`),
		column("e", "long", `"CURRENT_DEFAULT":"NULL"`),
	}, []string{"b"}))
	want := []table.ColumnRule{
		{
			Path:    []string{"a"},
			Default: []byte{7, 0, 0, 0},
		},
		{Path: []string{"b"}, Default: []byte{}, MaxLength: 3, NotEmpty: true},
		{Path: []string{"c"}, Expression: "'2024-01-01 00:00:00'"},
		{Path: []string{"d"}, Default: []byte{1, 0, 0, 0}},
	}
	if got := must(l.begin(nil)).Rules(); !reflect.DeepEqual(got, want) {
		t.Fatal(got)
	}
}

func TestPropertiesAreSpelledForOtherEngines(t *testing.T) {
	tbl := newLab(t, oldProtocol, plainMeta("kept=1")).open()
	asked := map[string]string{
		"delta.TARGETFILESIZE":           "1 GiB",
		fileRetentionProperty:            "36h",
		logRetentionProperty:             "2 WEEKS",
		"delta.autoOptimize.autoCompact": "TRUE",
	}
	first := must(tbl.SetProperties(t.Context(), asked))
	second := must(tbl.SetProperties(t.Context(), asked))
	want := map[string]string{
		"kept": "1", targetSizeProperty: "1073741824", fileRetentionProperty: "interval 36 hours",
		logRetentionProperty: "interval 2 weeks", "delta.autoOptimize.autoCompact": "true",
	}
	if info := must(
		tbl.Snapshot(t.Context())).Info(); !reflect.DeepEqual(info.Properties, want) ||
		info.TargetSize != 1<<30 || first.Version != "1" ||
		second.Version != "" {
		t.Fatal(info, first, second)
	}
	wantClass(t, tbl.CheckProperties(map[string]string{mappingProperty: "name"}), failure.ErrRefused)
	wantClass(t, tbl.CheckProperties(map[string]string{logRetentionProperty: "7"}), failure.ErrUsage)
}
