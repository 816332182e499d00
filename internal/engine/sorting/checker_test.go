package sorting

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
)

func (table testTable) check(random *rand.Rand, order Linear) error {
	c := NewChecker(table.leaves, order, 1<<20)
	var buffer column.Buffer
	for rows := range slices.Chunk(table.rows, 1+random.IntN(1<<random.IntN(8))) {
		for leaf := range table.leaves {
			table.fill(&buffer, leaf, rows)
			if err := c.Add(leaf, &buffer.Vector); err != nil {
				return err
			}
		}
		if err := c.EndBatch(len(rows)); err != nil {
			return err
		}
	}
	return nil
}

func TestACheckerFindsAnyRowOutOfPlace(t *testing.T) {
	refused := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		table := randomTable(random, 2+random.IntN(200))
		order := randomOrder(random)
		slices.SortStableFunc(table.rows, table.compare(order))
		if err := table.check(random, order); err != nil {
			t.Fatalf("seed %d: sorted rows give %v", seed, err)
		}
		at := random.IntN(len(table.rows) - 1)
		slices.Reverse(table.rows[at : at+2])

		err := table.check(random, order)

		if sorted := slices.IsSortedFunc(table.rows, table.compare(order)); sorted != (err == nil) {
			t.Fatalf("seed %d: sorted is %t, and the checker gives %v", seed, sorted, err)
		}
		refused += column.Is(err != nil)
	}
	if refused < 50 {
		t.Errorf("only %d tables were out of order", refused)
	}
}

func TestACheckerDoesNotVouchForRowsThatItHasNotHeld(t *testing.T) {
	table := randomTable(rand.New(rand.NewPCG(1, 0)), 1)
	order := Linear{{Type: &testColumns[0].kind}}
	values := &column.Values{Width: 4, Data: make([]byte, 400)}
	for name, limits := range map[string]struct{ bytes, rows int }{"too large": {399, 100}, "unseen": {400, 101}} {
		c := NewChecker(table.leaves, order, limits.bytes)

		err := cmp.Or(c.Add(0, &column.Vector{Entries: 100, Values: values}), c.EndBatch(limits.rows))

		if !errors.Is(err, ErrUnordered) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
