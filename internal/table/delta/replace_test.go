package delta

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

// planned has a table of four files, and a plan that merges them in pairs.
func planned(t *testing.T, fault *storetest.Fault) (*lab, *Table, table.Replacement) {
	l := newLab(t, featureProtocol("deletionVectors", "domainMetadata"), plainMeta(), addLine("a"), addLine("b"),
		addLine("c"), addLine("d"))
	tbl := Open(fault.Wrap(local.New()), l.dir, Options{})
	files := filesOf(t, tbl, table.Scan{})
	return l, tbl, table.Replacement{
		Rewrites: []table.Rewrite{l.rewriteOf(files, "ab", "a", "b"), l.rewriteOf(files, "cd", "c", "d")},
	}
}

func isCommit(c storetest.Call) bool { return c.Op == "CreateIfAbsent" }

// racing lets another writer act just ahead of our first commit.
func racing(fault *storetest.Fault, act func()) {
	once := sync.OnceFunc(act)
	fault.Before = func(c storetest.Call) {
		if isCommit(c) {
			once()
		}
	}
}

func TestAppendWinsTheRace(t *testing.T) {
	var fault storetest.Fault
	l, tbl, plan := planned(t, &fault)
	racing(&fault, func() { l.commit(addLine("e")) })
	if outcome := must(tbl.Replace(t.Context(), "0", plan)); outcome.Version != "2" || outcome.Lost != nil {
		t.Fatal(outcome)
	}
	l.expect("ab", "cd", "e")
	if commit := l.read(2); strings.Count(commit, `"dataChange":false`) != 6 ||
		strings.Count(commit, `"deletionTimestamp":1`) != 4 {
		t.Fatal(commit)
	}
}

func TestConflictsCostOnlyWhatTheyTouch(t *testing.T) {
	commented := metaLine(
		[]string{`{"name":"id","type":"long","nullable":true,"metadata":{"delta.identity.highWaterMark":9}}`}, nil)
	for name, c := range map[string]struct {
		commit []string
		live   string
		lost   int
	}{
		"rewritten":        {[]string{removeLine("a"), addLine("a2")}, "a2 b cd", 1},
		"deletion vector":  {[]string{removeLine("c"), addLine("c", vectorMember(1))}, "ab c d", 1},
		"schema":           {[]string{metaLine([]string{"id long", "x long"}, nil)}, "a b c d", 2},
		"protocol":         {[]string{featureProtocol("future")}, "a b c d", 2},
		"clustering":       {[]string{`{"domainMetadata":{"domain":"delta.clustering","configuration":"{}"}}`}, "a b c d", 2},
		"identity counter": {[]string{commented, addLine("e")}, "ab cd e", 0},
	} {
		for _, hidden := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " behind a checkpoint ", hidden), func(t *testing.T) {
				var fault storetest.Fault
				l, tbl, plan := planned(t, &fault)
				racing(&fault, func() {
					l.commit(c.commit...)
					l.commit(`{"commitInfo":{}}`)
					if hidden && name != "protocol" {
						must(l.open().Checkpoint(t.Context()))
					}
				})
				if outcome := must(tbl.Replace(t.Context(), "0", plan)); len(outcome.Lost) != c.lost ||
					(outcome.Version == "") != (c.lost == 2) {
					t.Fatal(outcome)
				}
				l.expect(strings.Fields(c.live)...)
			})
		}
	}
}

func TestACommitWhoseReplyIsLostLandsOnce(t *testing.T) {
	for _, after := range []bool{true, false} {
		l, tbl, plan := planned(t, &storetest.Fault{Nth: 1, After: after, Match: isCommit})
		if outcome := must(tbl.Replace(t.Context(), "0", plan)); outcome.Version != "1" || l.exists(commitName(2)) {
			t.Fatal(outcome)
		}
		l.expect("ab", "cd")
	}
}

