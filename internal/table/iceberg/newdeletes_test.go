package iceberg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
)

// unappliedByHand goes through every pair of a present and a planned delete.
func unappliedByHand(planned, now []*manifest.Entry, data *manifest.Entry) (unapplied []*manifest.Entry) {
	for _, e := range now {
		wasApplied := func(old *manifest.Entry) bool { return old.Path == e.Path && old.Sequence >= data.Sequence }
		if e.Sequence >= data.Sequence && !slices.ContainsFunc(planned, wasApplied) {
			unapplied = append(unapplied, e)
		}
	}
	return unapplied
}

func TestEachPositionDeleteThatARewriteDidNotApplyIsFound(t *testing.T) {
	const commits = 12
	s := unpartitionedSnapshot()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Other writers drop and add delete files, and with some seeds list an old one under another sequence number.
		relisted := seed%2 == 1
		var planned, now []*manifest.Entry
		for commit := range commits {
			e := entryOf(s, manifest.PositionDeletes, commit)
			if random.IntN(4) > 0 {
				planned = append(planned, e)
			}
			present := *e
			if relisted && random.IntN(4) == 0 {
				present.Sequence = random.Int64N(commits)
			}
			if random.IntN(4) > 0 {
				now = append(now, &present)
			}
		}
		plannedIndex := s.indexDeletes(planned)
		v := &validator{snapshot: s, deletes: s.indexDeletes(now), runChanges: map[runPair]*runChange{}}

		for commit := range commits {
			data := entryOf(s, manifest.Data, commit)
			var file table.File
			plannedIndex.attach(&file, data, nil)
			got := v.unapplied(&file, data)
			want := unappliedByHand(planned, now, data)
			missed := slices.ContainsFunc(want, func(e *manifest.Entry) bool { return !slices.Contains(got, e) })
			if missed || !relisted && len(got) != len(want) {
				t.Fatalf("seed %d: file %d has %d unapplied deletes, which are not the %d expected", seed, commit, len(got), len(want))
			}
		}
	}
}
