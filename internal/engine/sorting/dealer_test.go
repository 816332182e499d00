package sorting

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet/column"
)

// hand is what one writer has been dealt. It reads values back through dictionaries of its own, as a writer would.
type hand struct {
	dictionaries []column.Dictionary
	got, want    [][]entry
}

func newHand(table testTable) *hand {
	leaves := len(table.leaves)
	h := &hand{make([]column.Dictionary, leaves), make([][]entry, leaves), make([][]entry, leaves)}
	for i, leaf := range table.leaves {
		h.dictionaries[i].Reset(leaf.Field.Width())
	}
	return h
}

func (h *hand) take(table testTable, columns []*column.Vector) {
	for i, v := range columns {
		ids := make([]int32, v.Present())
		h.dictionaries[i].Encode(ids, v)
		coded := column.Vector{Entries: v.Entries, Rep: v.Rep, Def: v.Def, Values: &h.dictionaries[i].Values, Index: ids}
		h.got[i] = append(h.got[i], entriesOf(&coded, table.leaves[i].MaxDef)...)
	}
}

func dealAtRandom(random *rand.Rand, d *Dealer, table testTable, batch [][][]entry, hands []*hand) error {
	buffers := make([]column.Buffer, len(table.leaves))
	for i := range buffers {
		table.fill(&buffers[i], i, batch)
		d.Set(i, &buffers[i].Vector)
	}
	rows := map[*hand][]int32{}
	for at, row := range batch {
		h := hands[random.IntN(len(hands))]
		rows[h] = append(rows[h], int32(at))
		for i, entries := range row {
			h.want[i] = append(h.want[i], entries...)
		}
	}
	return parallel.ForEach(context.Background(), len(hands), len(hands), func(_ context.Context, i int) error {
		if len(rows[hands[i]]) == 0 {
			return nil
		}
		return d.Deal(rows[hands[i]], func(columns []*column.Vector) error {
			hands[i].take(table, columns)
			return nil
		})
	})
}

func TestEachWriterIsDealtItsRowsWhileDictionariesGrowAndAreGivenUp(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		table := randomTable(random, 1500)
		d := NewDealer(table.leaves, 1<<(14+random.IntN(12)))
		hands := []*hand{newHand(table), newHand(table), newHand(table)}

		for batch := range slices.Chunk(table.rows, 1+random.IntN(200)) {
			if err := dealAtRandom(random, d, table, batch, hands); err != nil {
				t.Fatal(err)
			}
		}

		for _, h := range hands {
			for leaf := range table.leaves {
				if !slices.Equal(h.got[leaf], h.want[leaf]) {
					t.Fatalf("seed %d: a writer got other entries of leaf %d than those of its rows", seed, leaf)
				}
			}
		}
	}
}
