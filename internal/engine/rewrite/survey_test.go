package rewrite

import (
	"testing"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

func TestEachInputIsTriedAgainstFewGroupsAndStillFindsItsLike(t *testing.T) {
	const kinds = 200
	s := &grouping{byKey: map[groupKey][]*mergeGroup{}, byKind: map[fileKind]*mergeGroup{}}
	schemas := make([]parquet.Binding, kinds)
	for n := range 3 * kinds {
		fields := []schema.Field{{Name: "x", Type: schema.Type{Kind: schema.Fixed, Length: 1 + n%kinds}}}
		alone := &mergeGroup{inputs: make([]table.File, 1), fields: fields, footer: hints.Read(hints.File{Fields: fields})}
		alone.kind.schema = &schemas[n%kinds]
		if tried := len(s.candidates(alone)); tried > maxGroupsTried+1 {
			t.Fatalf("input %d is tried against %d groups", n, tried)
		}
		s.add(alone)
	}
	if len(s.groups) != kinds {
		t.Errorf("%d kinds of file made %d groups", kinds, len(s.groups))
	}
}
