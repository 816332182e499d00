package iceberg

import (
	"fmt"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func TestShortenedBoundsEncloseTheValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "ü", "\U0010ffff", "\ud7ff", "\ufffd", "\xff", "\x7f", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		kind := schema.Type{Kind: rapid.SampledFrom([]schema.Kind{schema.String, schema.Binary}).Draw(t, "kind")}
		var value string
		for _, piece := range rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces") {
			value += piece
		}
		lower := lowerBound(&kind, value, 3).(string)
		upper := upperBound(&kind, value, 3)
		text, _ := upper.(string)
		if lower > value || upper != nil && text < value || kind.Kind == schema.String && !utf8.ValidString(lower+text) {
			t.Fatalf("%q is not within %q and %q", value, lower, upper)
		}
	})
}

// Snapshot n was made at time 10n. Main is 1-2-3-5-6, snapshot 4 follows 2 on no branch, and it is now 100.
func TestRetention(t *testing.T) {
	for _, c := range []struct {
		refs, properties string
		fromRemoval      bool
		want             string
	}{
		{want: "[] [1 2 3]"},
		{fromRemoval: true, want: "[] [1 2]"},
		{properties: `, "history.expire.min-snapshots-to-keep": "4"`, want: "[] [1]"},
		{refs: `"main": {"snapshot-id": 6, "type": "branch", "max-snapshot-age-ms": 1, "max-ref-age-ms": 1}`,
			want: "[] [1 2 3 5]"},
		{refs: `"t": {"snapshot-id": 2, "type": "tag"}`, want: "[] [1 3]"},
		{refs: `"t": {"snapshot-id": 2, "type": "tag", "max-ref-age-ms": 79}`, want: "[t] [1 2 3]"},
		{refs: `"b": {"snapshot-id": 4, "type": "branch", "min-snapshots-to-keep": 2}`, want: "[] [1 3]"},
		{refs: `"b": {"snapshot-id": 3, "type": "branch"}`, properties: `, "history.expire.max-ref-age-ms": "50"`,
			want: "[b] [1 2 3]"},
	} {
		var snapshots []*metadata.Snapshot
		for i, parent := range []int64{-1, 1, 2, 2, 3, 5} {
			snapshots = append(snapshots,
				&metadata.Snapshot{ID: int64(i + 1), Parent: &parent, Time: int64(10*i + 10), ManifestList: "list"})
		}
		s := &snapshot{
			Table: must(metadata.Parse(fmt.Appendf(nil, `{"format-version": 1, "location": "/t", "schema": {"fields": []},
			"current-snapshot-id": 6, "snapshots": %s, "refs": {%s},
				"properties": {"history.expire.max-snapshot-age-ms": "65"%s}}`,
				metadata.JSON(snapshots), c.refs, c.properties))),
		}
		r := must(s.retention(time.UnixMilli(100)))
		r.fromRemoval = c.fromRemoval
		if change := must(s.expiry(r)); fmt.Sprint(change.RemoveRefs, change.RemoveSnapshots) != c.want {
			t.Errorf("%+v drops %v and %v", c, change.RemoveRefs, change.RemoveSnapshots)
		}
	}
}
