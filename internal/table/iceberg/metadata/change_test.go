package metadata

import (
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/schema"
)

// oldest has only what version 1 requires, and a field from the future.
const oldest = `{"format-version": 1, "location": "s3://b/t/", "last-updated-ms": 5, "last-column-id": 3,
    "future": {"x": 9007199254740993},
 "schema": {"type": "struct", "fields": [{"id": 1, "name": "ts", "required": false, "type": "timestamp"},
  {"id": 2, "name": "l", "required": false,
    "type": {"type": "list", "element-id": 3, "element": "int", "element-required": true}}]},
 "partition-spec": [{"source-id": 1, "name": "d", "transform": "day"}],
 "current-snapshot-id": 3, "snapshot-log": [{"snapshot-id": 1}, {"snapshot-id": 2}, {"snapshot-id": 3}],
 "snapshots": [{"snapshot-id": 1, "manifests": []}, {"snapshot-id": 2, "manifests": []},
    {"snapshot-id": 3, "manifests": [], "future": 1}]}`

func TestAChangeKeepsWhatItDoesNotKnow(t *testing.T) {
	before, err := Parse([]byte(oldest))
	if err != nil {
		t.Fatal(err)
	}
	change, err := before.Extend([]schema.Field{{Name: "new", Type: schema.Type{Kind: schema.Int, Bits: 8}}})
	if err != nil {
		t.Fatal(err)
	}
	change.RemoveSnapshots = []int64{2}
	change.Snapshot = &Snapshot{ID: 4, Parent: new(int64(3)), ManifestList: "list"}
	text, err := before.Apply(change, "previous", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	after, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	if !after.Follows(3) || after.Follows(1) || after.Snapshot(2) != nil || after.Spec.Fields[0].ID != 1000 ||
		after.MetadataLog[0].File != "previous" {
		t.Errorf("got %s", text)
	}
	for _, want := range []string{
		`9007199254740993`, `"future":1`, `"element-required":true`,
		`"snapshot-log":[{"snapshot-id":3}`, `{"id":4,"name":"new","required":false,"type":"int"}`,
	} {
		if !strings.Contains(strings.ReplaceAll(string(text), " ", ""), want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(oldest))
	f.Fuzz(func(t *testing.T, text []byte) {
		table, err := Parse(text)
		if err != nil {
			return
		}
		table.Order()
		text, err = table.Apply(&Change{Properties: map[string]string{"a": "b"}}, "previous", time.Now())
		if err != nil {
			return
		}
		if after, err := Parse(text); err != nil || after.Head() != table.Head() {
			t.Errorf("a change broke the table: %v", err)
		}
	})
}
