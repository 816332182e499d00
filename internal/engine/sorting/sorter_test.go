package sorting

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// testColumn draws values of one type, and compares them without the code under test.
type testColumn struct {
	kind    schema.Type
	draw    func(random *rand.Rand, variety int) []byte
	compare func(a, b []byte) int
}

var le = binary.LittleEndian

func drawBytes(width int) func(*rand.Rand, int) []byte {
	return func(random *rand.Rand, variety int) []byte {
		n := int64(random.IntN(variety) - variety/2)
		return le.AppendUint64(le.AppendUint64(nil, uint64(n*n*n)), uint64(n))[:width]
	}
}

func drawText(random *rand.Rand, variety int) []byte {
	n := random.IntN(variety)
	return []byte(
		strings.Repeat(
			"a common start ", n%3*n%7,
		) + strings.Repeat(
			"\x00", n%4,
		) + strings.Repeat(fmt.Sprint(n, "\xff"), n%3),
	)
}

func drawFloat(random *rand.Rand, variety int) []byte {
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), float64(random.IntN(variety)-9) / 7}
	return le.AppendUint64(nil, math.Float64bits(odd[min(5, random.IntN(20))]))
}

func compareFloats(a, b []byte) int {
	// Go puts NaN first, and Spark last.
	return cmp.Compare(-math.Float64frombits(le.Uint64(b)), -math.Float64frombits(le.Uint64(a)))
}

var testColumns = []testColumn{
	{
		schema.Type{Kind: schema.Int, Bits: 32},
		drawBytes(4),
		func(a, b []byte) int { return cmp.Compare(int32(le.Uint32(a)), int32(le.Uint32(b))) },
	},
	{
		schema.Type{Kind: schema.Int, Bits: 64},
		drawBytes(8),
		func(a, b []byte) int { return cmp.Compare(int64(le.Uint64(a)), int64(le.Uint64(b))) },
	},
	{
		schema.Type{Kind: schema.Int, Bits: 64, Unsigned: true},
		drawBytes(8),
		func(a, b []byte) int { return cmp.Compare(le.Uint64(a), le.Uint64(b)) },
	},
	{schema.Type{Kind: schema.Float, Bits: 64}, drawFloat, compareFloats},
	{schema.Type{Kind: schema.String}, drawText, bytes.Compare},
	{schema.Type{Kind: schema.Fixed, Length: 2}, drawBytes(2), bytes.Compare},
	{schema.Type{Kind: schema.Fixed, Length: 16}, drawBytes(16), bytes.Compare},
	{
		schema.Type{Kind: schema.Decimal, Precision: 26},
		drawBytes(11),
		func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) },
	},
}

// entry is a level, with its value if it has one.
type entry struct {
	rep, def uint8
	value    string
}

// testTable has a leaf for each of testColumns, a list of texts, and the row's number.
type testTable struct {
	leaves []parquet.Leaf
	rows   [][][]entry
}

func randomTable(random *rand.Rand, rows int) (table testTable) {
	for _, c := range testColumns {
		table.leaves = append(table.leaves, parquet.Leaf{Field: &schema.Field{Type: c.kind}, MaxDef: uint8(random.IntN(3))})
	}
	table.leaves = append(table.leaves,
		parquet.Leaf{Field: &schema.Field{Type: schema.Type{Kind: schema.String}}, MaxDef: 3, MaxRep: 1},
		parquet.Leaf{Field: &schema.Field{Type: testColumns[0].kind}})
	// MaxDistinct and nulls change along the table, so that dictionaries are given up between runs.
	var variety, nullShare []int
	for n := range rows {
		if n%(1+rows/3) == 0 {
			variety, nullShare = nil, nil
			for range table.leaves {
				variety = append(variety, 1<<(3*random.IntN(6)))
				nullShare = append(nullShare, []int{0, 0, 1, 4}[random.IntN(4)])
			}
		}
		draw := func(leaf int, rep uint8, value []byte) entry {
			if maxDef := table.leaves[leaf].MaxDef; maxDef == 0 || random.IntN(4) >= nullShare[leaf] {
				return entry{rep, maxDef, string(value)}
			}
			return entry{rep, uint8(random.IntN(int(table.leaves[leaf].MaxDef))), ""}
		}
		var row [][]entry
		for leaf, c := range testColumns {
			row = append(row, []entry{draw(leaf, 0, c.draw(random, variety[leaf]))})
		}
		var list []entry
		for i := range []int{1, 1, 2, 8, 9, 20}[random.IntN(6)] {
			list = append(list, draw(len(row), uint8(min(i, 1)), drawText(random, variety[len(row)])))
		}
		table.rows = append(table.rows, append(row, list, []entry{{value: string(le.AppendUint32(nil, uint32(n)))}}))
	}
	return table
}

