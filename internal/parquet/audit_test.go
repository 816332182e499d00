package parquet

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/desilt/desilt/internal/schema"
)

// A table has the columns c1 to c4 and has dropped c5. Files hold some of these, and some fields are then
// stripped of their ids or renamed. A file that binds must give each column the values that were written for it.
func TestAFileThatBindsLosesNoColumn(t *testing.T) {
	long := schema.Type{Kind: schema.Int, Bits: 64}
	var fields []schema.Field
	for id := int32(1); id <= 4; id++ {
		name := fmt.Sprint("c", id)
		fields = append(fields, schema.Field{Name: name, ID: id, Aliases: []string{name}, Type: long})
	}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := NewProjection(fields, true)
		p.Mapped = seed%2 == 0
		p.Audit = &Audit{LastID: 5, Dropped: map[int32][]string{0: {"c5"}}}
		stored := &storedSchema{root: &node{}}
		stored.root.Kind = schema.Struct
		bare := random.IntN(3) == 0
		intact := true
		written := map[int]int{}
		for position, column := range random.Perm(5)[random.IntN(3):] {
			field := schema.Field{Name: fmt.Sprint("c", column+1), ID: int32(column + 1), Type: long}
			if random.IntN(6) == 0 {
				field.Name += "x"
				intact = intact && !bare
			}
			if bare || random.IntN(6) == 0 {
				field.ID = 0
				intact = intact && bare
			}
			written[column] = position
			stored.hasIDs = stored.hasIDs || field.ID != 0
			stored.root.children = append(stored.root.children, &node{Field: field, first: position})
			stored.columns = append(stored.columns, storedColumn{logical: long, width: 8})
		}
		stored.lacksIDs = stored.hasIDs && stored.root.lacksIDs()

		binding, err := p.bind(stored)
		if err != nil {
			if intact || Obstacle(err) == nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			continue
		}
		for column, s := range binding.sources {
			if position, held := written[column]; held == s.missing || held && s.column != position {
				t.Fatalf("seed %d: c%d is not read from where it was written", seed, column+1)
			}
		}
	}
}

func TestWithoutTheLastIDOnlyAnOlderFieldCountsAsDropped(t *testing.T) {
	long := schema.Type{Kind: schema.Int, Bits: 64}
	for id, dropped := range map[int32]bool{2: true, 101: false} {
		p := NewProjection([]schema.Field{{Name: "c3", ID: 3, Type: long}}, true)
		p.Audit = &Audit{}
		stored := &storedSchema{root: &node{}, hasIDs: true, columns: []storedColumn{{logical: long, width: 8}}}
		stored.root.Kind = schema.Struct
		stored.root.children = []*node{{Field: schema.Field{Name: "c", ID: id, Type: long}}}
		if _, err := p.bind(stored); (err == nil) != dropped {
			t.Errorf("the field with id %d gave %v", id, err)
		}
	}
}
