package output

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

type entry struct {
	rep, def uint8
	value    string
}

// testRow has the entries of each of testLeaves.
type testRow [4][]entry

var (
	longType   = schema.Type{Kind: schema.Int, Bits: 64}
	textType   = schema.Type{Kind: schema.String}
	testLeaves = []parquet.Leaf{
		{Field: &schema.Field{Type: longType}, MaxDef: 1},
		{Field: &schema.Field{Type: textType}, MaxDef: 2},
		{Field: &schema.Field{Type: textType}, MaxDef: 3, MaxRep: 1},
		{Field: &schema.Field{Type: longType}},
	}
)

func drawRow(random *rand.Rand, variety, nullShare int) (row testRow) {
	for i, leaf := range testLeaves {
		for n := range 1 + int(leaf.MaxRep)*random.IntN(20) {
			e := entry{rep: uint8(min(n, 1)), def: leaf.MaxDef}
			number := random.IntN(variety)
			switch {
			case leaf.MaxDef > 0 && random.IntN(4) < nullShare:
				e.def = uint8(random.IntN(int(leaf.MaxDef)))
			case leaf.Field.Kind == schema.Int:
				e.value = string(binary.LittleEndian.AppendUint64(nil, uint64(number)))
			default:
				e.value = "abcd"[:number%5]
			}
			row[i] = append(row[i], e)
		}
	}
	return row
}

func vectorsOf(rows []testRow) []*column.Vector {
	u := newUnpacker(testLeaves)
	for _, row := range rows {
		for i, entries := range row {
			for _, e := range entries {
				if e.def == testLeaves[i].MaxDef {
					u.buffers[i].AppendValue(e.rep, []byte(e.value))
				} else {
					u.buffers[i].AppendNull(e.rep, e.def)
				}
			}
		}
	}
	return u.columns
}

func rowsOf(u *unpacker) []testRow {
	rows := make([]testRow, u.rows)
	for i, v := range u.columns {
		row := -1
		present := 0
		for at, def := range v.Def {
			e := entry{def: def}
			if v.Rep != nil {
				e.rep = v.Rep[at]
			}
			if def == testLeaves[i].MaxDef {
				e.value = string(v.Values.At(present))
				present++
			}
			row += column.Is(e.rep == 0)
			rows[row][i] = append(rows[row][i], e)
		}
	}
	return rows
}

// namingDestination keys a partition by its values.
type namingDestination struct{ table.Destination }

func (namingDestination) Info() *table.Info {
	byRemainder := func(value schema.Value) schema.Value { return value.(int64) % 7 }
	return &table.Info{PartitionColumns: []table.PartitionColumn{
		{Field: *testLeaves[0].Field, Apply: byRemainder},
		{Field: *testLeaves[1].Field},
	}}
}

func (namingDestination) Partition(values []schema.Value) (*table.Partition, error) {
	return &table.Partition{Key: fmt.Sprintf("%v %q", values[0], values[1])}, nil
}

func keyOf(row testRow) string {
	var values [2]schema.Value
	if e := row[0][0]; e.def == testLeaves[0].MaxDef {
		values[0] = int64(binary.LittleEndian.Uint64([]byte(e.value)) % 7)
	}
	if e := row[1][0]; e.def == testLeaves[1].MaxDef {
		values[1] = e.value
	}
	return fmt.Sprintf("%v %q", values[0], values[1])
}

func TestEachPartitionGetsItsRowsInOrderInAnyMemory(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		options := Options{Memory: 1 << (10 + random.IntN(14)), TempDir: t.TempDir()}
		p := newPartitioned(&target{Options: options, write: namingDestination{}, leaves: testLeaves})
		p.sources = []int{0, 1}
		want := map[string][]testRow{}
		for range 6 {
			rows := make([]testRow, []int{0, 1, 30, 900}[random.IntN(4)])
			variety := 1 << (4 * random.IntN(4))
			nullShare := []int{0, 0, 1, 4}[random.IntN(4)]
			for i := range rows {
				rows[i] = drawRow(random, variety, nullShare)
				want[keyOf(rows[i])] = append(want[keyOf(rows[i])], rows[i])
			}
			if err := p.Write(vectorsOf(rows), len(rows)); err != nil {
				t.Fatal(err)
			}
		}

		got := drainAll(t, p)

		if !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: the %d partitions do not hold the rows of the %d expected", seed, len(got), len(want))
		}
	}
}

func drainAll(t *testing.T, p *partitioned) map[string][]testRow {
	defer p.Abort()
	if err := p.spool.wait(); err != nil {
		t.Fatal(err)
	}
	rows := map[string][]testRow{}
	for key, q := range p.byKey {
		u := newUnpacker(testLeaves)
		err := p.spool.drain(q, func(packs []byte) error {
			for len(packs) > 0 {
				packs = u.takePack(packs)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		rows[key] = rowsOf(u)
	}
	return rows
}