func (table testTable) compare(order Linear) func(a, b [][]entry) int {
	return func(a, b [][]entry) int {
		for _, key := range order {
			x := a[key.Leaf][0]
			y := b[key.Leaf][0]
			maxDef := table.leaves[key.Leaf].MaxDef
			result := (column.Is(x.def == maxDef) - column.Is(y.def == maxDef)) * (1 - 2*column.Is(key.NullsLast))
			if x.def == maxDef && y.def == maxDef {
				result = testColumns[key.Leaf].compare([]byte(x.value), []byte(y.value)) * (1 - 2*column.Is(key.Descending))
			}
			if result != 0 {
				return result
			}
		}
		return 0
	}
}

func randomOrder(random *rand.Rand) (order Linear) {
	for _, leaf := range random.Perm(len(testColumns))[:random.IntN(4)] {
		order = append(order, Key{leaf, &testColumns[leaf].kind, random.IntN(2) == 0, random.IntN(2) == 0})
	}
	return order
}

// fill makes buffer hold one leaf of some rows.
func (table testTable) fill(buffer *column.Buffer, i int, rows [][][]entry) {
	leaf := table.leaves[i]
	buffer.Reset(leaf.Field.Width(), leaf.MaxDef, leaf.MaxRep)
	for _, row := range rows {
		for _, e := range row[i] {
			if e.def == leaf.MaxDef {
				buffer.AppendValue(e.rep, []byte(e.value))
			} else {
				buffer.AppendNull(e.rep, e.def)
			}
		}
	}
}

func (table testTable) feed(s *Sorter, order Order) error {
	var buffer column.Buffer
	s.Order = order
	for rest := table.rows; len(rest) > 0; {
		rows := rest[:min(len(rest), s.RowsWanted(), 100)]
		for i := range table.leaves {
			table.fill(&buffer, i, rows)
			if err := s.Add(i, &buffer.Vector); err != nil {
				return err
			}
		}
		rest = rest[len(rows):]
		if s.Full(float64(len(rest)) / float64(len(table.rows)-len(rest))) {
			if err := s.EndRun(); err != nil {
				return err
			}
		}
	}
	return s.EndRun()
}

func (table testTable) drain(t *testing.T, s *Sorter) ([][][]entry, error) {
	merge, err := s.Merge(t.Context())
	if err != nil {
		return nil, err
	}
	defer merge.Close()
	var rows [][][]entry
	for {
		b, err := merge.Next()
		if b == nil {
			return rows, err
		}
		first := len(rows)
		for range b.Rows() {
			rows = append(rows, make([][]entry, len(table.leaves)))
		}
		for i, leaf := range table.leaves {
			row := first - 1
			_ = b.Gather(i, 0, b.Rows(), func(v *column.Vector) error {
				if !v.Sound(leaf.Field.Width(), leaf.MaxDef, leaf.MaxRep) {
					t.Fatalf("leaf %d has levels that do not match its values", i)
				}
				for _, e := range entriesOf(v, leaf.MaxDef) {
					row += column.Is(e.rep == 0)
					rows[row][i] = append(rows[row][i], e)
				}
				return nil
			})
		}
	}
}

func entriesOf(v *column.Vector, maxDef uint8) []entry {
	entries := make([]entry, v.Entries)
	present := 0
	for i := range entries {
		e := &entries[i]
		e.def = maxDef
		if v.Def != nil {
			e.def = v.Def[i]
		}
		if v.Rep != nil {
			e.rep = v.Rep[i]
		}
		if e.def == maxDef {
			e.value = string(v.Value(present))
			present++
		}
	}
	return entries
}