func TestUnknownOutcomeIsSettledByTheNextCall(t *testing.T) {
	l, tbl, plan := planned(t, &storetest.Fault{Nth: 1, After: true, Crash: true, Match: isCommit})
	if _, err := tbl.Replace(t.Context(), "0", plan); !errors.Is(err, table.ErrOutcomeUnknown) {
		t.Fatal(err)
	}
	if _, err := Open(tbl.store, l.dir, Options{}).Replace(t.Context(), "0", plan); !errors.Is(
		err, table.ErrOutcomeUnknown,
	) {
		t.Fatal(err)
	}
	if outcome := must(l.open().Replace(t.Context(), "0", plan)); outcome.Version != "1" || outcome.Lost != nil ||
		l.exists(commitName(2)) {
		t.Fatal(outcome)
	}
}

func TestBatchesShareABase(t *testing.T) {
	l, tbl, plan := planned(t, new(storetest.Fault))
	for _, rewrite := range plan.Rewrites {
		must(tbl.Replace(t.Context(), "0", table.Replacement{Rewrites: []table.Rewrite{rewrite}}))
	}
	l.expect("ab", "cd")
}

func TestStalePlansCommitNothing(t *testing.T) {
	l, tbl, plan := planned(t, new(storetest.Fault))
	if err := os.Remove(l.dir + "/ab"); err != nil {
		t.Fatal(err)
	}
	if outcome := must(tbl.Replace(t.Context(), "0", table.Replacement{Rewrites: plan.Rewrites[:1]})); !strings.Contains(
		outcome.Lost[0], "vacuum",
	) {
		t.Fatal(outcome)
	}
	l.write(commitName(0),
		strings.Join([]string{oldProtocol, strings.Replace(plainMeta(), "lab", "reborn", 1), addLine("z")}, "\n"))
	for _, tbl := range []*Table{tbl, l.open()} {
		if outcome := must(tbl.Replace(t.Context(), "0", plan)); len(outcome.Lost) != 2 {
			t.Fatal(outcome)
		}
	}
	l.expect("z")
}

func TestRemoveRepeatsThePathAndTheVector(t *testing.T) {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(), addLine("x%253a%20y", vectorMember(3)))
	tbl := l.open()
	must(
		tbl.Replace(t.Context(), "0",
			table.Replacement{Rewrites: []table.Rewrite{l.rewriteOf(filesOf(t, tbl, table.Scan{}), "p=a%3Ab c+d", "x%3a y")}}),
	)
	for _, part := range []string{`"path":"x%253a%20y"`, vectorMember(3), `"path":"p=a%253Ab%20c+d"`} {
		if !strings.Contains(l.read(1), part) {
			t.Fatalf("%s lacks %s", l.read(1), part)
		}
	}
	l.expect("p=a%3Ab c+d")
}

func TestRowIDsAndTimestampsFollowTheWinnerOfARace(t *testing.T) {
	future := time.Now().Add(time.Hour).UnixMilli()
	stamp := func(n int64) string { return fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, n) }
	mark := func(n int) string {
		return fmt.Sprintf(
			`{"domainMetadata":{"domain":"delta.rowTracking","configuration":"{\"rowIdHighWaterMark\":%d}"}}`, n)
	}
	l := newLab(
		t,
		stamp(1),
		featureProtocol("rowTracking", "domainMetadata", "inCommitTimestamp"),
		mark(4),
		plainMeta("delta.enableRowTracking=true",
			"delta.enableInCommitTimestamps=true", rowIDProperty+"=i", rowVersionProperty+"=v"),
		addLine("a", `"baseRowId":0,"defaultRowCommitVersion":0`),
	)
	var fault storetest.Fault
	racing(&fault, func() { l.commit(stamp(future), mark(99)) })
	tbl := Open(fault.Wrap(local.New()), l.dir, Options{})
	must(
		tbl.Replace(t.Context(), "0",
			table.Replacement{Rewrites: []table.Rewrite{l.rewriteOf(filesOf(t, tbl, table.Scan{}), "b", "a")}}),
	)
	lineage := filesOf(t, tbl, table.Scan{})[0].Lineage
	if *lineage != (table.Lineage{FirstRowID: 100, Version: 2}) || must(tbl.latest.highestRowID()) != 104 ||
		must(tbl.latest.inCommitTimestamp(t.Context())) != future+1 {
		t.Fatal(l.read(2))
	}
}

func TestOrdersRoundTrip(t *testing.T) {
	keys := []table.SortKey{{Path: []string{"a-b"}}, {Path: []string{"id"}}}
	for _, order := range []table.Order{
		{},
		{Curve: table.Hilbert, Keys: keys},
		{Curve: table.ZOrder, Keys: keys},
		{Curve: table.Linear, Keys: []table.SortKey{{Path: keys[1].Path, Descending: true}}},
	} {
		l := newLab(t, featureProtocol("clustering", "domainMetadata"), metaLine([]string{"id long", "a-b long"}, nil),
			addLine("a"),
			`{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"a-b\"],\"id\"]}"}}`)
		tbl := l.open()
		must(
			tbl.Replace(
				t.Context(),
				"0",
				table.Replacement{
					Order:    order,
					Rewrites: []table.Rewrite{l.rewriteOf(filesOf(t, tbl, table.Scan{}), "b", "a")},
				},
			),
		)
		if got := filesOf(t, tbl, table.Scan{})[0].Ordered; got != order.String() ||
			strings.Contains(l.read(1), "liquid") != (order.Curve == table.Hilbert) {
			t.Fatal(got, l.read(1))
		}
	}
}

func TestGate(t *testing.T) {
	noted := func(typ, metadata string) string {
		return metaLine([]string{fmt.Sprintf(`{"name":"id","type":%s,"metadata":{%s}}`, typ, metadata)}, nil)
	}
	const all, writes = "compact append vacuum analyze configure", "compact append analyze"
	for _, c := range []struct{ line, name, refused string }{
		{featureProtocol(supportedFeatures...), "", ""},
		{featureProtocol("icebergCompatV3"), "", ""},
		{featureProtocol("icebergCompatV3") + "\n" + plainMeta("delta.enableIcebergCompatV3=true"), "icebergCompatV3", all},
		{featureProtocol("icebergCompatV9"), "icebergCompatV9", all},
		{plainMeta("XTABLE_METADATA={}"), "XTable", all},
		{noted(`"string"`, `"delta.typeChanges":[{"fromType":"varchar(10)","toType":"string"}]`), "", ""},
		{featureProtocol("catalogManaged"), "catalogManaged", all},
		{featureProtocol("redirectWriterOnly-preview"), "redirectWriterOnly-preview", all},
		{featureProtocol("liquid"), "liquid", all},
		{noted(`"geometry(OGC:CRS84)"`, ""), "geometry", "append"},
		{`{"protocol":{"minReaderVersion":1,"minWriterVersion":8}}`, "writer version 8", all},
		{plainMeta("delta.universalFormat.enabledFormats=iceberg"), "UniForm", all},
		{plainMeta("delta.compatibility.symlinkFormatManifest.enabled=TRUE"), "symlinkFormatManifest", all},
		{plainMeta("delta.columnMapping.mode=name"), "columnMapping", all},
		{noted(`"interval day"`, ""), "interval day", writes},
		{noted(`{"type":"array","elementType":"void"}`, ""), "void", writes},
		{noted(`"string"`, `"delta.typeChanges":[{"fromType":"integer","toType":"string"}]`), "typeWidening", writes},
		{noted(`"double"`, `"delta.typeChanges":[{"fromType":"long","toType":"double"}]`), "typeWidening", writes},
		{plainMeta("delta.constraints.positive=id > 0"), "positive", "append"},
		{plainMeta("delta.setTransactionRetentionDuration=interval 1 day"), "setTransactionRetentionDuration", "append"},
		{noted(`"long"`, `"delta.invariants":"{}"`), "invariants", "append"},
		{noted(`"long"`, `"delta.generationExpression":"1"`), "generatedColumns", "append"},
		{noted(`"long"`, `"delta.identity.start":1`), "identityColumns", "append"},
	} {
		s := must(newLab(t, oldProtocol, plainMeta(), c.line).open().Snapshot(t.Context()))
		for operation := range strings.FieldsSeq(all) {
			err := s.Permit(t.Context(), table.Operation(operation))
			if refused := strings.Contains(c.refused, operation); refused != errors.Is(err, failure.ErrRefused) ||
				refused && !strings.Contains(err.Error(), c.name) {
				t.Errorf("%s with %s: %v", operation, c.line, err)
			}
		}
	}
}