func TestAnyRowsSortStablyInAnyMemory(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			table := randomTable(random, []int{0, 1, 50, 3000, 3000, 9000}[random.IntN(6)])
			order := randomOrder(random)
			dir := t.TempDir()
			s := New(table.leaves, Options{Memory: 200 << (10 + random.IntN(8)), Workers: 1 + random.IntN(4), TempDir: dir})

			err := table.feed(s, order)
			got, drainErr := table.drain(t, s)
			s.Close()

			if err = cmp.Or(err, drainErr); err != nil {
				t.Fatal(err)
			}
			slices.SortStableFunc(table.rows, table.compare(order))
			if !slices.EqualFunc(got, table.rows, func(a, b [][]entry) bool { return slices.EqualFunc(a, b, slices.Equal) }) {
				t.Errorf("the %d rows given out are not the %d expected", len(got), len(table.rows))
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%s is left behind", left[0].Name())
			}
		})
	}
}

func TestADamagedSpillFailsTheSort(t *testing.T) {
	table := randomTable(rand.New(rand.NewPCG(1, 0)), 3000)
	order := Linear{{Type: &testColumns[0].kind}}
	s := New(table.leaves, Options{Memory: 1 << 20, Workers: 2, TempDir: t.TempDir()})
	defer s.Close()
	if err := table.feed(s, order); err != nil {
		t.Fatal(err)
	}
	s.packing.Wait()
	if _, err := s.file.file.WriteAt([]byte("damage"), s.file.size.Load()/2); err != nil {
		t.Fatal(err)
	}

	_, err := table.drain(t, s)

	if err == nil || !strings.Contains(err.Error(), "other bytes than were written") {
		t.Errorf("got %v", err)
	}
}

func TestRowsThatWouldOverflowAColumnAreRefused(t *testing.T) {
	s := New([]parquet.Leaf{{Path: []string{"body"}, Field: &schema.Field{Type: schema.Type{Kind: schema.Binary}}}},
		Options{Memory: 1 << 30, Workers: 1})
	defer s.Close()
	var dictionary column.Values
	dictionary.Append(make([]byte, 2<<20))

	err := s.Add(0, &column.Vector{Entries: 4096, Values: &dictionary, Index: make([]int32, 4096)})

	if !errors.Is(err, failure.ErrRefused) || !strings.Contains(err.Error(), "body") {
		t.Errorf("got %v", err)
	}
}

func TestRanksFollowTheShareOfRowsBelow(t *testing.T) {
	const bits, rows = 10, 50_000
	for leaf, c := range testColumns {
		for _, variety := range []int{1, 40, 1 << 20} {
			random := rand.New(rand.NewPCG(uint64(leaf), 0))
			all := make([][]byte, rows)
			values := column.Values{Width: c.kind.Width()}
			sampler := NewSampler(Key{Type: &c.kind})
			for i := range all {
				all[i] = c.draw(random, variety)
				values.Append(all[i])
			}
			sampler.Add(&column.Vector{Entries: rows, Values: &values}, 1)
			slices.SortFunc(all, c.compare)
			values.Reset(values.Width)
			for _, value := range all {
				values.Append(value)
			}
			var keyForms column.Values
			makeComparable(&keyForms, &c.kind, &values, maxRankedBytes)
			ranks := make([]uint16, rows)

			sampler.ranking(bits).rankAll(ranks, &keyForms)

			for first, end := 0, 0; first < rows; first = end {
				for end < rows && c.compare(all[end], all[first]) == 0 {
					end++
				}
				if want := (first + end) / 2 << bits / rows; math.Abs(float64(int(ranks[first])-want)) > 24 ||
					!slices.IsSorted(ranks[max(0, first-1):end]) {
					t.Fatalf("%s of %d values: %q ranks %d, not about %d", c.kind.Kind, variety, all[first], ranks[first], want)
				}
			}
		}
	}
}
